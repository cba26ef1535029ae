/* SPDX-License-Identifier: Apache-2.0 */
/* For tests of memory between samples. */
#pragma once

#include "agent.h"

#define POD "kubepods/pod11111111-2222-4333-8444-555555555555"

/* No sample falls within the test: the only one is taken as the agent stops. */
#define UNSAMPLED ARGS("--period", "1h", "--samples")

/* Stops such an agent if it still runs, and returns that sample. */
json_t *closing_sample(struct agent *agent, const char *cgroup);

/* The figures of the moment when a burst is held, from the kernel's files. */
struct summit {
	int64_t working_set;
	int64_t anon_shmem;
};

struct summit summit_of(const char *cgroup);

/* Checks both peaks, within the documented bound for that many allocating @cpus. */
void assert_summit(const json_t *event, struct summit summit, int cpus);

/* The same, and that the burst is over. */
void assert_peak(const json_t *event, struct summit summit, int cpus);

/* Makes a container's cgroup in POD. */
const char *container(int number);

/* Holds the agent between two samples while @commands run. Returns the sample after them. */
json_t *between_samples(struct agent *agent, struct worker *worker, const char *cgroup,
			const char *commands);
