/* SPDX-License-Identifier: Apache-2.0 */
/* Recorded events, held in little room and in the order of time. */
#pragma once

#include "history/cursor.h"
#include "top/view_model.h"

#define FRAMES_MAX 5000000

struct frame {
	int64_t time_us;
	struct entry *entry;
	uint32_t order; /* in the input */
	uint32_t run;	/* a hash of its run_id */
	uint8_t type;
	bool partial;
	bool continues;	 /* the agent had reported this row before */
	json_t *details; /* of a process, or of an event that is listed */
	uint64_t known;
	uint64_t values[];
};

/* Set the view model, and zero the rest. */
struct frames {
	struct sink sink;
	struct view_model *model; /* gets an entry for each row */
	struct frame **all;
	size_t count;
	size_t capacity;
	uint64_t processes;
	uint64_t samples;
	uint64_t sampled_us; /* the sum of their intervals */
};

/* Adds what @cursor finds. */
int frames_read(struct frames *frames, struct cursor *cursor, struct error *error);

/* An event with the frame's type, time and details, and no row. @sample gets its measurements. */
struct cgevent frame_event(const struct frame *frame, struct sample *sample);

void frames_clear(struct frames *frames);
