/* SPDX-License-Identifier: Apache-2.0 */
/* A recorded event log as a source: its samples go to the observer as if they were live. */
#pragma once

#include "base/error.h"
#include "model/event.h"

#define LOG_LINE_MAX (1024 * 1024UL)
#define LOG_ROWS_MAX 1000000

/* What a line said, beyond its sample. */
struct log_record {
	int type; /* an event type, or -1 for one that this version does not know */
	int64_t time_us;
	uint64_t seq; /* zero if it has none */
	struct origin origin;
	const struct row *row; /* these two only for a sample */
	const struct sample *sample;
};

struct log_source;

/* Is shown each good line, before the observer sees its sample. */
typedef void log_listener(void *context, const struct log_record *record);

struct log_source *log_source_new(struct observer *observer, log_listener *listener, void *context);

void log_source_free(struct log_source *log);

/* Zero, or -EBADMSG for a line that cannot be used. Any other negative errno is final. */
int log_source_feed(struct log_source *log, const char *line, struct error *error);
