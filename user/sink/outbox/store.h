/* SPDX-License-Identifier: Apache-2.0 */
/*
 * One SQLite database: events that await delivery, and what the agent remembers until a reboot.
 *
 * Functions that return int give zero or a negative errno: -EUCLEAN if the file is damaged, -ENOSPC
 * if the disk is full. store_error() then has SQLite's words for it.
 */
#pragma once

#include "base/error.h"
#include "model/receiver.h"

/* Raise it with any change to the schema, and add the migration. */
#define STORE_FORMAT 1

/* Two numbers under a key: a row's buckets, or a receiver's hourly count. */
struct memo {
	char key[64];
	bool erase;
	int64_t value[2]; /* a negative one leaves what is stored as it is */
};

struct backlog {
	char receiver[RECEIVER_NAME_SIZE];
	uint64_t events;
	uint64_t bytes;
};

struct store;

/* In memory without a @path. Drops the memos of any other boot. -EPROTO if the format is newer. */
int store_open(const char *path, const char *boot_id, struct store **store, struct error *error);
void store_close(struct store *store);

const char *store_error(const struct store *store);

/* Made with the database, and never changed. */
const char *store_installation_id(const struct store *store);

/* All between these two happens, or none of it. A @result other than zero rolls back. */
int store_begin(struct store *store);
int store_end(struct store *store, int result);

int store_add_event(struct store *store, const char *receiver, enum priority priority,
		    const char *json);
int store_put_memo(struct store *store, const struct memo *memo);

/*
 * Deletes the oldest event of the lowest priority, and names its receiver; -ENOENT if there is
 * none. A queue under an eighth of the longest is spared: that receiver is up, and about to take
 * it.
 */
int store_evict(struct store *store, char receiver[RECEIVER_NAME_SIZE]);

int store_clear_memos(struct store *store);

int store_delete_through(struct store *store, const char *receiver, int64_t id);

/* The size that the database will have once the transaction ends. */
int store_total_bytes(struct store *store, uint64_t *bytes);

/* A visitor of events returns false to stop. They come oldest first. */
typedef bool store_event_visitor(void *context, int64_t id, enum priority priority,
				 const char *json);
typedef void store_memo_visitor(void *context, const struct memo *memo);
typedef void store_backlog_visitor(void *context, const struct backlog *backlog);

int store_each_event(struct store *store, const char *receiver, int64_t after_id,
		     store_event_visitor *visit, void *context);
int store_each_memo(struct store *store, store_memo_visitor *visit, void *context);
int store_each_backlog(struct store *store, store_backlog_visitor *visit, void *context);
