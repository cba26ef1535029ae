// SPDX-License-Identifier: Apache-2.0
#include "report/fleet.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/sizing.h"
#include "base/clock.h"
#include "base/embed.h"
#include "base/object.h"
#include "format/fields.h"
#include "format/json.h"
#include "format/page.h"
#include "report/workloads.h"

#define INCIDENTS_MAX 10000
#define TIMELINES_MAX 200

EMBED_TEXT(fleet_script, "user/report/page.js");

const char *const fleet_format_names[FLEET_FORMAT_COUNT] = { "text", "json", "csv" };
const char *const fleet_table_names[TABLE_COUNT] = { "segments", "workloads", "sizing",
						     "incidents" };

struct fleet {
	const struct fleet_config *config;
	const struct buckets *buckets;
	struct workloads workloads;
	struct track *tracks;
	struct sized *sized;
	json_t *incidents;
	json_t *nodes;
	uint64_t oom_kills;
	int64_t first_us, last_us;
};

struct fleet *fleet_new(const struct fleet_config *config,
			const struct buckets buckets[RESOURCE_COUNT])
{
	struct fleet *fleet = malloc(sizeof(*fleet));

	if (fleet)
		*fleet = (struct fleet){ config,
					 buckets,
					 { config->by },
					 .incidents = json_array(),
					 .nodes = json_object(),
					 .first_us = INT64_MAX };
	return fleet;
}

void fleet_free(struct fleet *fleet)
{
	if (!fleet)
		return;
	workloads_release(&fleet->workloads);
	tracks_release(&fleet->tracks);
	sizing_release(&fleet->sized);
	json_decref(fleet->incidents);
	json_decref(fleet->nodes);
	free(fleet);
}

static json_t *describe_incident(const struct logged_event *event, const struct track *track)
{
	static const char *const copied[] = {
		"node",
		"cgroup",
		"pid",
		"comm",
		"rss_bytes",
		"constraint",
		"limit_cgroup",
		"memory_limit_bytes",
		"memory_anon_bytes",
		"memory_shmem_bytes",
		"memory_file_bytes",
		"memory_kernel_bytes",
		"largest_processes",
	};
	json_t *before = json_array();
	json_t *incident = json_pack("{sssIso}", "time", clock_format(event->sample.time_us).text,
				     "time_us", (json_int_t)event->sample.time_us, "name",
				     format_json_string(row_title(&event->row).text));

	for (size_t i = 0; i < ARRAY_SIZE(copied); i++)
		json_object_set(incident, copied[i], json_object_get(event->object, copied[i]));
	for (size_t i = track->count; i > 0; i--) {
		const struct moment *moment = &track->moments[i - 1];

		if (moment->time_us <= event->sample.time_us)
			json_array_append_new(
				before,
				json_pack("{sIsIsI}", "earlier_us",
					  (json_int_t)(event->sample.time_us - moment->time_us),
					  "memory_working_set_bytes",
					  (json_int_t)moment->working_set_bytes,
					  "memory_working_set_peak_bytes",
					  (json_int_t)moment->peak_bytes));
	}
	json_object_set_new(incident, "before", before);
	return incident;
}

/* A victim's cgroup need not be a reported row, and then the nearest above has its history. */
static int note_oom_kill(struct fleet *fleet, struct logged_event event, const struct track *own)
{
	const struct track *above = own->count ? NULL : tracks_find_above(fleet->tracks, &event);
	struct sized *workload;

	if (event.row.kind == KIND_CGROUP && event.row.names[NAME_CONTAINER_ID])
		event.row.kind = KIND_CONTAINER;
	else if (event.row.kind == KIND_CGROUP && event.row.names[NAME_UNIT])
		event.row.kind = KIND_SERVICE;
	if (fleet->oom_kills++ < INCIDENTS_MAX)
		json_array_append_new(fleet->incidents,
				      describe_incident(&event, above ? above : own));
	if (event.row.kind == KIND_HOST)
		return 0;
	workload = sizing_find(&fleet->sized, &event);
	if (!workload || sizing_note(workload, &event, 0))
		return -ENOMEM;
	if (above && above->workload && above->workload != workload)
		return sizing_note(above->workload, &event, 0);
	return 0;
}

static int note_usage(struct fleet *fleet, const struct logged_event *event, struct track *track)
{
	struct stretch stretches[2];

	if (event->row.kind != KIND_HOST) {
		track->workload = sizing_find(&fleet->sized, event);
		if (!track->workload || sizing_note(track->workload, event, track->peak_bytes))
			return -ENOMEM;
	}
	track_advance(track, event, stretches);
	if (!track->workload)
		return 0;
	return sizing_add(track->workload, &stretches[0]) ?
		       -ENOMEM :
		       sizing_add(track->workload, &stretches[1]);
}

static int note_measurements(struct fleet *fleet, const struct logged_event *event)
{
	struct track *track = tracks_find(&fleet->tracks, event);
	int result;

	if (!track)
		return -ENOMEM;
	result = event->type == EVENT_OOM_KILL ? note_oom_kill(fleet, *event, track) :
						 note_usage(fleet, event, track);
	if (event->type == EVENT_CGROUP_EXIT || !track->count)
		tracks_end(&fleet->tracks, track);
	return result;
}

/* A row that said nothing up to the agent's end had not changed. */
static int note_stop(struct fleet *fleet, const struct logged_event *event)
{
	struct track *track;
	struct track *next;

	HASH_ITER(hh, fleet->tracks, track, next) {
		struct stretch tail = track_tail(track, event);

		if (!*event->run_id || !track_is_of_run(track, event->run_id))
			continue;
		if (track->workload && sizing_add_tail(track->workload, &tail))
			return -ENOMEM;
		tracks_end(&fleet->tracks, track);
	}
	return 0;
}

static int end_track(struct fleet *fleet, const struct logged_event *event)
{
	struct track *track = tracks_find(&fleet->tracks, event);

	if (!track)
		return -ENOMEM;
	tracks_end(&fleet->tracks, track);
	return 0;
}

int fleet_note(struct fleet *fleet, const struct logged_event *event)
{
	bool is_bucket = event->type == EVENT_CPU_BUCKET || event->type == EVENT_MEMORY_BUCKET;

	fleet->first_us = MIN(fleet->first_us, event->sample.time_us);
	fleet->last_us = MAX(fleet->last_us, event->sample.time_us);
	if (!json_object_get(fleet->nodes, event->node))
		json_object_set(fleet->nodes, event->node, json_null());
	if (event->type == EVENT_AGENT &&
	    strcmp(object_text_or_empty(event->object, "state"), "stopped") == 0)
		return note_stop(fleet, event);
	if (event->type == EVENT_PROCESS_EXIT && event->row.kind == KIND_PROCESS)
		return end_track(fleet, event);
	if (event->type == EVENT_AGENT || event->type == EVENT_PROCESS_EXIT)
		return 0;
	if (event->row.kind != KIND_HOST && workloads_note(&fleet->workloads, event))
		return -ENOMEM;
	return is_bucket ? 0 : note_measurements(fleet, event);
}

json_t *fleet_report(struct fleet *fleet, const struct log_counts *counts)
{
	const struct fleet_config *config = fleet->config;
	bool any = fleet->first_us <= fleet->last_us;
	json_t *report = json_pack(
		"{siss*ss*sIsIsIsIsIsIso}", "schema", 1, "from",
		any ? clock_format(fleet->first_us).text : NULL, "to",
		any ? clock_format(fleet->last_us).text : NULL, "nodes",
		(json_int_t)json_object_size(fleet->nodes), "events", (json_int_t)counts->events,
		"duplicates", (json_int_t)counts->repeats, "cut_off_lines",
		(json_int_t)counts->cut_off, "foreign_lines", (json_int_t)counts->foreign,
		"oom_kills", (json_int_t)fleet->oom_kills, "by", format_json_string(config->by));

	workloads_choose_level(&fleet->workloads);
	workloads_report(&fleet->workloads, fleet->buckets, report);
	json_object_set_new(
		report, "sizing",
		sizing_report(fleet->sized, config->min_data_us, config->html ? TIMELINES_MAX : 0));
	fields_sort_falling(fleet->incidents, "time_us");
	json_object_set(report, "incidents", fleet->incidents);
	return report;
}

int fleet_write_html(FILE *out, json_t *report)
{
	json_auto_t *shown = json_copy(report);
	json_t *row;
	size_t index;
	int result;

	json_object_del(shown, "workloads");
	result = shown ? page_write(out, fleet_script, shown) : -ENOMEM;
	json_array_foreach(json_object_get(report, "sizing"), index, row)
		json_object_del(row, "timeline");
	return result;
}
