// SPDX-License-Identifier: Apache-2.0
#include "analysis/survey.h"

#include <errno.h>
#include <stdlib.h>

#include "base/text.h"

static struct survey *survey_of(struct sink *sink)
{
	return container_of(sink, struct survey, sink);
}

/* A row that gets another name goes on as another workload. */
static struct track *find_track(struct survey *survey, struct row *row)
{
	struct track *track = row->view;
	struct sized *workload;

	if (track && track->names_version == row->names_version)
		return track;
	workload = row->kind == KIND_HOST ? NULL : sizing_find(&survey->sizing, row);
	if (!workload && row->kind != KIND_HOST)
		return NULL;
	if (!track) {
		track = calloc(1, sizeof(*track));
		if (!track)
			return NULL;
		track->row = row;
		DL_APPEND(survey->tracks, track);
		row->view = track;
	}
	track->workload = workload;
	track->names_version = row->names_version;
	track->unit = NULL;
	findings_meet(&survey->findings, track);
	return track;
}

static void note_exit(struct stint *stint, const struct cgevent *exit)
{
	const struct metrics *metrics = &exit->sample->metrics;

	stint->lives += metrics_has(metrics, METRIC_DURATION) && row_may_be_a_job(exit->row);
	stint->exit_counts_kills = metrics_get(metrics, METRIC_OOM_KILLS);
	stint->heap_failures += event_is_failed_exit(exit) && !stint->exit_counts_kills &&
				runtime_limits_its_heap(exit->row->names[NAME_RUNTIME]);
}

static int note_row(struct survey *survey, const struct cgevent *event)
{
	struct track *track = find_track(survey, event->row);
	int64_t last_us;

	if (!track)
		return -ENOMEM;
	if (!track->findings.inferred && track_take_if_idle(track, event))
		return 0;
	if (!event->sample->repeats && !track_is_of_run(track, event->origin->run_id))
		findings_cut_stalls(track);
	last_us = track->last_us;
	if (track_advance(track, &survey->sizing, event))
		return -ENOMEM;
	if (event->type == EVENT_CGROUP_EXIT)
		note_exit(&track->stint, event);
	return findings_note(&survey->findings, event, track, last_us);
}

/* A victim's cgroup need not be a reported row, and then the nearest above has its past. */
static int note_kill(struct survey *survey, struct cgevent kill)
{
	struct track *track = track_at_or_above(kill.row);
	struct point point = point_of(kill.sample);
	struct stint alone = {};
	struct row row = *kill.row;
	struct sized *workload;

	if (row.kind == KIND_CGROUP && row.names[NAME_CONTAINER_ID])
		row.kind = KIND_CONTAINER;
	else if (row.kind == KIND_CGROUP && row.names[NAME_UNIT])
		row.kind = KIND_SERVICE;
	kill.row = &row;
	row.selection = SELECT_NEVER;
	workload = row.kind == KIND_HOST ? NULL : sizing_find(&survey->sizing, &row);
	if (!workload && row.kind != KIND_HOST)
		return -ENOMEM;
	if (track)
		stint_note_kill(&track->stint, &kill);
	if (workload && (!track || track->workload != workload)) {
		stint_note_kill(&alone, &kill);
		evidence_add(&workload->evidence, &alone);
	}
	point.oom_kills = 1;
	if (workload && point.working_set_bytes && sizing_draw(&survey->sizing, workload, &point))
		return -ENOMEM;
	return findings_note_kill(&survey->findings, &kill, track, workload);
}

static int note_stop(struct survey *survey, const struct cgevent *event)
{
	struct track *track;

	DL_FOREACH(survey->tracks, track) {
		if (track_is_of_run(track, event->origin->run_id) &&
		    track_stop(track, event->time_us))
			return -ENOMEM;
	}
	return 0;
}

static void emit(struct sink *sink, const struct cgevent *event)
{
	struct survey *survey = survey_of(sink);
	struct cgevent measured;
	struct sample none;

	sink->failure = coverage_note(&survey->coverage, event);
	if (sink->failure)
		return;
	if (!event->row) {
		survey->findings.has_start |= text_same(event_text(event, "state"), "started");
		if (event->origin->run_id && text_same(event_text(event, "state"), "stopped"))
			sink->failure = note_stop(survey, event);
		return;
	}
	if (!event->sample && (event->type == EVENT_OOM_KILL || event->type == EVENT_CGROUP_EXIT)) {
		none = (struct sample){ event->time_us };
		measured = *event;
		measured.sample = &none;
		event = &measured;
	}
	if (event->type == EVENT_OOM_KILL)
		sink->failure = note_kill(survey, *event);
	else if (event->sample && event->type != EVENT_PROCESS_EXIT)
		sink->failure = note_row(survey, event);
}

static void depart(struct sink *sink, struct row *row)
{
	struct track *track = row->view;

	if (!track)
		return;
	findings_cut_stalls(track);
	track_end_stint(track);
	row->view = NULL;
	DL_DELETE(survey_of(sink)->tracks, track);
	series_release(&track->recent);
	free(track);
}

void survey_init(struct survey *survey)
{
	*survey = (struct survey){ { .emit = emit, .depart = depart } };
}

int survey_finish(struct survey *survey)
{
	return sizing_rank(&survey->sizing) || findings_rank(&survey->findings) ? -ENOMEM : 0;
}

void survey_release(struct survey *survey)
{
	findings_release(&survey->findings);
	sizing_release(&survey->sizing);
	coverage_release(&survey->coverage);
}
