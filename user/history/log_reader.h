/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The one reader of event logs, which takes them as people collect them: from many nodes,
 * compressed, wrapped by a container runtime or a log store, newest first, with other lines between
 * them, and with events twice.
 */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "model/event.h"

#define LOG_LINE_MAX (1024 * 1024UL)

/* Valid during the visit. */
struct logged_event {
	enum event_type type;
	const json_t *object;
	const char *node; /* these three are empty if unknown */
	const char *boot_id;
	const char *run_id;
	struct row row;	      /* without a path on agent events */
	struct sample sample; /* whatever measurements it has, and its time */
};

struct log_counts {
	uint64_t events;
	uint64_t repeats;
	uint64_t cut_off;
	uint64_t foreign;
};

/* -EBADMSG skips the event, with a warning. Anything else but zero ends the reading. */
typedef int log_visitor(void *context, const struct logged_event *event, struct error *error);

/* It is shown only on a terminal, where it would garble output that is printed meanwhile. */
enum log_progress {
	WITHOUT_PROGRESS,
	WITH_PROGRESS,
};

/* Visits each file's events, oldest first, and warns of lines that it skips. -ENODATA for none. */
int log_reader_read(const struct strlist *paths, enum log_progress progress, log_visitor *visit,
		    void *context, struct log_counts *counts, struct error *error);
