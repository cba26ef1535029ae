/* SPDX-License-Identifier: Apache-2.0 */
/* A recorded event log as a source: its samples go to the observer as if they were live. */
#pragma once

#include "history/log_reader.h"

#define LOG_ROWS_MAX 1000000

struct log_source;

/*
 * Is shown each good event before the observer. @row, with the rules' state, is NULL but for a
 * sample.
 */
typedef void log_listener(void *context, const struct logged_event *event, const struct row *row);

struct log_source *log_source_new(struct observer *observer, log_listener *listener, void *context);

void log_source_free(struct log_source *log);

/* Returns as a log_visitor does. */
int log_source_feed(struct log_source *log, const struct logged_event *event, struct error *error);
