/* SPDX-License-Identifier: Apache-2.0 */
/* Follows one recorded row from event to event, and makes its stints of them. */
#pragma once

#include "analysis/histogram.h"
#include "analysis/sizing.h"

#define TRACK_POINTS 6

/* The view of its row. Zero it, and set the row and the workload. */
struct track {
	struct row *row;
	struct sized *workload; /* NULL for the host */
	uint32_t names_version; /* of the row, when that was found */

	int64_t last_us; /* of its last event in this run of the agent; else zero */
	struct sample last;
	bool sampled;	  /* that event was a sample */
	uint64_t idle_us; /* since then it has been the same for this long, which is yet to be
			     counted */
	char run_id[40];
	struct series recent;
	uint64_t peak_bytes;
	uint64_t kernel_peak; /* as last known */

	struct stint stint;
	struct histogram cores, working_set, needed;

	/* The callers'. */
	struct unit *unit;
	struct findings_state {
		uint8_t periods;  /* up to a few */
		uint8_t told;	  /* a bit for each cause of which it has had a stall event */
		uint8_t inferred; /* and for each whose open stall only the samples have shown */
		bool told_leak;
		bool is_near_limit;
		bool is_chosen;
		int64_t killed_us;
		struct open_stall {
			struct finding *finding; /* NULL unless one has begun and not ended */
			int64_t since_us;
			uint64_t counted_us; /* its length, once the samples have shown its end */
		} stalls[CAUSE_COUNT];
	} findings;
	struct track *prev, *next;
};

/* That of @row, or of the nearest row above it that has said anything, short of the host. */
struct track *track_at_or_above(const struct row *row);

bool track_is_of_run(const struct track *track, const char *run_id);

/* Whether it is a sample that says just what the last did. If so, it has been counted. */
bool track_take_if_idle(struct track *track, const struct cgevent *event);

/* For any other event with measurements, but a kill. Zero or -ENOMEM. */
int track_advance(struct track *track, struct sizing *sizing, const struct cgevent *event);

/* The agent has stopped, and the row has said nothing up to then. Zero or -ENOMEM. */
int track_stop(struct track *track, int64_t time_us);

/* Adds the stint so far to the workload, and begins another. */
void track_end_stint(struct track *track);

/* For a kill of a process in a row, or below it. */
void stint_note_kill(struct stint *stint, const struct cgevent *kill);
