/* SPDX-License-Identifier: Apache-2.0 */
/* What each live row last said, from which the time between two of its events is filled in. */
#pragma once

#include "base/hash.h"
#include "history/log_reader.h"

#define TRACK_MOMENTS 6

struct moment {
	int64_t time_us;
	uint64_t working_set_bytes;
	uint64_t peak_bytes;
	double cores;
};

struct track {
	struct moment moments[TRACK_MOMENTS]; /* the latest first */
	size_t count;
	uint64_t cpu_usage_us; /* zero if unknown */
	uint64_t peak_bytes;
	char *place; /* its node and its path */
	char run_id[40];
	struct sized *workload; /* the caller's; NULL for the host */
	UT_hash_handle hh;
	char key[];
};

/* A time for which a row used this much. */
struct stretch {
	uint64_t length_us;
	uint64_t working_set_bytes;
	double cores;
};

/* NULL without memory. */
struct track *tracks_find(struct track **tracks, const struct logged_event *event);

/* That of the nearest row above the event's, short of the host, or NULL. */
struct track *tracks_find_above(struct track *tracks, const struct logged_event *event);

/* Gives the time since the row's last event: before the event's own period, and that period. */
void track_advance(struct track *track, const struct logged_event *event,
		   struct stretch stretches[2]);

/* The time from the row's last event to the end of its run, which @stopped tells of. */
struct stretch track_tail(const struct track *track, const struct logged_event *stopped);

bool track_is_of_run(const struct track *track, const char *run_id);

void tracks_end(struct track **tracks, struct track *track);
void tracks_release(struct track **tracks);
