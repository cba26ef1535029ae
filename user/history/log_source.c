// SPDX-License-Identifier: Apache-2.0
#include "history/log_source.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/object.h"
#include "base/text.h"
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

/* Paths are reused, so they identify a row only where there is no id. NULL without memory. */
static char *key_of_record(const json_t *object, const struct origin *origin)
{
	const char *kind = object_text(object, "kind");
	const char *path = object_text(object, "cgroup");
	bool is_process = kind && strcmp(kind, kind_names[KIND_PROCESS]) == 0;
	uint64_t id = log_field_id(object, is_process ? "pid" : "cgroup_id");
	char *key;

	if (asprintf(&key, "%s\n%s\n%d %" PRIu64 " %s", origin->node ? origin->node : "",
		     origin->boot_id ? origin->boot_id : "", is_process, id,
		     id || !path ? "" : path) < 0)
		return NULL;
	return key;
}

/* Takes @key over. */
static struct logged_row *add_row(struct log_source *log, char *key)
{
	struct logged_row *logged = calloc(1, sizeof(*logged));

	if (!logged) {
		free(key);
		return NULL;
	}
	logged->key = key;
	HASH_ADD_KEYPTR(hh, log->rows, key, strlen(key), logged);
	if (HASH_ADDED(logged))
		return logged;
	logged_row_free(logged);
	return NULL;
}

static void end_row(struct log_source *log, struct logged_row *logged)
{
	HASH_DEL(log->rows, logged);
	logged_row_free(logged);
}

static int feed_sample(struct log_source *log, const json_t *object, struct log_record *record,
		       struct error *error)
{
	struct logged_row *logged;
	struct sample sample;
	int result = log_fields_sample(object, &sample, error);
	char *key;

	if (result)
		return result;
	key = key_of_record(object, &record->origin);
	if (!key)
		return error_no_memory(error);
	HASH_FIND_STR(log->rows, key, logged);
	if (logged || HASH_COUNT(log->rows) >= LOG_ROWS_MAX) {
		free(key);
		if (!logged)
			return error_set(error, -E2BIG, "more than %d rows are alive at once",
					 LOG_ROWS_MAX);
	} else {
		logged = add_row(log, key);
	}
	if (!logged || log_fields_row(object, &logged->row))
		return error_no_memory(error);

	record->time_us = sample.time_us;
	record->row = &logged->row;
	record->sample = &sample;
	log->observer->review(log->observer, &logged->row);
	log->listener(log->context, record);
	record->sample = NULL;
	log->observer->sample(log->observer, &logged->row, &sample);
	if (sample.final)
		end_row(log, logged);
	return 0;
}

/* A source that cannot take a final sample still says when a row ends. */
static int feed_other(struct log_source *log, const json_t *object, struct log_record *record,
		      struct error *error)
{
	const char *kind = object_text(object, "kind");
	const char *time = object_text(object, "time");
	struct logged_row *logged;
	char *key;

	if (time)
		clock_parse(time, &record->time_us);
	log->listener(log->context, record);
	if (record->type != EVENT_CGROUP_EXIT && !(record->type == EVENT_PROCESS_EXIT && kind &&
						   strcmp(kind, kind_names[KIND_PROCESS]) == 0))
		return 0;
	key = key_of_record(object, &record->origin);
	if (!key)
		return error_no_memory(error);
	HASH_FIND_STR(log->rows, key, logged);
	free(key);
	if (logged)
		end_row(log, logged);
	return 0;
}

static int feed_object(struct log_source *log, const json_t *object, struct labels *labels,
		       struct error *error)
{
	const char *type = object_text(object, "event");
	struct log_record record = {
		.seq = log_field_id(object, "seq"),
		.origin = { object_text(object, "node"), object_text(object, "boot_id"),
			    object_text(object, "run_id"), labels },
	};

	if (!type)
		return error_set(error, -EBADMSG, "not an event: it has no \"event\" field");
	if (log_field_id(object, "schema") > EVENT_SCHEMA)
		return error_set(error, -EBADMSG, "its schema is newer than this cgtide's, %d",
				 EVENT_SCHEMA);
	record.type = text_index(event_type_names, EVENT_TYPE_COUNT, type);
	if (record.type != EVENT_SAMPLE)
		return feed_other(log, object, &record, error);
	if (log_fields_labels(object, labels))
		return error_no_memory(error);
	return feed_sample(log, object, &record, error);
}

int log_source_feed(struct log_source *log, const char *line, struct error *error)
{
	json_error_t syntax;
	json_auto_t *object = json_loads(line, 0, &syntax);
	struct labels labels = {};
	int result;

	if (!object && json_error_code(&syntax) == json_error_premature_end_of_input)
		return error_set(error, -EBADMSG, "the line is cut off");
	if (!object)
		return error_set(error, -EBADMSG, "not JSON: %s", syntax.text);
	result = feed_object(log, object, &labels, error);
	labels_clear(&labels);
	return result;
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
