/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The pipeline between a source and the sinks. It names and selects rows, holds their records while
 * workers read what that takes, and has its emitter make events of them.
 */
#pragma once

#include "engine/details.h"
#include "engine/names.h"
#include "engine/rules.h"
#include "model/filter.h"
#include "source/source.h"

struct engine_config {
	struct filter filter;
	struct rules_config rules;
	bool samples;
	bool only_listed; /* of the rules, apply those whose events `top` lists */
	struct strlist ignored_commands;
	struct names_config names;
	bool recorded; /* rows come with their identity, and have passed the default filter */
};

struct engine;
struct stack_tracker;

#define ENGINE_SINKS_MAX 4

/* Both must outlive the engine. NULL without memory. */
struct engine *engine_new(const struct engine_config *config, const struct origin *origin);

void engine_free(struct engine *engine);

void engine_add_sink(struct engine *engine, struct sink *sink);

/* What to hand to a source. */
struct observer *engine_observer(struct engine *engine);

/* What an engine for live rows works with. All of it must outlive the engine. */
struct engine_host {
	struct event_base *loop;
	struct workers *workers; /* to be closed while the rows are still there */
	const struct cgroup_layout *layout;
	struct cluster *cluster;      /* NULL unless the API server is followed */
	const char *state_dir;	      /* NULL unless kills are to be counted across restarts */
	struct stack_tracker *stacks; /* NULL without --stacks */
};

/* Call before a source is opened. Zero or -ENOMEM. */
int engine_go_live(struct engine *engine, const struct engine_host *host);

/* Call if a source has failed to open, and so has freed rows that it had shown. */
void engine_drop_rows(struct engine *engine);

/* Names the source to ask for costly figures, which happens only when an event is due. */
void engine_set_source(struct engine *engine, const struct source *source);

/* Call after each poll. */
void engine_end_period(struct engine *engine);

/* Any thread may ask this. */
bool engine_holds_records(const struct engine *engine);

/* Passes on the records that are held, without waiting any longer. */
void engine_flush(struct engine *engine);

/* Has every sample made whole, as one that is printed is, short of a census of its processes. */
void engine_keep_samples(struct engine *engine);

/* Makes every sample from now on a closing one, and if it is @cut_short a partial one. */
void engine_close(struct engine *engine, bool cut_short);

/* For a row that has ended in a replay, which shows the engine no `cgroup_exit`. */
void engine_end_stalls(struct engine *engine, struct row *row, int64_t time_us);

/* Numbers the next event as the one after @seq. */
void engine_set_seq(struct engine *engine, uint64_t seq);

uint64_t engine_seq(const struct engine *engine);

void engine_report(struct engine *engine, const struct agent_report *report);
