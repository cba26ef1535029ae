// SPDX-License-Identifier: Apache-2.0
/* How many workloads of each segment reached each bucket, and which size would have held them. */
#include "format/fields.h"
#include "format/json.h"
#include "report/fleet.h"
#include "report/workloads.h"

static const struct {
	const char *name, *peak, *fits;
	double scale;
} resources[RESOURCE_COUNT] = {
	[RESOURCE_CPU] = { "cpu", "cpu_peak_cores", "cpu_fits_cores", 1000 },
	[RESOURCE_MEMORY] = { "memory", "memory_peak_bytes", "memory_fits_bytes", 1 },
};

static json_t *amount(enum resource resource, uint64_t value)
{
	return resource == RESOURCE_CPU ? json_real((double)value / resources[resource].scale) :
					  json_integer((json_int_t)value);
}

/* One for each bucket, and a last without a size for what none holds. */
static json_t *new_rows(enum resource resource, const struct buckets *buckets)
{
	json_t *rows = json_array();

	for (size_t i = 0; i < buckets->count; i++)
		json_array_append_new(rows, json_pack("{sosisi}", "bucket",
						      amount(resource, buckets->size[i]), "reached",
						      0, "fits", 0));
	json_array_append_new(rows, json_pack("{si}", "fits", 0));
	return rows;
}

static void count_in(json_t *segment, json_t *workload, const struct unit *unit,
		     enum resource resource, const struct buckets *buckets)
{
	const char *name = resources[resource].name;
	uint64_t peak = unit->peaks[resource];
	size_t reached = bucket_apply(buckets, &(uint64_t){ 0 }, peak);
	size_t fitting = 0;
	json_t *rows;

	if (!json_object_get(segment, name))
		json_object_set_new(segment, name, new_rows(resource, buckets));
	rows = json_object_get(segment, name);
	while (fitting < buckets->count && buckets->size[fitting] < peak)
		fitting++;
	while (reached--)
		field_add(json_array_get(rows, reached), "reached", 1);
	field_add(json_array_get(rows, fitting), "fits", 1);

	json_object_set_new(workload, resources[resource].peak, amount(resource, peak));
	json_object_set(workload, resources[resource].fits,
			json_object_get(json_array_get(rows, fitting), "bucket"));
	if ((double)peak / resources[resource].scale >=
	    json_number_value(json_object_get(segment, resources[resource].peak)))
		json_object_set_new(segment, resources[resource].peak, amount(resource, peak));
}

void workloads_report(const struct workloads *workloads,
		      const struct buckets buckets[RESOURCE_COUNT], json_t *report)
{
	json_auto_t *by_name = json_object();
	json_t *rows = json_array();
	json_t *segments = json_array();

	for (const struct unit *unit = workloads->units; unit; unit = unit->hh.next) {
		const char *name = unit->segment ? unit->segment : NO_SEGMENT;
		json_t *segment = json_object_get(by_name, name);
		json_t *workload;

		if (!unit->counted)
			continue;
		if (!segment) {
			segment = json_pack("{ss}", "name", name);
			json_object_set(by_name, name, segment);
			json_array_append_new(segments, segment);
		}
		workload = json_pack("{sosssssO}", "name", format_json_string(unit->name), "node",
				     unit->node, "kind",
				     kind_names[unit->kind ? unit->kind : KIND_CGROUP], "segment",
				     json_object_get(segment, "name"));
		field_add(segment, "workloads", 1);
		for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
			count_in(segment, workload, unit, resource, &buckets[resource]);
		json_array_append_new(rows, workload);
	}
	fields_sort_falling(segments, "workloads");
	fields_sort_falling(rows, resources[RESOURCE_MEMORY].peak);
	json_object_set_new(report, "segments", segments);
	json_object_set_new(report, "workloads", rows);
}
