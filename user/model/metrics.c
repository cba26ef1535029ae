// SPDX-License-Identifier: Apache-2.0
#include "model/metrics.h"

const struct metric_info metric_table[METRIC_COUNT] = {
	[METRIC_INTERVAL] = { "interval_us", NULL, UNIT_US },
	[METRIC_CPU_DELTA] = { "cpu_delta_us", NULL, UNIT_US },
	[METRIC_CPU_USAGE] = { "cpu_usage_us", "cpu_time", UNIT_US },
	[METRIC_CPU_USER] = { "cpu_user_us", NULL, UNIT_US },
	[METRIC_CPU_SYSTEM] = { "cpu_system_us", NULL, UNIT_US },
	[METRIC_CPU_THROTTLED] = { "cpu_throttled_us", "throttled", UNIT_US },
	[METRIC_CPU_WAIT] = { "cpu_wait_us", NULL, UNIT_US },
	[METRIC_CPU_LIMIT] = { "cpu_limit_cores", "cpu_limit", UNIT_MICROCORES },
	[METRIC_MEMORY_LIMIT] = { "memory_limit_bytes", "memory_limit", UNIT_BYTES },
	[METRIC_MEMORY_USAGE] = { "memory_usage_bytes", NULL, UNIT_BYTES },
	[METRIC_WORKING_SET] = { "memory_working_set_bytes", "working_set", UNIT_BYTES },
	[METRIC_ANON_SHMEM] = { "memory_anon_shmem_bytes", NULL, UNIT_BYTES },
	[METRIC_WORKING_SET_PEAK] = { "memory_working_set_peak_bytes", "peak", UNIT_BYTES },
	[METRIC_ANON_SHMEM_PEAK] = { "memory_anon_shmem_peak_bytes", NULL, UNIT_BYTES },
	[METRIC_ANON] = { "memory_anon_bytes", "anon", UNIT_BYTES },
	[METRIC_SHMEM] = { "memory_shmem_bytes", "shmem", UNIT_BYTES },
	[METRIC_FILE] = { "memory_file_bytes", "file", UNIT_BYTES },
	[METRIC_KERNEL] = { "memory_kernel_bytes", "kernel", UNIT_BYTES },
	[METRIC_USAGE_PEAK] = { "memory_usage_peak_bytes", NULL, UNIT_BYTES },
	[METRIC_RSS_PEAK] = { "rss_peak_bytes", "rss_peak", UNIT_BYTES },
	[METRIC_DURATION] = { "duration_us", "lived", UNIT_US },
	[METRIC_OOM_KILLS] = { "oom_kills", "oom_kills", UNIT_COUNT },
};

void metrics_merge(struct metrics *metrics, const struct metrics *more)
{
	for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
		if (metrics_has(more, metric))
			metrics_set(metrics, metric, metrics_get(more, metric));
	}
}

void metrics_tighten(struct metrics *metrics, enum metric limit, uint64_t value)
{
	if (!metrics_has(metrics, limit) || value < metrics_get(metrics, limit))
		metrics_set(metrics, limit, value);
}

void metrics_set_memory(struct metrics *metrics, uint64_t usage, uint64_t inactive_file,
			uint64_t anon_shmem)
{
	metrics_set(metrics, METRIC_MEMORY_USAGE, usage);
	metrics_set(metrics, METRIC_WORKING_SET, subtract_or_zero(usage, inactive_file));
	metrics_set(metrics, METRIC_ANON_SHMEM, anon_shmem);
}
