/* SPDX-License-Identifier: Apache-2.0 */
/* Counts a replay's events by type, and projects them to a day. */
#pragma once

#include "history/log_reader.h"
#include "sink/output.h"

struct summary {
	struct sink sink;
	uint64_t count[EVENT_TYPE_COUNT];
	uint64_t at_start[EVENT_TYPE_COUNT]; /* said once a run, of rows that were there already */
	bool starting;

	/* The time covered: by the stamps, less pauses between samples, or by the intervals. */
	int64_t first_us;
	int64_t last_us;
	uint64_t paused_us;
	uint64_t longest_row_us;
};

void summary_init(struct summary *summary);

/* Takes note of a recorded event before the rules see it. @row has their state, for a sample. */
void summary_note(struct summary *summary, const struct logged_event *event, const struct row *row);

/* Without a last line end, for the caller to free. NULL without memory. */
char *summary_format(const struct summary *summary, enum output_format format);
