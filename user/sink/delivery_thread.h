/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The thread that stores events, then prints them, then sends them. Printing after storing is what
 * makes a printed event a promise; the thread keeps a slow disk or network away from sampling.
 */
#pragma once

#include "sink/http/sender.h"
#include "sink/output.h"

#define DELIVERY_THREAD_QUEUE_MIN_BYTES (16 * 1024 * 1024ULL)

struct delivery_thread_config {
	struct outbox_config outbox;
	struct output *output;
	uint64_t queue_bytes;
};

struct delivery_thread_stats {
	struct outbox_stats outbox;
	struct sender_counts sent[RECEIVERS_MAX];
	uint64_t capped[RECEIVERS_MAX];
	uint64_t dropped; /* events that did not fit the queue to this thread */
};

struct delivery_thread;

/* Shows @visit the stored memos, and starts the thread. -EINVAL is the user's mistake. */
int delivery_thread_start(const struct delivery_thread_config *config, store_memo_visitor *visit,
			  void *context, struct delivery_thread **thread, struct error *error);

/* Takes @parcel over, which may be NULL for one that could not be made. Never waits. */
void delivery_thread_post(struct delivery_thread *thread, struct parcel *parcel);

/* Waits until the stats cover all that has been posted, but for a few seconds at most. */
void delivery_thread_await_stats(struct delivery_thread *thread);

void delivery_thread_read_stats(struct delivery_thread *thread,
				struct delivery_thread_stats *stats);

/*
 * Stores and prints the rest, delivers for a few seconds, and says what is left. False if the
 * thread is stuck on the disk; all that it uses must then stay until the process ends.
 */
bool delivery_thread_stop(struct delivery_thread *thread);
