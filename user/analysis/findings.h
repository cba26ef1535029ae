/* SPDX-License-Identifier: Apache-2.0 */
/* Gathers a record's findings. */
#pragma once

#include "analysis/finding.h"
#include "analysis/tracks.h"

/* All zero takes every row. */
struct findings {
	const char *glob; /* over the names of the rows that are wanted */
	bool has_start;	  /* the record has had the start of an agent */
	struct finding *all;
	size_t rows;		 /* that were wanted */
	uint64_t left_out;	 /* for lack of room */
	struct finding **ranked; /* the worst first */
	size_t count;
};

/* Call for a track that is new, or whose row has other names. */
void findings_meet(struct findings *findings, struct track *track);

/* These return zero or -ENOMEM. @last_us is when the track's event before this one was. */
int findings_note(struct findings *findings, const struct cgevent *event, struct track *track,
		  int64_t last_us);

/* Call when @track leaves, or goes on in another run of the agent: no event will end its stalls. */
void findings_cut_stalls(struct track *track);

/* @track and @workload may be NULL. */
int findings_note_kill(struct findings *findings, const struct cgevent *kill, struct track *track,
		       const struct sized *workload);

/* Call once the workloads have all their evidence. */
int findings_rank(struct findings *findings);

void findings_release(struct findings *findings);
