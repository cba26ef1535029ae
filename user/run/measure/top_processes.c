// SPDX-License-Identifier: Apache-2.0
#include "run/measure/top_processes.h"

#include "format/fields.h"
#include "format/json.h"

void top_processes_add(struct top_processes *top, const struct top_processes_entry *entry)
{
	size_t place = MIN(top->count, TOP_PROCESSES_MAX);

	top->count++;
	for (; place && top->largest[place - 1].rss_peak_bytes < entry->rss_peak_bytes; place--) {
		if (place < TOP_PROCESSES_MAX)
			top->largest[place] = top->largest[place - 1];
	}
	if (place < TOP_PROCESSES_MAX)
		top->largest[place] = *entry;
}

void top_processes_report(const struct top_processes *top, json_t *report)
{
	json_t *processes = json_array();

	for (size_t i = 0; i < MIN(top->count, TOP_PROCESSES_MAX); i++) {
		const struct top_processes_entry *entry = &top->largest[i];

		json_array_append_new(processes,
				      json_pack("{sisosIsI}", "pid", entry->pid, "comm",
						format_json_string(entry->comm), "rss_peak_bytes",
						(json_int_t)entry->rss_peak_bytes, "cpu_usage_us",
						(json_int_t)entry->cpu_us));
	}
	field_set(report, "process_count", (json_int_t)top->count);
	json_object_set_new(report, "processes", processes);
}
