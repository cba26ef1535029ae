// SPDX-License-Identifier: Apache-2.0
#include "profile/roster.h"

#include "format/fields.h"
#include "format/json.h"

void roster_add(struct roster *roster, const struct roster_entry *entry)
{
	size_t place = MIN(roster->count, ROSTER_MAX);

	roster->count++;
	for (; place && roster->largest[place - 1].rss_peak_bytes < entry->rss_peak_bytes;
	     place--) {
		if (place < ROSTER_MAX)
			roster->largest[place] = roster->largest[place - 1];
	}
	if (place < ROSTER_MAX)
		roster->largest[place] = *entry;
}

void roster_report(const struct roster *roster, json_t *report)
{
	json_t *processes = json_array();

	for (size_t i = 0; i < MIN(roster->count, ROSTER_MAX); i++) {
		const struct roster_entry *entry = &roster->largest[i];

		json_array_append_new(processes,
				      json_pack("{sisosIsI}", "pid", entry->pid, "comm",
						format_json_string(entry->comm), "rss_peak_bytes",
						(json_int_t)entry->rss_peak_bytes, "cpu_usage_us",
						(json_int_t)entry->cpu_us));
	}
	field_set(report, "process_count", (json_int_t)roster->count);
	json_object_set_new(report, "processes", processes);
}
