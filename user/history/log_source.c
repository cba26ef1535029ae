// SPDX-License-Identifier: Apache-2.0
#include "history/log_source.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "format/log_fields.h"

struct logged_row {
	struct row row;
	char *key;
	UT_hash_handle hh;
};

struct log_source {
	struct observer *observer;
	log_listener *listener;
	void *context;
	struct logged_row *rows;
};

static void logged_row_free(struct logged_row *logged)
{
	row_release(&logged->row);
	free(logged->key);
	free(logged);
}

static struct logged_row *find_row(const struct log_source *log, const struct logged_event *event)
{
	struct row_key key = row_key(&event->row, event->node, event->boot_id);
	struct logged_row *logged;

	HASH_FIND_STR(log->rows, key.text, logged);
	return logged;
}

static struct logged_row *add_row(struct log_source *log, const struct logged_event *event)
{
	struct logged_row *logged = calloc(1, sizeof(*logged));

	if (!logged)
		return NULL;
	logged->key = strdup(row_key(&event->row, event->node, event->boot_id).text);
	if (logged->key)
		HASH_ADD_KEYPTR(hh, log->rows, logged->key, strlen(logged->key), logged);
	if (HASH_ADDED(logged))
		return logged;
	logged_row_free(logged);
	return NULL;
}

static void end_row(struct log_source *log, struct logged_row *logged)
{
	if (!logged)
		return;
	HASH_DEL(log->rows, logged);
	logged_row_free(logged);
}

static int feed_sample(struct log_source *log, const struct logged_event *event,
		       struct error *error)
{
	struct logged_row *logged = find_row(log, event);
	struct sample sample = event->sample;

	if (log_fields_check_sample(event->object, &sample, error))
		return -EBADMSG;
	if (!logged && HASH_COUNT(log->rows) >= LOG_ROWS_MAX)
		return error_set(error, -E2BIG, "more than %d rows are alive at once",
				 LOG_ROWS_MAX);
	if (!logged)
		logged = add_row(log, event);
	if (!logged || log_fields_row(event->object, &logged->row))
		return error_no_memory(error);

	log->observer->review(log->observer, &logged->row);
	log->listener(log->context, event, &logged->row);
	log->observer->sample(log->observer, &logged->row, &sample);
	if (sample.final)
		end_row(log, logged);
	return 0;
}

int log_source_feed(struct log_source *log, const struct logged_event *event, struct error *error)
{
	if (event->type == EVENT_SAMPLE)
		return feed_sample(log, event, error);
	log->listener(log->context, event, NULL);
	/* A source that cannot take a final sample still says when a row ends. */
	if (event->type == EVENT_CGROUP_EXIT ||
	    (event->type == EVENT_PROCESS_EXIT && event->row.kind == KIND_PROCESS))
		end_row(log, find_row(log, event));
	return 0;
}

struct log_source *log_source_new(struct observer *observer, log_listener *listener, void *context)
{
	struct log_source *log = malloc(sizeof(*log));

	if (log)
		*log = (struct log_source){ observer, listener, context, NULL };
	return log;
}

void log_source_free(struct log_source *log)
{
	struct logged_row *logged;

	if (!log)
		return;
	logged = log->rows;
	HASH_CLEAR(hh, log->rows);
	for (struct logged_row *next; logged; logged = next) {
		next = logged->hh.next;
		logged_row_free(logged);
	}
	free(log);
}
