// SPDX-License-Identifier: Apache-2.0
#include "engine/engine.h"

#include <assert.h>
#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/hash.h"
#include "engine/emitter.h"
#include "engine/held.h"
#include "engine/kill_counts.h"
#include "engine/leak_recall.h"
#include "engine/main_exit.h"
#include "engine/main_process.h"
#include "identity/path.h"

/* How often the rows with held records are looked at again. */
#define HELD_PAUSE_US (25 * US_PER_MS)

struct engine {
	struct observer observer;
	const struct engine_config *config;
	struct emitter emitter;
	struct lookups lookups; /* without workers for recorded rows */
	struct names names;
	struct main_process main_process;
	struct kill_counts kill_counts;
	struct leak_recall leak_recall;
	struct held_row *held;
	struct event *held_timer;
	int64_t sampled_wall_us; /* the last sample's time, on both clocks */
	uint64_t sampled_us;
	bool closing;
	bool cut_short;
};

static struct engine *engine_of(struct observer *observer)
{
	return container_of(observer, struct engine, observer);
}

static void identify(struct engine *engine, struct row *row)
{
	enum selection by_default = SELECT_ALWAYS;

	if (!engine->config->recorded)
		by_default = names_identify(&engine->names, row);
	filter_apply(&engine->config->filter, row, by_default);
	row->names_version++;
	stack_tracker_review(engine->emitter.stacks, row);
	for (struct sink **sink = engine->emitter.sinks; *sink; sink++) {
		if ((*sink)->arrive)
			(*sink)->arrive(*sink, row);
	}
}

/* Of its processes' CPU time, for its first usage event. */
static bool needs_baseline(const struct engine *engine, const struct row *row)
{
	return row->preexisting && row->selection >= SELECT_IF_POPULATED &&
	       row->kind != KIND_PROCESS && !engine->config->only_listed;
}

static void on_review(struct observer *observer, struct row *row)
{
	struct engine *engine = engine_of(observer);
	bool is_new = !row->names_version;

	if (is_new)
		kill_counts_meet(&engine->kill_counts, row);
	identify(engine, row);
	if (!engine->lookups.workers)
		return;
	if ((names_may_be_sandbox(row) && !row->programs.life.comm[0] &&
	     !row->programs.pause_seen) ||
	    (is_new && needs_baseline(engine, row)))
		main_process_take_census(&engine->main_process, row);
	names_look_up(&engine->names, row);
}

/* Labels and requests can change in a pod that runs. */
static void add_requests(struct engine *engine, struct row *row, struct metrics *metrics)
{
	if (names_are_stale(&engine->names, row))
		identify(engine, row);
	if (row->requests[RESOURCE_CPU])
		metrics_set(metrics, METRIC_CPU_REQUEST, row->requests[RESOURCE_CPU]);
	if (row->requests[RESOURCE_MEMORY])
		metrics_set(metrics, METRIC_MEMORY_REQUEST, row->requests[RESOURCE_MEMORY]);
}

/* Brings up to date what an event says of its row. */
static void look_before_event(struct engine *engine, struct row *row)
{
	main_process_take_census(&engine->main_process, row);
	names_check(&engine->names, row);
}

static void end_period(struct engine *engine, struct row *row, const struct sample *sample)
{
	programs_end_period(&row->programs, metrics_get(&sample->metrics, METRIC_INTERVAL));
	names_check_at_times(&engine->names, row);
}

/* NULL without memory. */
static struct verdicts *copy_verdicts(const struct verdicts *verdicts)
{
	size_t size = offsetof(struct verdicts, all) + verdicts->count * sizeof(verdicts->all[0]);
	struct verdicts *copy = malloc(size);

	return copy ? memcpy(copy, verdicts, size) : NULL;
}

/* Returns whether some that were sampled until now have yet to be unwound. */
static bool await_stacks(struct engine *engine, struct row *row)
{
	if (!engine->emitter.stacks)
		return false;
	row->stacks_due_us = clock_monotonic_us();
	stack_tracker_catch_up(engine->emitter.stacks);
	return stack_tracker_is_behind(engine->emitter.stacks, row->stacks_due_us);
}

/* With @may_wait, it may start lookups instead, and return the verdicts that wait for those. */
static struct verdicts *pass_sample(struct engine *engine, struct row *row, struct sample *sample,
				    bool may_wait)
{
	uint64_t cpu_us = metrics_get(&sample->metrics, METRIC_CPU_DELTA);
	struct emitter *emitter = &engine->emitter;
	struct verdicts verdicts;

	add_requests(engine, row, &sample->metrics);
	row->span_cpu_us += cpu_us;
	row->programs.has_run |= cpu_us || !metrics_has(&sample->metrics, METRIC_CPU_DELTA);
	if (row_is_reported(row) && !names_precede(&engine->names, row, sample)) {
		struct verdicts *waiting = NULL;
		bool wants_census, wants_stacks;

		leak_recall_restore(&engine->leak_recall, row);
		emitter_judge(emitter, row, sample, &verdicts);
		wants_census = engine->lookups.workers &&
			       emitter_wants_census(emitter, row, sample, &verdicts);
		wants_stacks =
			emitter_wants_stacks(emitter, &verdicts) && await_stacks(engine, row);
		if (may_wait && (wants_census || wants_stacks))
			waiting = copy_verdicts(&verdicts);
		if (waiting && wants_census)
			look_before_event(engine, row);
		if (waiting)
			return waiting;
		emitter_sample(emitter, row, sample, &verdicts);
	}
	end_period(engine, row, sample);
	return NULL;
}

static bool pass_kill(struct engine *engine, struct row *row, struct kill_record *kill,
		      bool may_wait)
{
	bool wants_stacks;

	if (!row_is_covered(row)) {
		json_decref(kill->details);
		return true;
	}
	row->programs.has_run = true;
	wants_stacks = may_wait && await_stacks(engine, row);
	if (may_wait && engine->lookups.workers &&
	    programs_need_census(&row->programs, CENSUS_FOR_EVENT)) {
		look_before_event(engine, row);
		return false;
	}
	if (wants_stacks)
		return false;
	add_requests(engine, row, &kill->sample.metrics);
	emitter_oom_kill(&engine->emitter, row, kill);
	return true;
}

/* With @may_wait, false if it has started lookups, and is to be passed again after them. */
static bool pass(struct engine *engine, struct row *row, struct record *record, bool may_wait)
{
	if (record->verdicts) {
		emitter_sample(&engine->emitter, row, &record->sample, record->verdicts);
		end_period(engine, row, &record->sample);
		return true;
	}
	if (record->type == EVENT_SAMPLE) {
		record->verdicts = pass_sample(engine, row, &record->sample, may_wait);
		return !record->verdicts;
	}
	if (record->type == EVENT_OOM_KILL)
		return pass_kill(engine, row, &record->kill, may_wait);
	if (row_is_covered(row))
		emitter_process_exit(&engine->emitter, row, &record->exit);
	return true;
}

/* A row that keeps starting programs always has a lookup, so the wait for those has an end. */
static bool must_wait(const struct engine *engine, const struct row *row)
{
	return names_are_due(row) ||
	       (row->held && stack_tracker_is_behind(engine->emitter.stacks, row->stacks_due_us)) ||
	       (lookups_are_awaited(row) &&
		(!row->held || clock_monotonic_us() < row->held->since_us + LOOKUP_PATIENCE_US));
}

/* Passes on the row's held records: @all of them, or as many as need not wait. */
static void release(struct engine *engine, struct row *row, bool all)
{
	bool may_go = row->held && (all || !must_wait(engine, row));

	while (may_go && row->held) {
		struct record *record = row->held->records;

		if (pass(engine, row, record, !all && !record->has_waited)) {
			held_remove_first(&engine->held, row);
			continue;
		}
		record->has_waited = true;
		may_go = !must_wait(engine, row);
	}
}

static void hold(struct engine *engine, struct row *row, struct record *record)
{
	struct timeval pause = clock_timeval(HELD_PAUSE_US);
	bool is_first = !engine->held;

	if (!held_add(&engine->held, row, record)) {
		release(engine, row, true);
		pass(engine, row, record, false);
		free(record->verdicts);
	} else if (is_first) {
		evtimer_add(engine->held_timer, &pause);
	}
}

static void take(struct engine *engine, struct row *row, struct record *record)
{
	if (!row->held && !must_wait(engine, row)) {
		if (pass(engine, row, record, true))
			return;
		record->has_waited = true;
	}
	hold(engine, row, record);
}

static void on_answer(struct lookups *lookups, struct row *row, bool is_renamed)
{
	struct engine *engine = container_of(lookups, struct engine, lookups);

	if (row->unnamed || is_renamed)
		identify(engine, row);
	release(engine, row, false);
}

static bool on_awaits(struct observer *observer, struct row *row)
{
	if (names_are_due(row))
		on_review(observer, row);
	return must_wait(engine_of(observer), row);
}

static void on_held_timer(evutil_socket_t fd, short what, void *context)
{
	struct timeval pause = clock_timeval(HELD_PAUSE_US);
	struct engine *engine = context;
	struct held_row *held;
	struct held_row *next;

	DL_FOREACH_SAFE(engine->held, held, next) {
		if (!on_awaits(&engine->observer, held->row))
			release(engine, held->row, false);
	}
	if (engine->held)
		evtimer_add(engine->held_timer, &pause);
}

/* The samples of one poll have one time, so this reads the clocks once for them all. */
static uint64_t monotonic_time_of(struct engine *engine, const struct sample *sample)
{
	if (sample->time_us != engine->sampled_wall_us) {
		engine->sampled_wall_us = sample->time_us;
		engine->sampled_us = clock_monotonic_us() - (clock_wall_us() - sample->time_us);
	}
	return engine->sampled_us;
}

/* Keeps what a later stall or kill, of this row or another, is explained with. */
static void note_live_sample(struct engine *engine, struct row *row, const struct sample *sample)
{
	const struct metrics *metrics = &sample->metrics;

	neighbours_note(&engine->emitter.neighbours, row, sample);
	if ((row->kind == KIND_HOST || metrics_has(metrics, METRIC_MEMORY_LIMIT)) &&
	    metrics_has(metrics, METRIC_ANON_SHMEM))
		past_add(&row->anon_shmem, monotonic_time_of(engine, sample),
			 metrics_get(metrics, METRIC_ANON_SHMEM));
	/* It may have got a limit, and with that be reported. */
	if (engine->emitter.stacks)
		stack_tracker_review(engine->emitter.stacks, row);
}

static void on_sample(struct observer *observer, struct row *row, struct sample *sample)
{
	struct engine *engine = engine_of(observer);
	bool is_free = !row->held && !must_wait(engine, row);
	struct verdicts *waiting;

	sample->partial |= engine->cut_short;
	sample->closing |= engine->closing;
	if (engine->lookups.workers)
		note_live_sample(engine, row, sample);
	/* Not through take(): every row comes this way every period, and a record is a copy. */
	waiting = is_free ? pass_sample(engine, row, sample, true) : NULL;
	if (!is_free || waiting)
		hold(engine, row,
		     &(struct record){ EVENT_SAMPLE, is_free, waiting, .sample = *sample });
}

static void on_program(struct observer *observer, struct row *row, const struct sighting *seen)
{
	struct engine *engine = engine_of(observer);

	if (seen->grew_us)
		growth_note(&engine->emitter.growth, row, seen);
	main_process_note(&engine->main_process, row, seen);
}

static void on_ending(struct observer *observer, struct row *row, const struct ending *ending)
{
	if (!ending->count)
		main_exit_note(row, ending);
	for (; ending->count && row && row->kind != KIND_HOST; row = row->parent) {
		if (row_is_reported(row))
			process_times_add_ended(&row->times, ending->comm, ending->count,
						ending->cpu_us);
	}
}

static void on_oom_kill(struct observer *observer, struct row *row, struct oom_kill *kill)
{
	struct engine *engine = engine_of(observer);

	kill_counts_add(&engine->kill_counts, row, kill->sample.time_us);
	take(engine, path_owner(row),
	     &(struct record){ EVENT_OOM_KILL,
			       .kill = { kill->sample,
					 details_of_oom_kill(kill, &engine->emitter.growth),
					 .monotonic_us = kill->monotonic_us } });
}

static void on_missed_kills(void *engine, struct row *row, uint64_t kills)
{
	take(engine, path_owner(row),
	     &(struct record){ EVENT_OOM_KILL, .kill = { { clock_wall_us() }, .missed = kills } });
}

static void on_process_exit(struct observer *observer, struct row *row,
			    const struct process_exit *exit)
{
	take(engine_of(observer), path_owner(row),
	     &(struct record){ EVENT_PROCESS_EXIT, .exit = *exit });
}

static void on_cgroup_exit(struct observer *observer, struct row *row, const struct sample *life)
{
	struct engine *engine = engine_of(observer);
	struct sample whole = *life;

	release(engine, row, true);
	if (!row_is_reported(row))
		return;
	add_requests(engine, row, &whole.metrics);
	emitter_cgroup_exit(&engine->emitter, row, &whole);
}

static void on_forget(struct observer *observer, struct row *row)
{
	struct engine *engine = engine_of(observer);

	release(engine, row, true);
	lookups_cancel(row);
	neighbours_forget(&engine->emitter.neighbours, row);
	growth_forget(&engine->emitter.growth, row);
	stack_tracker_forget(engine->emitter.stacks, row);
	kill_counts_forget(&engine->kill_counts, row);
	for (struct sink **sink = engine->emitter.sinks; *sink; sink++) {
		if ((*sink)->depart)
			(*sink)->depart(*sink, row);
	}
}

struct engine *engine_new(const struct engine_config *config, const struct origin *origin)
{
	struct engine *engine = calloc(1, sizeof(*engine));

	if (!engine)
		return NULL;
	engine->observer = (struct observer){
		.review = on_review,
		.sample = on_sample,
		.program = on_program,
		.ending = on_ending,
		.oom_kill = on_oom_kill,
		.process_exit = on_process_exit,
		.awaits = on_awaits,
		.cgroup_exit = on_cgroup_exit,
		.forget = on_forget,
	};
	engine->config = config;
	engine->emitter = (struct emitter){ config, origin };
	engine->lookups.on_answer = on_answer;
	names_init(&engine->names, &config->names, &engine->lookups);
	engine->main_process.ignored = &config->ignored_commands;
	engine->main_process.lookups = &engine->lookups;
	engine->main_process.growth = &engine->emitter.growth;
	return engine;
}

int engine_go_live(struct engine *engine, const struct engine_host *host)
{
	engine->held_timer = evtimer_new(host->loop, on_held_timer, engine);
	if (!engine->held_timer)
		return -ENOMEM;
	engine->lookups.workers = host->workers;
	engine->names.cluster = host->cluster;
	engine->main_process.layout = host->layout;
	engine->emitter.neighbours.layout = host->layout;
	engine->emitter.stacks = host->stacks;
	if (!host->state_dir)
		return 0;
	kill_counts_open(&engine->kill_counts, host->state_dir, engine->emitter.origin->boot_id,
			 host->layout, host->workers);
	engine->leak_recall =
		(struct leak_recall){ host->state_dir, engine->emitter.origin->boot_id,
				      engine->config->rules.leak_window_us };
	return 0;
}

void engine_end_period(struct engine *engine)
{
	kill_counts_end_period(&engine->kill_counts, engine->emitter.source->sees_oom_kills,
			       on_missed_kills, engine);
	leak_recall_end_period(&engine->leak_recall);
}

bool engine_holds_records(const struct engine *engine)
{
	return __atomic_load_n(&engine->held, __ATOMIC_RELAXED);
}

void engine_flush(struct engine *engine)
{
	while (engine->held)
		release(engine, engine->held->row, true);
}

void engine_drop_rows(struct engine *engine)
{
	engine->lookups.generation++;
	kill_counts_drop_rows(&engine->kill_counts);
	growth_release(&engine->emitter.growth);
}

void engine_free(struct engine *engine)
{
	if (!engine)
		return;
	if (engine->held_timer)
		event_free(engine->held_timer);
	kill_counts_release(&engine->kill_counts);
	leak_recall_release(&engine->leak_recall);
	growth_release(&engine->emitter.growth);
	names_release(&engine->names);
	neighbours_release(&engine->emitter.neighbours);
	free(engine);
}

void engine_add_sink(struct engine *engine, struct sink *sink)
{
	size_t count = 0;

	while (engine->emitter.sinks[count])
		count++;
	assert(count < ENGINE_SINKS_MAX);
	engine->emitter.sinks[count] = sink;
}

struct observer *engine_observer(struct engine *engine)
{
	return &engine->observer;
}

void engine_set_source(struct engine *engine, const struct source *source)
{
	engine->emitter.source = source;
}

void engine_keep_samples(struct engine *engine)
{
	engine->emitter.keeps_samples = true;
}

void engine_close(struct engine *engine, bool cut_short)
{
	engine->closing = true;
	engine->cut_short = cut_short;
}

void engine_end_stalls(struct engine *engine, struct row *row, int64_t time_us)
{
	emitter_end_stalls(&engine->emitter, row, time_us);
}

void engine_set_seq(struct engine *engine, uint64_t seq)
{
	engine->emitter.seq = seq;
}

uint64_t engine_seq(const struct engine *engine)
{
	return engine->emitter.seq;
}

void engine_report(struct engine *engine, const struct agent_report *report)
{
	emitter_agent(&engine->emitter, report);
}
