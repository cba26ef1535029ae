// SPDX-License-Identifier: Apache-2.0
#include "model/event.h"

const char *const event_type_names[EVENT_TYPE_COUNT] = {
	[EVENT_AGENT] = "agent",
	[EVENT_SAMPLE] = "sample",
	[EVENT_USAGE] = "usage",
	[EVENT_CPU_BUCKET] = "cpu_bucket",
	[EVENT_MEMORY_BUCKET] = "memory_bucket",
	[EVENT_OOM_KILL] = "oom_kill",
	[EVENT_CGROUP_EXIT] = "cgroup_exit",
	[EVENT_PROCESS_EXIT] = "process_exit",
};

const char *const loss_fields[LOSS_COUNT] = {
	[LOSS_EVENTS] = "lost_events",	       [LOSS_CGROUPS] = "lost_cgroups",
	[LOSS_OOM_KILLS] = "lost_oom_kills",   [LOSS_PROCESS_EXITS] = "lost_process_exits",
	[LOSS_PROGRAMS] = "lost_programs",     [LOSS_RUNS] = "missed_runs",
	[LOSS_DELIVERIES] = "lost_deliveries", [LOSS_CAPPED] = "capped_deliveries",
	[LOSS_STORE_ERRORS] = "store_errors",
};

enum priority event_priority(enum event_type type)
{
	static const enum priority priorities[EVENT_TYPE_COUNT] = {
		[EVENT_SAMPLE] = PRIORITY_SAMPLE,	 [EVENT_USAGE] = PRIORITY_ROUTINE,
		[EVENT_PROCESS_EXIT] = PRIORITY_ROUTINE, [EVENT_CPU_BUCKET] = PRIORITY_RARE,
		[EVENT_MEMORY_BUCKET] = PRIORITY_RARE,	 [EVENT_CGROUP_EXIT] = PRIORITY_RARE,
		[EVENT_AGENT] = PRIORITY_RARE,		 [EVENT_OOM_KILL] = PRIORITY_URGENT,
	};

	return priorities[type];
}

uint64_t priority_share(enum priority priority, uint64_t buffer_bytes)
{
	/* Five eighths for samples, up to all of it for OOM kills. */
	return buffer_bytes / 8 * (8 - PRIORITY_URGENT + priority);
}
