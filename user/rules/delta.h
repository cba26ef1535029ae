/* SPDX-License-Identifier: Apache-2.0 */
/* The delta rule: report a row when it has changed enough since it was last reported. */
#pragma once

#include "model/rule_state.h"
#include "model/sample.h"

struct delta_rule {
	double cpu_cores;
	double memory_fraction;
	uint64_t memory_min_bytes;
	uint64_t heartbeat_us;
};

/*
 * Returns the reasons that hold, one bit each. If there are any, @report is @sample with the peaks
 * of all the time since the previous report.
 */
unsigned int delta_apply(const struct delta_rule *rule, struct delta_state *state,
			 const struct sample *sample, struct sample *report);
