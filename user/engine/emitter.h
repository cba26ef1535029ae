/* SPDX-License-Identifier: Apache-2.0 */
/* The engine's second half: applies the rules to a row's records, and gives the sinks events. */
#pragma once

#include "engine/engine.h"
#include "engine/held.h"
#include "engine/neighbours.h"
#include "engine/stack_tracker.h"

struct emitter {
	const struct engine_config *config;
	const struct origin *origin;
	struct sink *sinks[ENGINE_SINKS_MAX + 1]; /* up to the first NULL */
	const struct source *source;		  /* NULL for recorded rows */
	struct neighbours neighbours;
	struct growth growth;
	struct stack_tracker *stacks; /* NULL without --stacks */
	uint64_t seq;
	bool keeps_samples;
};

/* Applies the rules. Each sample must come this way once, and then with the result to the next. */
void emitter_judge(const struct emitter *emitter, struct row *row, const struct sample *sample,
		   struct verdicts *verdicts);
void emitter_sample(struct emitter *emitter, struct row *row, struct sample *sample,
		    struct verdicts *verdicts);

/* Whether a census of the row's processes had better come between those two. */
bool emitter_wants_census(const struct emitter *emitter, const struct row *row,
			  const struct sample *sample, const struct verdicts *verdicts);

/* Whether one of the events is to have stacks. */
bool emitter_wants_stacks(const struct emitter *emitter, const struct verdicts *verdicts);

void emitter_oom_kill(struct emitter *emitter, struct row *row, struct kill_record *kill);
void emitter_process_exit(struct emitter *emitter, struct row *row,
			  const struct process_exit *exit);

/* For a row that has ended. A `final` sample does this too, but cgroup files give none. */
void emitter_end_stalls(struct emitter *emitter, struct row *row, int64_t time_us);

void emitter_cgroup_exit(struct emitter *emitter, struct row *row, const struct sample *life);
void emitter_agent(struct emitter *emitter, const struct agent_report *report);
