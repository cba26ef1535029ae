/* SPDX-License-Identifier: Apache-2.0 */
/* An event log, held so that a board can be moved to any moment of it. */
#pragma once

#include "engine/filter.h"
#include "source/archive.h"
#include "tui/board.h"

#define TAPE_EVENTS_MAX 5000000

/* Set the board and the filter, and zero the rest. */
struct tape {
	struct board *board;
	const struct filter *filter;

	struct frame **frames; /* by time */
	size_t count;
	size_t capacity;
	size_t played;
};

/* Leaves the board before the first event. Release @tape in any case. */
int tape_load(struct tape *tape, const struct strlist *paths, struct error *error);

void tape_release(struct tape *tape);

int64_t tape_start_us(const struct tape *tape);
int64_t tape_end_us(const struct tape *tape);

/* Each stops at the ends of the log. */
void tape_seek(struct tape *tape, int64_t time_us);
void tape_step(struct tape *tape, bool forward);
void tape_seek_oom_kill(struct tape *tape, bool forward);

/* To a time as clock_parse_near() reads it. Zero, -EINVAL, or -ERANGE if it is outside the log. */
int tape_seek_text(struct tape *tape, const char *text);
