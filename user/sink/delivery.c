// SPDX-License-Identifier: Apache-2.0
#include "sink/delivery.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/text.h"
#include "format/json.h"

#define ROW_MEMO "buckets "

/* A row's buckets, as an earlier run left them. */
struct recalled {
	struct memo memo;
	bool claimed;
	UT_hash_handle hh;
};

struct delivery {
	struct sink sink;
	struct delivery_thread_config config;
	struct delivery_thread *thread;
	struct recalled *recalled; /* only until the rows have been shown */

	pid_t grist_pid; /* the one process that Grist hears of, when a name matches several */
};

static struct delivery *delivery_of(struct sink *sink)
{
	return container_of(sink, struct delivery, sink);
}

/* Within a boot, neither a cgroup's id nor a pid with its start time comes twice. */
static struct memo row_memo(const struct row *row)
{
	struct memo memo = { .value = { (int64_t)row->rules.bucket_reached[RESOURCE_CPU],
					(int64_t)row->rules.bucket_reached[RESOURCE_MEMORY] } };

	if (row->kind == KIND_PROCESS)
		snprintf(memo.key, sizeof(memo.key), ROW_MEMO "process %d %" PRIu64, row->pid,
			 row->start_ticks);
	else
		snprintf(memo.key, sizeof(memo.key), ROW_MEMO "cgroup %" PRIu64, row->id);
	return memo;
}

static bool is_another_process(struct delivery *delivery, const struct row *row)
{
	if (!delivery->grist_pid)
		delivery->grist_pid = row->pid;
	return row->pid != delivery->grist_pid;
}

static uint32_t choose_receivers(struct delivery *delivery, const struct cgevent *event)
{
	const struct outbox_config *outbox = &delivery->config.outbox;
	uint32_t chosen = 0;

	for (size_t i = 0; i < outbox->receiver_count; i++) {
		const struct receiver_config *receiver = &outbox->receivers[i];

		if (receiver_wants(receiver, event) &&
		    !(receiver->wire == WIRE_GRIST && is_another_process(delivery, event->row)))
			chosen |= BIT(i);
	}
	return chosen;
}

static struct parcel *pack(struct delivery *delivery, const struct cgevent *event)
{
	struct parcel *parcel = calloc(1, sizeof(*parcel));
	bool is_bucket = event->type == EVENT_CPU_BUCKET || event->type == EVENT_MEMORY_BUCKET;

	if (!parcel)
		return NULL;
	parcel->priority = event_table[event->type].priority;
	parcel->receivers = choose_receivers(delivery, event);
	parcel->json = parcel->receivers ? format_json_line(event) : NULL;
	if (is_bucket && delivery->config.outbox.directory) {
		parcel->memo = row_memo(event->row);
		/* The other bucket may have risen too, and must be stored with its own event. */
		parcel->memo
			.value[event->type == EVENT_CPU_BUCKET ? RESOURCE_MEMORY : RESOURCE_CPU] =
			-1;
	}
	if (output_format_event(delivery->config.output, event, &parcel->line) ||
	    (parcel->receivers && !parcel->json)) {
		parcel_free(parcel);
		return NULL;
	}
	return parcel;
}

static void on_event(struct sink *sink, const struct cgevent *event)
{
	struct delivery *delivery = delivery_of(sink);

	delivery_thread_post(delivery->thread, pack(delivery, event));
}

static void on_arrival(struct sink *sink, struct row *row)
{
	struct delivery *delivery = delivery_of(sink);
	struct recalled *recalled;
	struct memo memo;

	if (!delivery->recalled)
		return;
	memo = row_memo(row);
	HASH_FIND_STR(delivery->recalled, memo.key, recalled);
	if (!recalled)
		return;
	recalled->claimed = true;
	for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
		row->rules.bucket_reached[resource] = MAX(recalled->memo.value[resource], 0);
}

static void erase(struct delivery *delivery, const struct memo *memo)
{
	struct parcel *parcel = calloc(1, sizeof(*parcel));

	if (!parcel)
		return;
	parcel->priority = PRIORITY_RARE;
	parcel->memo = *memo;
	parcel->memo.erase = true;
	delivery_thread_post(delivery->thread, parcel);
}

static void on_departure(struct sink *sink, struct row *row)
{
	struct delivery *delivery = delivery_of(sink);
	struct memo memo = row_memo(row);

	if (row->pid == delivery->grist_pid)
		delivery->grist_pid = 0;
	if (delivery->config.outbox.directory && (memo.value[0] || memo.value[1]))
		erase(delivery, &memo);
}

static void recall(void *context, const struct memo *memo)
{
	struct delivery *delivery = context;
	struct recalled *recalled;

	if (!text_after(memo->key, ROW_MEMO))
		return;
	recalled = calloc(1, sizeof(*recalled));
	if (!recalled)
		return;
	recalled->memo = *memo;
	HASH_ADD_STR(delivery->recalled, memo.key, recalled);
	if (!HASH_ADDED(recalled))
		free(recalled);
}

static void drop_recalled(struct delivery *delivery, bool erase_unclaimed)
{
	struct recalled *recalled = delivery->recalled;

	HASH_CLEAR(hh, delivery->recalled);
	for (struct recalled *next; recalled; recalled = next) {
		next = recalled->hh.next;
		if (erase_unclaimed && !recalled->claimed)
			erase(delivery, &recalled->memo);
		free(recalled);
	}
}

int delivery_open(const struct delivery_thread_config *config, struct delivery **opened,
		  struct error *error)
{
	struct delivery *delivery = calloc(1, sizeof(*delivery));
	int result;

	if (!delivery)
		return error_no_memory(error);
	delivery->sink =
		(struct sink){ .emit = on_event, .arrive = on_arrival, .depart = on_departure };
	delivery->config = *config;
	result = delivery_thread_start(config, recall, delivery, &delivery->thread, error);
	if (result) {
		drop_recalled(delivery, false);
		free(delivery);
		return result;
	}
	*opened = delivery;
	return 0;
}

struct sink *delivery_sink(struct delivery *delivery)
{
	return &delivery->sink;
}

void delivery_forget_absent(struct delivery *delivery)
{
	drop_recalled(delivery, true);
}

void delivery_await_stats(struct delivery *delivery)
{
	if (delivery)
		delivery_thread_await_stats(delivery->thread);
}

void delivery_read_stats(struct delivery *delivery, struct delivery_thread_stats *stats)
{
	delivery_thread_read_stats(delivery->thread, stats);
}

bool delivery_close(struct delivery *delivery)
{
	bool ended;

	if (!delivery)
		return true;
	ended = delivery_thread_stop(delivery->thread);
	drop_recalled(delivery, false);
	free(delivery);
	return ended;
}
