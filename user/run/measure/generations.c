// SPDX-License-Identifier: Apache-2.0
#include "run/measure/generations.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "format/fields.h"
#include "source/bpf/cohorts.h"

#define SPANS 10
/* A cohort lasts at least this share of the time so far, so they suffice for years. */
#define COHORT_SHARE 1000
/* Less than this in a cohort is a pause in the program's work. */
#define QUIET_BYTES (64 * 1024LL)
#define STEADY_SPANS_MIN 4

struct generations {
	struct cohorts *cohorts;
	size_t current;
	uint64_t starts_us[COHORTS_MAX + 1]; /* the one after the current is the present moment */
};

int generations_open(uint64_t cgroup_id, struct generations **opened, struct error *error)
{
	struct generations *generations = calloc(1, sizeof(*generations));
	int result;

	if (!generations)
		return error_no_memory(error);
	result = cohorts_open(cgroup_id, &generations->cohorts, error);
	if (result)
		free(generations);
	else
		*opened = generations;
	return result;
}

void generations_close(struct generations *generations)
{
	if (generations)
		cohorts_close(generations->cohorts);
	free(generations);
}

void generations_advance(struct generations *generations, uint64_t now_us)
{
	if (generations->current + 1 < COHORTS_MAX &&
	    now_us - generations->starts_us[generations->current] > now_us / COHORT_SHARE) {
		generations->starts_us[++generations->current] = now_us;
		cohorts_begin(generations->cohorts, generations->current);
	}
	generations->starts_us[generations->current + 1] = now_us;
}

void generations_expect_exit(struct generations *generations)
{
	cohorts_expect_exit(generations->cohorts);
}

static bool is_quiet(const struct generations *generations, size_t cohort)
{
	return cohorts_read(generations->cohorts, cohort).born_bytes < QUIET_BYTES;
}

/* The first cohort from @first on that begins at or after @time_us, short of @end. */
static size_t cohort_at(const struct generations *generations, size_t first, size_t end,
			uint64_t time_us)
{
	while (first < end && generations->starts_us[first] < time_us)
		first++;
	return first;
}

/*
 * Spans are of equal length, but one ends at a pause nearby sooner than in the middle of a burst.
 */
static size_t find_boundary(const struct generations *generations, size_t first, size_t end,
			    uint64_t time_us, uint64_t reach_us)
{
	size_t low = cohort_at(generations, first, end, subtract_or_zero(time_us, reach_us));
	size_t middle = cohort_at(generations, low, end, time_us);
	size_t high = cohort_at(generations, middle, end, time_us + reach_us);

	for (size_t step = 0; middle + step < high || middle > low + step; step++) {
		if (middle + step < high && is_quiet(generations, middle + step))
			return middle + step;
		if (middle > low + step && is_quiet(generations, middle - step - 1))
			return middle - step - 1;
	}
	return middle;
}

/* Start-up and the work in hand at the end are alive in any program, so those two do not count. */
static json_t *conclude(const char *by, json_t *spans)
{
	size_t count = json_array_size(spans);
	json_int_t alive = 0;
	size_t keeping = 0;

	for (size_t i = 0; i < count; i++) {
		json_int_t bytes = field_number(json_array_get(spans, i), "alive_bytes");

		alive += bytes;
		keeping += i > 0 && i + 1 < count && bytes >= 2 * QUIET_BYTES;
	}
	return json_pack("{sssIsbso}", "by", by, "alive_bytes", alive, "steady_growth",
			 keeping >= STEADY_SPANS_MIN && 4 * keeping >= 3 * (count - 2), "spans",
			 spans);
}

json_t *generations_report(const struct generations *generations)
{
	size_t all = generations->current + 1;
	json_t *spans = json_array();
	size_t busy = all;
	size_t first = 0;
	uint64_t span_us;

	/* An idle end should not crowd all the work into one span. */
	while (busy > 1 && is_quiet(generations, busy - 1))
		busy--;
	span_us = generations->starts_us[busy] / SPANS;
	for (size_t span = 1; span <= SPANS; span++) {
		size_t end = span == SPANS ? all :
					     find_boundary(generations, first, busy, span * span_us,
							   span_us / 2);
		struct cohort_size sum = {};

		for (size_t cohort = first; cohort < end; cohort++) {
			struct cohort_size size = cohorts_read(generations->cohorts, cohort);

			sum.born_bytes += size.born_bytes;
			sum.alive_bytes += size.alive_bytes;
		}
		if (sum.born_bytes)
			json_array_append_new(
				spans, json_pack("{sIsIsIsI}", "start_us",
						 (json_int_t)generations->starts_us[first],
						 "end_us", (json_int_t)generations->starts_us[end],
						 "born_bytes", (json_int_t)sum.born_bytes,
						 "alive_bytes", (json_int_t)sum.alive_bytes));
		first = end;
	}
	return conclude("pages", spans);
}

json_t *generations_read(struct trace *trace)
{
	json_auto_t *each = json_array();
	const char *fields[TRACE_FIELDS];
	json_t *spans;
	size_t count;

	while (trace_next(trace, fields)) {
		if (strcmp(fields[0], "generation") == 0)
			json_array_append_new(each, json_pack("[III]",
							      (json_int_t)trace_number(fields[1]),
							      (json_int_t)trace_number(fields[2]),
							      (json_int_t)trace_number(fields[3])));
	}
	count = json_array_size(each);
	spans = count ? json_array() : NULL;
	for (size_t i = 0; i < count; i++) {
		const json_t *generation = json_array_get(each, i);
		json_t *span;

		if (i * MIN(count, 2 * SPANS) / count == json_array_size(spans))
			json_array_append_new(spans, json_pack("{sO}", "first_gc",
							       json_array_get(generation, 0)));
		span = json_array_get(spans, json_array_size(spans) - 1);
		json_object_set(span, "last_gc", json_array_get(generation, 0));
		field_add(span, "alive_bytes", json_integer_value(json_array_get(generation, 1)));
		field_add(span, "alive_objects", json_integer_value(json_array_get(generation, 2)));
	}
	return spans ? conclude("gc", spans) : NULL;
}
