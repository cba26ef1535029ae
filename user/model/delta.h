/* SPDX-License-Identifier: Apache-2.0 */
/* The delta rule: report a row when it has changed enough since it was last reported. */
#pragma once

#include "model/sample.h"

/* In the order that events list them. */
enum reason {
	REASON_FIRST,
	REASON_HEARTBEAT,
	REASON_MEMORY,
	REASON_CPU,
	REASON_SPIKE,
	REASON_NEAR_LIMIT,
	REASON_COUNT,
};

extern const char *const reason_names[REASON_COUNT];

struct delta_rule {
	double cpu_cores;
	double memory_fraction;
	uint64_t memory_min_bytes;
	uint64_t heartbeat_us;
};

/* The highest value since the last report. */
struct span_peak {
	bool watched; /* some sample of the span had a peak */
	uint64_t bytes;
};

/* All zero before a row's first sample. */
struct delta_state {
	bool reported;
	bool near_limit; /* reported, and not yet armed again */
	uint64_t age_us; /* the sum of the intervals */
	uint64_t reported_at_us;
	double cores;
	uint64_t peak_millicores; /* of any period since the last report */
	uint64_t working_set;
	uint64_t spike; /* the remembered peak, or zero */
	struct span_peak working_set_peak;
	struct span_peak anon_shmem_peak;
};

/*
 * Returns the reasons that hold, one bit each. If there are any, @report is @sample with the peaks
 * of all the time since the previous report.
 */
unsigned int delta_apply(const struct delta_rule *rule, struct delta_state *state,
			 const struct sample *sample, struct sample *report);
