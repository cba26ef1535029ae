// SPDX-License-Identifier: Apache-2.0
#include "analysis/sizing.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/histogram.h"
#include "analysis/trend.h"
#include "base/object.h"
#include "base/text.h"
#include "format/ci_metrics.h"
#include "format/fields.h"
#include "format/json.h"

#define CPU_SHARE 0.90
#define MEMORY_SHARE 0.95
#define HEADROOM 1.2
/* Past a limit, nobody knows how much more it wanted. */
#define HEADROOM_WHEN_CUT_OFF 1.5
#define AT_LIMIT 0.95
/* So many whole lives say enough of a job, however short they are. */
#define LIVES_ENOUGH 10

struct sized {
	enum kind kind;
	bool has_containers; /* a pod, whose containers are advised on in its place */
	struct histogram usage[RESOURCE_COUNT];
	double cpu_peak_cores;
	uint64_t peak_bytes;
	uint64_t cut_off_bytes; /* the highest limit that a peak ran into */
	bool cpu_cut_off;
	bool has_true_peak;
	uint64_t observed_us;
	uint64_t lives;
	uint64_t oom_kills;
	struct metrics latest;
	int64_t first_us, latest_us;
	uint64_t longest_tail_us; /* of silence, from a last event to the agent's end */
	struct trend trend;
	UT_hash_handle hh;
	char name[];
};

static struct sized *find_or_add(struct sized **all, const char *name, enum kind kind)
{
	struct sized *sized;

	HASH_FIND_STR(*all, name, sized);
	if (sized)
		return sized;
	sized = calloc(1, sizeof(*sized) + strlen(name) + 1);
	if (!sized)
		return NULL;
	text_copy(sized->name, strlen(name) + 1, name);
	sized->kind = kind;
	sized->first_us = INT64_MAX;
	HASH_ADD_STR(*all, name, sized);
	if (HASH_ADDED(sized))
		return sized;
	free(sized);
	return NULL;
}

/* The title of the row, with its workload in place of its pod. */
static struct row_title workload_title(const struct row *row, enum kind kind)
{
	struct row general = *row;

	general.kind = kind;
	general.pid = 0;
	if (row->names[NAME_WORKLOAD])
		general.names[NAME_POD] = row->names[NAME_WORKLOAD];
	return row_title(&general);
}

static void note_peaks(struct sized *sized, const struct logged_event *event)
{
	const struct metrics *metrics = &event->sample.metrics;
	uint64_t limit = metrics_get(metrics, METRIC_MEMORY_LIMIT);
	double cpu_limit = (double)metrics_get(metrics, METRIC_CPU_LIMIT) / MICROCORES_PER_CORE;
	uint64_t peak = sample_peak(&event->sample);
	double cores = (double)sample_peak_millicores(&event->sample) / 1000;
	bool killed_by_limit =
		strcmp(object_text_or_empty(event->object, "constraint"), "cgroup") == 0;

	sized->peak_bytes = MAX(sized->peak_bytes, peak);
	sized->cpu_peak_cores = fmax(sized->cpu_peak_cores, cores);
	sized->has_true_peak |= metrics_has(metrics, METRIC_WORKING_SET_PEAK);
	if (killed_by_limit || (limit && (double)peak >= (double)limit * AT_LIMIT))
		sized->cut_off_bytes = MAX(sized->cut_off_bytes, MAX(peak, 1));
	sized->first_us =
		MIN(sized->first_us,
		    event->sample.time_us -
			    (int64_t)MIN(metrics_get(metrics, METRIC_INTERVAL), INT32_MAX));
	sized->cpu_cut_off |= cpu_limit > 0 && cores >= cpu_limit * AT_LIMIT;
	sized->oom_kills += event->type == EVENT_OOM_KILL;
}

/* What is meant to run for ever ends only by crashing, or by being replaced. */
static bool may_be_a_job(const struct row *row)
{
	static const char *const lasting[] = { "DaemonSet", "Deployment",  "ReplicaSet",
					       "Rollout",   "StatefulSet", "StaticPod" };

	return !row->names[NAME_WORKLOAD_KIND] ||
	       text_index(lasting, ARRAY_SIZE(lasting), row->names[NAME_WORKLOAD_KIND]) < 0;
}

static void note_settings(struct sized *sized, const struct logged_event *event)
{
	const struct sample *sample = &event->sample;

	sized->lives += event->type == EVENT_CGROUP_EXIT &&
			metrics_has(&sample->metrics, METRIC_DURATION) && may_be_a_job(&event->row);
	if (sample->time_us < sized->latest_us ||
	    !metrics_has(&sample->metrics, METRIC_WORKING_SET))
		return;
	/* A removed cgroup has no files, and so lacks some of its limits. */
	if (!sample->final && event->type != EVENT_CGROUP_EXIT)
		sized->latest = (struct metrics){};
	metrics_merge(&sized->latest, &sample->metrics);
	sized->latest_us = sample->time_us;
}

int sizing_note(struct sized *sized, const struct logged_event *event, uint64_t known_peak_bytes)
{
	note_peaks(sized, event);
	if (event->type != EVENT_OOM_KILL)
		note_settings(sized, event);
	/* An exit has the peak of a whole life, which is news only if it came at the end. */
	if (!metrics_has(&event->sample.metrics, METRIC_WORKING_SET) ||
	    (event->type == EVENT_CGROUP_EXIT && sample_peak(&event->sample) <= known_peak_bytes))
		return 0;
	return trend_add(&sized->trend, &event->sample, event->type == EVENT_OOM_KILL);
}

struct sized *sizing_find(struct sized **all, const struct logged_event *event)
{
	const struct row *row = &event->row;
	struct sized *pod;

	if (row->kind == KIND_CONTAINER && (row->names[NAME_POD] || row->names[NAME_POD_UID]) &&
	    event->type != EVENT_OOM_KILL) {
		pod = find_or_add(all, workload_title(row, KIND_POD).text, KIND_POD);
		if (!pod)
			return NULL;
		pod->has_containers = true;
	}
	return find_or_add(all, workload_title(row, row->kind).text, row->kind);
}

int sizing_add_tail(struct sized *sized, const struct stretch *stretch)
{
	sized->longest_tail_us = MAX(sized->longest_tail_us, stretch->length_us);
	return sizing_add(sized, stretch);
}

int sizing_add(struct sized *sized, const struct stretch *stretch)
{
	double length = (double)stretch->length_us;

	sized->observed_us += stretch->length_us;
	if (histogram_add(&sized->usage[RESOURCE_CPU], stretch->cores, length))
		return -ENOMEM;
	return histogram_add(&sized->usage[RESOURCE_MEMORY], (double)stretch->working_set_bytes,
			     length);
}

static json_t *cores_up(double cores)
{
	return json_real(fmax(ceil(cores * 100 - 1e-6), 1) / 100);
}

static json_t *mebibytes_up(double bytes)
{
	return json_integer(llround(fmax(ceil(bytes / MEBIBYTE - 1e-6), 1) * MEBIBYTE));
}

static json_t *describe_present(const struct metrics *latest)
{
	static const enum metric settings[] = { METRIC_CPU_REQUEST, METRIC_CPU_LIMIT,
						METRIC_MEMORY_REQUEST, METRIC_MEMORY_LIMIT };
	json_t *present = json_object();

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		const struct metric_info *info = &metric_table[settings[i]];
		uint64_t value = metrics_get(latest, settings[i]);

		if (metrics_has(latest, settings[i]))
			json_object_set_new(present, info->field,
					    info->unit == UNIT_BYTES ?
						    json_integer((json_int_t)value) :
						    json_real((double)value / MICROCORES_PER_CORE));
	}
	return present;
}

static json_t *describe_advice(const struct sized *sized)
{
	double cpu = histogram_quantile(&sized->usage[RESOURCE_CPU], CPU_SHARE);
	double memory = histogram_quantile(&sized->usage[RESOURCE_MEMORY], MEMORY_SHARE);

	return json_pack("{sosososo}", "cpu_request_cores", cores_up(cpu), "cpu_limit_cores",
			 cores_up(fmax(sized->cpu_peak_cores, cpu) *
				  (sized->cpu_cut_off ? HEADROOM_WHEN_CUT_OFF : HEADROOM)),
			 "memory_request_bytes", mebibytes_up(memory), "memory_limit_bytes",
			 mebibytes_up(fmax((double)sized->peak_bytes * HEADROOM,
					   (double)sized->cut_off_bytes * HEADROOM_WHEN_CUT_OFF)));
}

static json_t *describe(const struct sized *sized, uint64_t min_data_us)
{
	/* Many replicas for a moment are not enough. */
	uint64_t span_us = subtract_or_zero(sized->latest_us + sized->longest_tail_us,
					    MAX(sized->first_us, 0));
	bool is_enough = sized->observed_us && (MIN(sized->observed_us, span_us) >= min_data_us ||
						sized->lives >= LIVES_ENOUGH);
	const struct {
		bool holds;
		const char *name;
	} flags[] = {
		{ !is_enough, "too_little_data" },
		{ sized->cut_off_bytes, "peak_cut_off" },
		{ sized->cpu_cut_off, "cpu_at_limit" },
		{ !sized->has_true_peak, "sampled_peak" },
	};
	json_t *row = json_pack("{sosssIsIsIsfsIsoso*s[]}", "name", format_json_string(sized->name),
				"kind", kind_names[sized->kind ? sized->kind : KIND_CGROUP],
				"observed_us", (json_int_t)sized->observed_us, "lives",
				(json_int_t)sized->lives, "oom_kills", (json_int_t)sized->oom_kills,
				"cpu_peak_cores", round(sized->cpu_peak_cores * 1000) / 1000,
				"memory_peak_bytes", (json_int_t)sized->peak_bytes, "present",
				describe_present(&sized->latest), "suggested",
				is_enough ? describe_advice(sized) : NULL, "flags");

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		if (flags[i].holds)
			json_array_append_new(json_object_get(row, "flags"),
					      json_string(flags[i].name));
	}
	return row;
}

json_t *sizing_report(struct sized *all, uint64_t min_data_us, size_t timelines)
{
	json_t *rows = json_array();
	const struct sized *sized;
	json_t *row;
	size_t index;

	for (sized = all; sized; sized = sized->hh.next) {
		/* A kill names its own cgroup even if that is no reported row. */
		if (!sized->has_containers && sized->observed_us)
			json_array_append_new(rows, describe(sized, min_data_us));
	}
	fields_sort_falling(rows, "memory_peak_bytes");
	json_array_foreach(rows, index, row) {
		HASH_FIND_STR(all, object_text_or_empty(row, "name"), sized);
		if (sized && timelines && (index < timelines || sized->oom_kills))
			json_object_set_new(row, "timeline", trend_report(&sized->trend));
	}
	return rows;
}

void sizing_release(struct sized **all)
{
	struct sized *sized = *all;

	HASH_CLEAR(hh, *all);
	for (struct sized *next; sized; sized = next) {
		next = sized->hh.next;
		histogram_release(&sized->usage[RESOURCE_CPU]);
		histogram_release(&sized->usage[RESOURCE_MEMORY]);
		trend_release(&sized->trend);
		free(sized);
	}
}
