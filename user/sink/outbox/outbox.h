/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The queues of all receivers. They are on disk while that works, and in memory while it does not,
 * so nothing here fails: trouble is logged once, counted, and worked around. For one thread.
 */
#pragma once

#include "sink/outbox/store.h"

#define OUTBOX_RETRY_US 2000000

struct outbox_config {
	const char *directory; /* NULL for memory only */
	uint64_t max_bytes;
	const char *boot_id;
	const struct receiver_config *receivers;
	size_t receiver_count;
};

/* An event, or a memo, or both. */
struct parcel {
	struct parcel *prev, *next;
	enum priority priority;
	uint32_t receivers; /* a bit for each that is to get it */
	char *json;
	char *line;	  /* what to print once it is stored */
	struct memo memo; /* unless its key is empty */
};

void parcel_free(struct parcel *parcel);

/* How far a read went. */
struct ticket {
	unsigned int store; /* counts each store that was ever opened */
	int64_t id;
};

struct outbox_stats {
	struct {
		uint64_t events;
		uint64_t bytes;
		uint64_t evicted;
	} queues[RECEIVERS_MAX];
	uint64_t in_memory; /* events that would not survive the agent */
	uint64_t errors;
	bool on_disk; /* the last write went there */
};

struct outbox;

/* Fails only if another agent has the directory, or without memory. */
int outbox_open(const struct outbox_config *config, struct outbox **outbox, struct error *error);
void outbox_close(struct outbox *outbox);

const char *outbox_installation_id(const struct outbox *outbox);

void outbox_each_memo(struct outbox *outbox, store_memo_visitor *visit, void *context);

/* Stores a list of parcels in one transaction, and evicts what no longer fits. */
void outbox_commit(struct outbox *outbox, const struct parcel *parcels);

/* Offers a receiver's events to @take, oldest first, until that declines one. False if none. */
bool outbox_read(struct outbox *outbox, size_t receiver,
		 bool (*take)(void *context, const char *json), void *context,
		 struct ticket *ticket);

/* Removes the events that were taken by the read that gave @ticket. */
void outbox_remove(struct outbox *outbox, size_t receiver, const struct ticket *ticket);

/*
 * While the disk is failing, call this now and then: it tries the disk again, and saves the memos
 * that were made meanwhile. With @closing, when no read is outstanding, it saves the events too.
 */
void outbox_mend(struct outbox *outbox, bool closing);

const struct outbox_stats *outbox_stats(struct outbox *outbox);
