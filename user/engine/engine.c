// SPDX-License-Identifier: Apache-2.0
#include "engine/engine.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "engine/main_process.h"

struct engine {
	struct observer observer;
	const struct engine_config *config;
	const struct origin *origin;
	struct sink *sinks[ENGINE_SINKS_MAX + 1]; /* up to the first NULL */
	struct source *source;
	uint64_t seq;
	bool cut_short;
	struct names names;
	struct main_process main_process;
};

/* What the rules make of one sample. */
struct outcome {
	unsigned int reasons;
	struct sample usage;
	struct bucket_report buckets[RESOURCE_COUNT];
};

static struct engine *engine_of(struct observer *observer)
{
	return container_of(observer, struct engine, observer);
}

static void emit(struct engine *engine, struct cgevent *event)
{
	event->id = uuid_new();
	event->seq = ++engine->seq;
	event->origin = engine->origin;
	for (struct sink **sink = engine->sinks; *sink; sink++)
		(*sink)->emit(*sink, event);
}

static void on_review(struct observer *observer, struct row *row)
{
	struct engine *engine = engine_of(observer);
	enum selection by_default = SELECT_ALWAYS;

	if (!engine->config->recorded)
		by_default = names_identify(&engine->names, row, engine->source);
	filter_apply(&engine->config->filter, row, by_default);
	for (struct sink **sink = engine->sinks; *sink; sink++) {
		if ((*sink)->arrive)
			(*sink)->arrive(*sink, row);
	}
}

/* Labels and requests can change in a pod that runs. */
static void add_requests(struct engine *engine, struct row *row, struct metrics *metrics)
{
	if (names_are_stale(&engine->names, row))
		on_review(&engine->observer, row);
	if (row->requests[RESOURCE_CPU])
		metrics_set(metrics, METRIC_CPU_REQUEST, row->requests[RESOURCE_CPU]);
	if (row->requests[RESOURCE_MEMORY])
		metrics_set(metrics, METRIC_MEMORY_REQUEST, row->requests[RESOURCE_MEMORY]);
}

static void on_forget(struct observer *observer, struct row *row)
{
	for (struct sink **sink = engine_of(observer)->sinks; *sink; sink++) {
		if ((*sink)->depart)
			(*sink)->depart(*sink, row);
	}
}

static void apply_bucket_rule(const struct engine *engine, struct row *row, enum resource resource,
			      uint64_t used, struct outcome *outcome)
{
	const struct buckets *buckets = &engine->config->buckets[resource];

	outcome->buckets[resource] = (struct bucket_report){
		.used = used,
		.sizes = buckets->size,
		.count = bucket_apply(buckets, &row->bucket_reached[resource], used),
	};
}

/* Returns whether any rule fired. */
static bool apply_rules(const struct engine *engine, struct row *row, const struct sample *sample,
			struct outcome *outcome)
{
	bool has_memory = metrics_has(&sample->metrics, METRIC_WORKING_SET);

	outcome->reasons =
		delta_apply(&engine->config->delta, &row->delta, sample, &outcome->usage);
	apply_bucket_rule(engine, row, RESOURCE_CPU, sample_millicores(sample), outcome);
	apply_bucket_rule(engine, row, RESOURCE_MEMORY, has_memory ? sample_peak(sample) : 0,
			  outcome);
	return outcome->reasons || outcome->buckets[RESOURCE_CPU].count ||
	       outcome->buckets[RESOURCE_MEMORY].count;
}

/* Adds to @metrics what only files hold. No rule depends on any of it. */
static void complete(struct engine *engine, struct row *row, struct metrics *metrics)
{
	if (engine->source)
		engine->source->ops->complete(engine->source, row, DETAIL_EVENT, metrics);
}

static void name_commands(struct engine *engine, struct row *row, bool rule_fired)
{
	if (engine->source)
		main_process_name_present(row, engine->source, rule_fired);
}

static void emit_outcome(struct engine *engine, struct row *row, struct sample *sample,
			 struct outcome *outcome)
{
	struct cgevent event = { .time_us = sample->time_us, .row = row };
	struct metrics costly = {};

	if ((engine->config->samples || outcome->reasons) && !sample->final)
		complete(engine, row, &costly);
	if (engine->config->samples) {
		metrics_merge(&sample->metrics, &costly);
		event.type = EVENT_SAMPLE;
		event.sample = sample;
		emit(engine, &event);
	}
	if (outcome->reasons) {
		metrics_merge(&outcome->usage.metrics, &costly);
		event.type = EVENT_USAGE;
		event.sample = &outcome->usage;
		event.reasons = outcome->reasons;
		emit(engine, &event);
	}
	event.sample = NULL;
	for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
		event.type = resource == RESOURCE_CPU ? EVENT_CPU_BUCKET : EVENT_MEMORY_BUCKET;
		event.bucket = outcome->buckets[resource];
		if (event.bucket.count)
			emit(engine, &event);
	}
}

static void on_sample(struct observer *observer, struct row *row, struct sample *sample)
{
	struct engine *engine = engine_of(observer);
	struct outcome outcome = {};

	sample->partial |= engine->cut_short;
	add_requests(engine, row, &sample->metrics);
	if (row_is_reported(row) && !names_precede(&engine->names, row, sample)) {
		bool fired = !engine->config->without_rules &&
			     apply_rules(engine, row, sample, &outcome);

		if (fired || engine->config->samples) {
			if (sample->final && engine->source)
				main_process_name_past(row);
			else
				name_commands(engine, row, fired);
			emit_outcome(engine, row, sample, &outcome);
		}
		for (struct sink **sink = engine->sinks; *sink; sink++) {
			if ((*sink)->sample)
				(*sink)->sample(*sink, row, sample);
		}
	}
	programs_end_period(&row->programs, metrics_get(&sample->metrics, METRIC_INTERVAL));
}

static void on_program(struct observer *observer, struct row *row, const struct sighting *seen)
{
	main_process_note(&engine_of(observer)->main_process, row, seen);
}

static void on_oom_kill(struct observer *observer, struct row *row, struct oom_kill *kill)
{
	struct engine *engine = engine_of(observer);

	if (!row_is_covered(row))
		return;
	add_requests(engine, row, &kill->sample.metrics);
	complete(engine, row, &kill->sample.metrics);
	name_commands(engine, row, true);
	emit(engine, &(struct cgevent){ .type = EVENT_OOM_KILL,
					.time_us = kill->sample.time_us,
					.row = row,
					.sample = &kill->sample,
					.oom_kill = kill });
}

static void on_process_exit(struct observer *observer, struct row *row,
			    const struct process_exit *exit)
{
	if (!row_is_covered(row))
		return;
	main_process_name_past(row);
	emit(engine_of(observer), &(struct cgevent){ .type = EVENT_PROCESS_EXIT,
						     .time_us = exit->time_us,
						     .row = row,
						     .process_exit = exit });
}

static void on_cgroup_exit(struct observer *observer, struct row *row, const struct sample *life)
{
	struct sample whole = *life;

	if (!row_is_reported(row))
		return;
	add_requests(engine_of(observer), row, &whole.metrics);
	main_process_name_past(row);
	emit(engine_of(observer), &(struct cgevent){ .type = EVENT_CGROUP_EXIT,
						     .time_us = life->time_us,
						     .row = row,
						     .sample = &whole });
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
		.oom_kill = on_oom_kill,
		.process_exit = on_process_exit,
		.cgroup_exit = on_cgroup_exit,
		.forget = on_forget,
	};
	engine->config = config;
	engine->origin = origin;
	names_init(&engine->names, &config->names);
	engine->main_process.ignored = &config->ignored_commands;
	return engine;
}

void engine_free(struct engine *engine)
{
	if (!engine)
		return;
	names_release(&engine->names);
	free(engine);
}

void engine_add_sink(struct engine *engine, struct sink *sink)
{
	size_t count = 0;

	while (engine->sinks[count])
		count++;
	assert(count < ENGINE_SINKS_MAX);
	engine->sinks[count] = sink;
}

struct observer *engine_observer(struct engine *engine)
{
	return &engine->observer;
}

void engine_set_source(struct engine *engine, struct source *source)
{
	engine->source = source;
}

void engine_set_cluster(struct engine *engine, struct cluster *cluster)
{
	engine->names.cluster = cluster;
}

void engine_cut_short(struct engine *engine)
{
	engine->cut_short = true;
}

void engine_set_seq(struct engine *engine, uint64_t seq)
{
	engine->seq = seq;
}

uint64_t engine_seq(const struct engine *engine)
{
	return engine->seq;
}

void engine_report(struct engine *engine, const struct agent_report *report)
{
	emit(engine,
	     &(struct cgevent){ .type = EVENT_AGENT, .time_us = clock_wall_us(), .agent = report });
}
