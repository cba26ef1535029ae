/* SPDX-License-Identifier: Apache-2.0 */
/* An event log, held so that a view model can be moved to any moment of it. */
#pragma once

#include "engine/filter.h"
#include "history/log_reader.h"
#include "top/view_model.h"

#define REPLAY_EVENTS_MAX 5000000

/* Set the view model and the filter, and zero the rest. */
struct replay {
	struct view_model *model;
	const struct filter *filter;

	struct frame **frames; /* by time */
	size_t count;
	size_t capacity;
	size_t played;
	json_t *exits; /* while loading, how many processes have ended under each key */
	struct occupant *occupants; /* the row that was last heard of at each place */
};

/* Leaves the view model before the first event. Release @replay in any case. */
int replay_load(struct replay *replay, const struct strlist *paths, struct error *error);

void replay_release(struct replay *replay);

int64_t replay_start_us(const struct replay *replay);
int64_t replay_end_us(const struct replay *replay);

/* Each stops at the ends of the log. */
void replay_seek(struct replay *replay, int64_t time_us);
void replay_step(struct replay *replay, bool forward);
void replay_seek_oom_kill(struct replay *replay, bool forward);

/* To a time as clock_parse_near() reads it. Zero, -EINVAL, or -ERANGE if it is outside the log. */
int replay_seek_text(struct replay *replay, const char *text);
