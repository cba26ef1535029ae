// SPDX-License-Identifier: Apache-2.0
#include "analysis/findings.h"

#include <errno.h>
#include <fnmatch.h>

#include "analysis/finding_stalls.h"
#include "analysis/finding_table.h"
#include "base/clock.h"
#include "base/object.h"
#include "format/builder.h"
#include "rules/leak.h"

/* A main process that fails this soon after a kill in its cgroup has failed for that. */
#define AFTER_KILL_US (60 * (int64_t)US_PER_S)

/* The agent's default, for what began before the record did, or before there was such a rule. */
#define LEAK_WINDOW_US (1800 * US_PER_S)

static bool matches(const char *glob, const char *name)
{
	return name && fnmatch(glob, name, 0) == 0;
}

static bool is_chosen(const struct findings *findings, const struct row *row,
		      const struct sized *workload)
{
	static const enum name names[] = { NAME_POD,  NAME_CONTAINER, NAME_WORKLOAD,
					   NAME_UNIT, NAME_COMMAND,   NAME_COMM };
	const char *glob = findings->glob;
	char longer[ROW_TITLE_SIZE];

	if (!glob || matches(glob, row->path) || matches(glob, row_title(row).text))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (matches(glob, row->names[names[i]]))
			return true;
	}
	snprintf(longer, sizeof(longer), "%s.service", glob);
	if (matches(longer, row->names[NAME_UNIT]))
		return true;
	/* As "namespace/pod" or "namespace/workload", for the containers in that. */
	return fnmatch(glob, row_title(row).text, FNM_LEADING_DIR) == 0 ||
	       (workload && fnmatch(glob, workload->name, FNM_LEADING_DIR) == 0);
}

void findings_meet(struct findings *findings, struct track *track)
{
	if (track->findings.is_chosen || !is_chosen(findings, track->row, track->workload))
		return;
	track->findings.is_chosen = true;
	findings->rows++;
}

/* The latest tells most, unless it is only a count. */
static int add_event(struct findings *findings, enum finding_kind kind, const struct cgevent *event,
		     const struct sized *workload)
{
	struct finding *finding;
	int result = finding_table_find_or_add(findings, kind, workload, event->time_us, &finding);

	if (result || !finding)
		return result;
	finding->count += event_count(event);
	finding->first_us = MIN(finding->first_us, event->time_us);
	if (finding->event &&
	    (event->time_us < finding->time_us || json_object_get(event->details, "missed")))
		return 0;
	return finding_show_by(finding, event, event->time_us);
}

int findings_note_kill(struct findings *findings, const struct cgevent *kill, struct track *track,
		       const struct sized *workload)
{
	if (track)
		track->findings.killed_us = kill->time_us;
	if (!is_chosen(findings, kill->row, workload) && !(track && track->findings.is_chosen) &&
	    !matches(findings->glob, object_text(kill->details, "comm")))
		return 0;
	/* That of a cgroup that is no reported row has no evidence but the kill. */
	if (track && track->workload && kill->row->kind == KIND_CGROUP)
		workload = track->workload;
	return add_event(findings, FINDING_OOM_KILL, kill, workload);
}

static int add_leak(struct findings *findings, const struct cgevent *event, struct track *track)
{
	track->stint.leaks = true;
	return track->findings.is_chosen ?
		       add_event(findings, FINDING_LEAK, event, track->workload) :
		       0;
}

/*
 * For a leak whose own event came before the record began. Between two usage events the memory
 * counts as a straight line.
 */
static int judge_leak(struct findings *findings, const struct cgevent *event, struct track *track,
		      int64_t last_us)
{
	struct leak_state *state = &track->row->rules.leak;
	const struct sample *sample = event->sample;
	struct cgevent found = *event;
	struct builder to;
	struct sample spanning;
	struct leak leak;
	int result;

	if (event->type != EVENT_SAMPLE && last_us && last_us < event->time_us) {
		spanning = *sample;
		metrics_set(&spanning.metrics, METRIC_INTERVAL, event->time_us - last_us);
		sample = &spanning;
	}
	if (!leak_apply(LEAK_WINDOW_US, state, sample, &leak) || track->findings.told_leak)
		return 0;
	to = builder_start();
	builder_number(&to, "growth_bytes_per_s", leak.growth_bytes_per_s);
	builder_number(&to, "span_us", leak.span_us);
	if (leak.limit_in_us != LEAK_NO_LIMIT)
		builder_number(&to, "limit_in_us", leak.limit_in_us);
	found.type = EVENT_LEAK;
	found.details = builder_finish(&to);
	result = found.details ? add_leak(findings, &found, track) : -ENOMEM;
	json_decref(found.details);
	return result;
}

/* Cache fills any limit, so only what it cannot do without counts. */
static int judge_nearness(struct findings *findings, const struct cgevent *event,
			  struct track *track)
{
	bool was_near = track->findings.is_near_limit;
	struct finding *finding;
	uint64_t ceiling, peak;
	int result;

	if (!sample_memory_ceiling(event->sample, &ceiling))
		return 0;
	peak = subtract_or_zero(sample_needed_peak(event->sample),
				metrics_get(&event->sample->metrics, METRIC_SWAP));
	track->findings.is_near_limit = peak > ceiling / 10 * (was_near ? 8 : 9);
	if (!track->findings.is_near_limit || !track->findings.is_chosen ||
	    (was_near && !json_object_get(event->details, "stacks")))
		return 0;
	result = finding_table_find_or_add(findings, FINDING_SPIKE, track->workload, event->time_us,
					   &finding);
	if (result || !finding)
		return result;
	finding->count += !was_near;
	if (json_object_get(finding->event, "stacks") && !json_object_get(event->details, "stacks"))
		return 0;
	return finding_show_by(finding, event, event->time_us);
}

static int add_exit(struct findings *findings, const struct cgevent *exit,
		    const struct track *track)
{
	bool was_killed = track->findings.killed_us ?
				  exit->time_us - track->findings.killed_us < AFTER_KILL_US :
				  metrics_get(&exit->sample->metrics, METRIC_OOM_KILLS) > 0;

	if (!event_is_failed_exit(exit) || was_killed || !track->findings.is_chosen)
		return 0;
	return add_event(findings, FINDING_EXIT, exit, track->workload);
}

int findings_note(struct findings *findings, const struct cgevent *event, struct track *track,
		  int64_t last_us)
{
	const struct row *row = event->row;
	bool is_leaf = row->kind == KIND_CONTAINER || row->kind == KIND_SERVICE ||
		       row->kind == KIND_PROCESS;
	int result = 0;

	if (event_stall_cause(event) >= 0)
		return finding_stalls_add(findings, event, track);
	if (event->type == EVENT_LEAK) {
		track->findings.told_leak = true;
		return add_leak(findings, event, track);
	}
	if (event->type == EVENT_CGROUP_EXIT)
		result = add_exit(findings, event, track);
	else if (is_leaf && last_us != event->time_us)
		result = judge_leak(findings, event, track, last_us);
	if (!result && is_leaf && (event->type == EVENT_SAMPLE || event->sample->final))
		result = finding_stalls_infer(findings, event, track);
	if (result || (event->type == EVENT_CGROUP_EXIT && last_us))
		return result;
	return judge_nearness(findings, event, track);
}
