// SPDX-License-Identifier: Apache-2.0
#include "engine/emitter.h"

#include "base/clock.h"
#include "base/object.h"
#include "base/text.h"
#include "engine/main_process.h"
#include "format/fields.h"

#define EVENT_STACKS_MAX 10

/*
 * Kills that only the kernel's count tells of get an event each, and the last stands for the rest.
 */
#define MISSED_EVENTS_MAX 16

static void emit(struct emitter *emitter, struct cgevent *event)
{
	event->id = uuid_new();
	event->seq = ++emitter->seq;
	event->origin = emitter->origin;
	for (struct sink **sink = emitter->sinks; *sink; sink++)
		(*sink)->emit(*sink, event);
}

/* Takes @details over. Without them, the event is only a gap in the numbers. */
static void emit_with(struct emitter *emitter, struct cgevent *event, json_t *details)
{
	event->details = details;
	if (details)
		emit(emitter, event);
	else
		emitter->seq++;
	json_decref(details);
}

void emitter_judge(const struct emitter *emitter, struct row *row, const struct sample *sample,
		   struct verdicts *verdicts)
{
	verdicts->count = 0;
	for (enum event_type type = 0; type < EVENT_TYPE_COUNT; type++) {
		if (rule_table[type] && (!emitter->config->only_listed || event_table[type].listed))
			rule_table[type](&emitter->config->rules, row, sample, verdicts);
	}
}

/* Adds to @metrics what only files hold. No rule depends on any of it. */
static void complete(const struct emitter *emitter, const struct row *row, enum detail detail,
		     struct metrics *metrics)
{
	if (!emitter->source)
		return;
	if (row->held) {
		struct metrics before = *metrics;

		emitter->source->ops->complete(emitter->source, row, detail, metrics);
		held_keep_counters_in_order(row->held, &before, metrics);
	} else {
		emitter->source->ops->complete(emitter->source, row, detail, metrics);
	}
}

/* A sample and its events get the same figures, so that replay can make those again. */
static void complete_all(const struct emitter *emitter, struct row *row, struct sample *sample,
			 struct verdicts *verdicts)
{
	struct metrics before = sample->metrics;
	enum detail detail = sample->at_rest ? DETAIL_RESTING : DETAIL_EVENT;
	bool is_printed = emitter->config->samples;

	for (size_t i = 0; i < verdicts->count; i++)
		is_printed |= verdicts->all[i].measured;
	complete(emitter, row, is_printed ? detail : DETAIL_SAMPLE, &sample->metrics);
	for (size_t i = 0; i < verdicts->count; i++)
		metrics_merge_news(&verdicts->all[i].sample.metrics, &before, &sample->metrics);
}

static void prepare(const struct emitter *emitter, struct row *row, struct sample *sample,
		    struct verdicts *verdicts)
{
	if (sample->final) {
		main_process_name_past(row);
	} else if (verdicts->count || emitter->config->samples) {
		main_process_name_present(row);
		complete_all(emitter, row, sample, verdicts);
	} else if (emitter->keeps_samples) {
		main_process_name_by_news(row);
		complete(emitter, row, DETAIL_SAMPLE, &sample->metrics);
	}
}

static void emit_sample(struct emitter *emitter, struct row *row, const struct sample *sample)
{
	struct cgevent event = { EVENT_SAMPLE, .time_us = sample->time_us, emitter->origin, row,
				 sample };

	if (emitter->config->samples) {
		emit(emitter, &event);
		return;
	}
	for (struct sink **sink = emitter->sinks; *sink; sink++) {
		if ((*sink)->all_samples)
			(*sink)->emit(*sink, &event);
	}
}

bool emitter_wants_census(const struct emitter *emitter, const struct row *row,
			  const struct sample *sample, const struct verdicts *verdicts)
{
	enum census_need need = verdicts->count ? CENSUS_FOR_EVENT : CENSUS_FOR_SAMPLE;

	for (size_t i = 0; i < verdicts->count; i++) {
		if (event_table[verdicts->all[i].type].has_processes && row->kind != KIND_PROCESS)
			need = CENSUS_FOR_TIMES;
	}
	return (verdicts->count || emitter->config->samples) && !sample->final &&
	       row->kind != KIND_HOST && programs_need_census(&row->programs, need);
}

static bool has_stacks(const struct cgevent *event)
{
	return event->type == EVENT_LEAK || event_has_reason(event, REASON_SPIKE) ||
	       event_has_reason(event, REASON_NEAR_LIMIT);
}

bool emitter_wants_stacks(const struct emitter *emitter, const struct verdicts *verdicts)
{
	for (size_t i = 0; emitter->stacks && i < verdicts->count; i++) {
		const struct verdict *verdict = &verdicts->all[i];

		if (has_stacks(&(struct cgevent){ verdict->type, .details = verdict->details }))
			return true;
	}
	return false;
}

/* For a leak, what was taken in its span and is still held. Else what was held at the peak. */
static void add_stacks(const struct emitter *emitter, const struct cgevent *event,
		       struct builder *to)
{
	uint64_t now_us = clock_monotonic_us();
	uint64_t then_us =
		subtract_or_zero(now_us, subtract_or_zero(clock_wall_us(), event->time_us));
	struct stack_query query = { event->row->path, then_us, then_us, .most = EVENT_STACKS_MAX };

	if (event->type == EVENT_LEAK)
		query.born_since_us =
			subtract_or_zero(then_us, field_number(event->details, "span_us"));
	else
		query.from_us = subtract_or_zero(
			then_us, metrics_get(&event->sample->metrics, METRIC_INTERVAL));
	stack_tracker_describe(emitter->stacks, &query, to);
}

/* Adds what no sample holds, and so no replay has. */
static void add_culprits(struct emitter *emitter, struct cgevent *event, uint32_t periods)
{
	struct builder to = { event->details, !event->details };

	neighbours_describe(&emitter->neighbours, emitter->source, event, periods, &to);
	if (event_table[event->type].has_processes && event->row->kind != KIND_PROCESS)
		details_add_top_processes(&to, event->row);
	if (event->type == EVENT_LEAK)
		details_add_leaking_process(&to, event, &emitter->growth);
	if (emitter->stacks && event->sample && has_stacks(event))
		add_stacks(emitter, event, &to);
	event->details = builder_finish(&to);
}

static void emit_verdicts(struct emitter *emitter, struct row *row, int64_t time_us,
			  const struct verdicts *verdicts)
{
	bool ends_span = false;

	for (size_t i = 0; i < verdicts->count; i++) {
		const struct verdict *verdict = &verdicts->all[i];
		struct cgevent event = { verdict->type, .time_us = time_us, .row = row,
					 verdict->measured ? &verdict->sample : NULL,
					 verdict->details };

		if (emitter->source)
			add_culprits(emitter, &event, verdict->periods);
		emit_with(emitter, &event, event.details);
		ends_span |= verdict->type == EVENT_USAGE;
	}
	if (ends_span) {
		process_times_restart(row->times);
		row->span_cpu_us = 0;
	}
}

void emitter_sample(struct emitter *emitter, struct row *row, struct sample *sample,
		    struct verdicts *verdicts)
{
	if (emitter->source)
		prepare(emitter, row, sample, verdicts);
	rules_tell_rows_above(row, sample);
	emit_sample(emitter, row, sample);
	emit_verdicts(emitter, row, sample->time_us, verdicts);
}

void emitter_end_stalls(struct emitter *emitter, struct row *row, int64_t time_us)
{
	struct verdicts verdicts;

	verdicts.count = 0;
	rule_table[EVENT_STALL](&emitter->config->rules, row,
				&(struct sample){ time_us, .final = true }, &verdicts);
	emit_verdicts(emitter, row, time_us, &verdicts);
}

static void emit_kill(struct emitter *emitter, struct row *row, const struct sample *sample,
		      json_t *details)
{
	emit_with(
		emitter,
		&(struct cgevent){ EVENT_OOM_KILL, .time_us = sample->time_us, .row = row, sample },
		details);
}

/* Of all that was under the limit, since the victim need not be what grew. */
static json_t *with_stacks_at_kill(const struct emitter *emitter, const struct kill_record *kill)
{
	const char *full = object_text(kill->details, "limit_cgroup");
	struct builder to = { kill->details, !kill->details };
	struct stack_query query = { full && !text_after(full, "/..") ? full : "/",
				     kill->monotonic_us, kill->monotonic_us,
				     .most = EVENT_STACKS_MAX };

	if (json_object_get(kill->details, "rise_us"))
		query.growth_since_us = subtract_or_zero(kill->monotonic_us,
							 field_number(kill->details, "rise_us"));
	stack_tracker_describe(emitter->stacks, &query, &to);
	return builder_finish(&to);
}

void emitter_oom_kill(struct emitter *emitter, struct row *row, struct kill_record *kill)
{
	if (emitter->source)
		main_process_name_present(row);
	if (!kill->missed) {
		complete(emitter, row, DETAIL_EVENT, &kill->sample.metrics);
		emit_kill(emitter, row, &kill->sample, with_stacks_at_kill(emitter, kill));
		return;
	}
	for (int i = 1; i < MISSED_EVENTS_MAX && kill->missed > 1; i++, kill->missed--)
		emit_kill(emitter, row, &kill->sample, details_of_missed_kills(1));
	emit_kill(emitter, row, &kill->sample, details_of_missed_kills(kill->missed));
}

void emitter_process_exit(struct emitter *emitter, struct row *row, const struct process_exit *exit)
{
	struct sample life = { exit->time_us, .metrics = exit->metrics };

	main_process_name_past(row);
	emit_with(emitter,
		  &(struct cgevent){ EVENT_PROCESS_EXIT, .time_us = exit->time_us, .row = row,
				     &life },
		  details_of_process_exit(exit));
	/* The row itself lives on. */
	row->programs.news = true;
}

void emitter_cgroup_exit(struct emitter *emitter, struct row *row, const struct sample *life)
{
	main_process_name_past(row);
	emitter_end_stalls(emitter, row, life->time_us);
	emit_with(
		emitter,
		&(struct cgevent){ EVENT_CGROUP_EXIT, .time_us = life->time_us, .row = row, life },
		details_of_cgroup_exit(row));
}

void emitter_agent(struct emitter *emitter, const struct agent_report *report)
{
	emit_with(emitter, &(struct cgevent){ EVENT_AGENT, .time_us = clock_wall_us() },
		  details_of_agent(report));
}
