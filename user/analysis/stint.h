/* SPDX-License-Identifier: Apache-2.0 */
/* What one row did under one set of limits. Both recorded events and Prometheus give these. */
#pragma once

#include "model/event.h"

enum setting_kind {
	SET_CPU_REQUEST,
	SET_CPU_LIMIT,
	SET_MEMORY_REQUEST,
	SET_MEMORY_LIMIT,
	SET_MEMORY_HIGH,
	SET_COUNT,
};

extern const enum metric setting_metrics[SET_COUNT];

/* In microcores and bytes. Zero is none. */
struct resources {
	uint64_t of[SET_COUNT];
};

struct stint {
	int64_t first_us, last_us;
	uint64_t observed_us;
	struct resources settings;

	/* Memory, in bytes. The usual figure is the one that it stayed under for MEMORY_SHARE. */
	uint64_t peak, usual;		    /* of the working set */
	uint64_t needed_peak, usual_needed; /* see sample_needed() */
	uint64_t droppable;		    /* the most slab that the kernel could drop */
	uint64_t usage_peak;		    /* as sampled, with all cache */
	uint64_t earlier_peak;		    /* the kernel's, from when nothing was recorded */
	uint64_t swap;
	uint64_t refaulted;
	uint64_t memory_wait_us;

	/* CPU, in cores. The usual figure is the one that it stayed under for CPU_SHARE. */
	double cores_peak, cores_usual, cores_median, cores_burst;
	uint64_t cpu_us;
	uint64_t limited_us;
	uint64_t throttled_periods;

	uint32_t oom_kills, limit_kills; /* all, and those by a cgroup's limit */
	uint32_t lives;			 /* whole ones, of what may be a job */
	uint32_t heap_failures; /* failed exits of a runtime whose heap has a limit of its own */
	bool exit_counts_kills;
	bool leaks;
	bool stalled_on_memory, stalled_on_limit;
	bool has_true_peak, has_burst, has_pressure; /* what the record can tell */
	bool lacks_start;			     /* and the kernel's peak too */
};

#define MEMORY_SHARE 0.95
#define CPU_SHARE 0.90

bool runtime_limits_its_heap(const char *runtime);

/* The lower of the limit and memory.high. */
uint64_t resources_ceiling(const struct resources *resources);

/* What is meant to run for ever ends only by crashing, or by being replaced. */
bool row_may_be_a_job(const struct row *row);
