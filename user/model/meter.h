/* SPDX-License-Identifier: Apache-2.0 */
/* Turns readings of a CPU counter into a sample's interval and CPU figures. */
#pragma once

#include "model/metrics.h"

struct cpu_reading {
	uint64_t time_us; /* monotonic, taken just after the counter */
	uint64_t lag_us;  /* how much older the counter may be: a tick, plus the time to read it */
	bool known;	  /* false if there is no counter, only a time */
	uint64_t usage_us;
	/* In any one unit: only their proportion counts. */
	uint64_t user;
	uint64_t system;
};

struct cpu_meter {
	struct cpu_reading last; /* with user and system as reported */
	uint64_t carry_us;
};

/* Takes the baseline that the first period is measured from. */
void cpu_meter_start(struct cpu_meter *meter, const struct cpu_reading *baseline);

/* Ends a period. The cumulative figures never fall, and user and system sum to the usage. */
void cpu_meter_advance(struct cpu_meter *meter, const struct cpu_reading *reading,
		       struct metrics *metrics);
