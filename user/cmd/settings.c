// SPDX-License-Identifier: Apache-2.0
#include "cmd/settings.h"

#include "cmd/values.h"
#include "source/layout.h"

#define FIELD(member) offsetof(struct settings, member)

#define WATCH COMMAND_WATCH
#define PIPELINE (COMMAND_WATCH | COMMAND_REPLAY)
#define ON_A_HOST (COMMAND_WATCH | COMMAND_DOCTOR)

/* clang-format off */
const struct setting setting_table[] = {
	{ "period", "TIME", "5s", "time between samples, from 50ms",
	  &value_period, FIELD(period_us), WATCH },
	{ "duration", "TIME", "forever", "stop after this long",
	  &value_lifetime, FIELD(duration_us), WATCH },

	{ "cgroup", "GLOB", NULL, "report cgroups whose path matches; * also matches /",
	  &value_path_globs, FIELD(engine.filter.cgroups), PIPELINE },
	{ "kind", "KIND", NULL, "report rows of this kind: host, pod, container, service, cgroup",
	  &value_kinds, FIELD(engine.filter.kinds), PIPELINE },
	{ "namespace", "GLOB", NULL, "report rows in this Kubernetes namespace",
	  &value_globs, FIELD(engine.filter.namespaces), PIPELINE },
	{ "pod", "GLOB", NULL, "report rows of the pod with this name or uid",
	  &value_globs, FIELD(engine.filter.pods), PIPELINE },
	{ "exclude", "GLOB", NULL, "never report cgroups whose path matches",
	  &value_path_globs, FIELD(engine.filter.excludes), PIPELINE },
	{ "pid", "PID", NULL, "watch this process, not cgroups, until it ends",
	  &value_pids, FIELD(targets.pids), WATCH },
	{ "comm", "GLOB", NULL, "watch processes of this name, not cgroups",
	  &value_globs, FIELD(targets.comms), WATCH },

	{ "samples", NULL, NULL, "also emit a sample event for each row and period",
	  &value_flag, FIELD(engine.samples), WATCH },
	{ "processes", NULL, NULL, "also emit process_exit events",
	  &value_flag, FIELD(process_exits), WATCH },
	{ "ignore-command", "GLOB", NULL, "leave these processes out of command and runtime",
	  &value_globs, FIELD(engine.ignored_commands), WATCH },

	{ "cpu-delta", "CORES", "0.1", "report a change in CPU use above this",
	  &value_cores, FIELD(engine.delta.cpu_cores), PIPELINE },
	{ "memory-delta", "FRACTION", "0.1", "report a change in working set above this",
	  &value_fraction, FIELD(engine.delta.memory_fraction), PIPELINE },
	{ "memory-delta-min", "SIZE", "0", "memory changes up to this size never count",
	  &value_size, FIELD(engine.delta.memory_min_bytes), PIPELINE },
	{ "heartbeat", "TIME", "10m", "report an unchanged row this often",
	  &value_duration, FIELD(engine.delta.heartbeat_us), PIPELINE },
	{ "cpu-buckets", "LIST", "1,2,3,4,5,6", "cores, ascending, or none",
	  &value_cpu_buckets, FIELD(engine.buckets[RESOURCE_CPU]), PIPELINE },
	{ "memory-buckets", "LIST", "1Gi,2Gi,4Gi,8Gi,16Gi", "sizes, ascending, or none",
	  &value_memory_buckets, FIELD(engine.buckets[RESOURCE_MEMORY]), PIPELINE },

	{ "summary", NULL, NULL, "print events a day by type, not the events",
	  &value_flag, FIELD(summary), COMMAND_REPLAY },
	{ "output", "FILE", "-", "append events here; - is stdout, none is nowhere",
	  &value_text, FIELD(output.path), PIPELINE },
	{ "format", "FORMAT", "json", "json or text",
	  &value_format, FIELD(output.format), PIPELINE },
	{ "output-buffer", "SIZE", "16Mi", "hold this much for a slow reader, then drop",
	  &value_buffer_size, FIELD(output.buffer_bytes), WATCH },
	{ "label", "KEY=VALUE", NULL, "add a label to every event",
	  &value_labels, FIELD(labels), PIPELINE },
	{ "node", "NAME", NULL, "this node's name in events, in place of the host name",
	  &value_text, FIELD(node), WATCH },

	{ "source", "SOURCE", "auto", "bpf, cgroupfs, or auto to fall back to cgroupfs",
	  &value_source, FIELD(source), WATCH },
	{ "max-cgroups", "COUNT", "20000", "size of the table of cgroups",
	  &value_capacity, FIELD(max_cgroups), ON_A_HOST },
	{ "cgroup-root", "DIR", CGROUP_ROOT_DEFAULT, "where cgroups are mounted",
	  &value_text, FIELD(cgroup_root), ON_A_HOST },
	{ "pod-logs", "DIR", "/var/log/pods", "kubelet's log directory, for pods' names",
	  &value_text, FIELD(engine.pod_logs), WATCH },
	{ "config", "FILE", NULL, "read options from this file",
	  &value_text, FIELD(config_path), PIPELINE | COMMAND_DOCTOR },
	{},
};
/* clang-format on */

_Static_assert(ARRAY_SIZE(setting_table) <= SETTINGS_MAX, "one bit is kept for each setting");

void settings_release(struct settings *settings)
{
	for (const struct setting *setting = setting_table; setting->name; setting++) {
		if (setting->type->clear)
			setting->type->clear(setting_field(setting, settings));
	}
	strlist_clear(&settings->operands);
}
