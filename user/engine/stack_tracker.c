// SPDX-License-Identifier: Apache-2.0
#include "engine/stack_tracker.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "source/bpf/allocations.h"
#include "stacks/unwinder.h"

#define WAITS_MAX 5

struct stack_tracker {
	struct allocations *allocations;
	struct unwinder *unwinder;
	struct ledger ledger;
	uint64_t lost;
};

static void on_taken(void *context, const struct allocation *sample, size_t size)
{
	struct stack_tracker *tracker = context;
	struct ledger_page *page = ledger_take(&tracker->ledger, sample);

	if (page)
		unwinder_add(tracker->unwinder, sample, size, page);
	else
		tracker->lost++;
}

static void on_freed(void *context, const struct allocation_page *page)
{
	ledger_free(&((struct stack_tracker *)context)->ledger, page);
}

static void on_copied(void *context, const struct allocation_copy *copy)
{
	struct stack_tracker *tracker = context;

	tracker->lost += !ledger_move(&tracker->ledger, copy);
}

static void on_drained(void *context)
{
	unwinder_proceed(((struct stack_tracker *)context)->unwinder);
}

static void on_unwound(void *context, void *page, const char *comm, const struct bytes *frames)
{
	struct stack_tracker *tracker = context;

	tracker->lost += !ledger_name(&tracker->ledger, page, comm, frames);
}

static void on_python(void *context, uint64_t program, const struct python_layout *layout)
{
	const struct stack_tracker *tracker = context;

	if (tracker->allocations)
		allocations_set_python(tracker->allocations, program, layout);
}

int stack_tracker_open(const struct source_config *config, struct stack_tracker **opened,
		       struct error *error)
{
	struct stack_tracker *tracker = calloc(1, sizeof(*tracker));
	int result;

	if (!tracker)
		return error_no_memory(error);
	tracker->ledger.held_max = ALLOCATIONS_HELD_MAX + ALLOCATIONS_HELD_MAX / 8;
	result = unwinder_open(config->loop,
			       &(struct unwinder_observer){ on_unwound, on_python, tracker },
			       &tracker->unwinder, error);
	if (!result)
		result = allocations_open(config,
					  &(struct allocation_observer){ on_taken, on_freed,
									 on_copied, on_drained,
									 tracker },
					  &tracker->allocations, error);
	if (result) {
		stack_tracker_close(tracker);
		return error_wrap(error, result, "--stacks");
	}
	*opened = tracker;
	return 0;
}

bool stack_tracker_close(struct stack_tracker *tracker)
{
	if (!tracker)
		return true;
	allocations_close(tracker->allocations);
	tracker->allocations = NULL;
	if (!unwinder_close(tracker->unwinder))
		return false;
	ledger_release(&tracker->ledger);
	free(tracker);
	return true;
}

/* The host's row is around everything, which is no reason to read everyone's memory. */
static bool is_to_be_sampled(const struct row *row)
{
	/* A task in it is all that it needs to be reported. */
	if (row->selection == SELECT_IF_POPULATED && !row->excluded)
		return true;
	for (; row && !row->excluded && row->kind != KIND_HOST; row = row->parent) {
		if (row_is_reported(row))
			return true;
	}
	return false;
}

void stack_tracker_review(struct stack_tracker *tracker, struct row *row)
{
	if (!tracker)
		return;
	if (!is_to_be_sampled(row) || !ledger_add_cgroup(&tracker->ledger, row->id, row->path)) {
		stack_tracker_forget(tracker, row);
	} else if (!row->has_stacks) {
		row->has_stacks = true;
		allocations_follow(tracker->allocations, row->id, true);
	}
}

void stack_tracker_forget(struct stack_tracker *tracker, struct row *row)
{
	if (!tracker || !row->has_stacks)
		return;
	row->has_stacks = false;
	allocations_follow(tracker->allocations, row->id, false);
	allocations_drain(tracker->allocations);
	ledger_drop_cgroup(&tracker->ledger, row->id);
}

void stack_tracker_catch_up(struct stack_tracker *tracker)
{
	if (tracker)
		allocations_drain(tracker->allocations);
}

bool stack_tracker_is_behind(const struct stack_tracker *tracker, uint64_t time_us)
{
	return tracker && unwinder_oldest_us(tracker->unwinder) <= time_us &&
	       clock_monotonic_us() < time_us + US_PER_S;
}

void stack_tracker_wait(struct stack_tracker *tracker)
{
	uint64_t now_us = clock_monotonic_us();

	stack_tracker_catch_up(tracker);
	for (int i = 0; tracker && i < WAITS_MAX && unwinder_oldest_us(tracker->unwinder) <= now_us;
	     i++) {
		unwinder_wait(tracker->unwinder);
		unwinder_proceed(tracker->unwinder);
	}
}

uint64_t stack_tracker_describe(const struct stack_tracker *tracker,
				const struct stack_query *query, struct builder *to)
{
	uint64_t bytes = 0;
	json_t *stacks = tracker ? ledger_describe(&tracker->ledger, query, &bytes) : NULL;

	if (stacks)
		builder_put(to, "stacks", stacks);
	return bytes;
}

uint64_t stack_tracker_lost(const struct stack_tracker *tracker)
{
	return tracker ? tracker->lost + allocations_lost(tracker->allocations) : 0;
}
