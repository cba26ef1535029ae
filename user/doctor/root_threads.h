/* SPDX-License-Identifier: Apache-2.0 */
/* The CPU time of the threads in v2's root cgroup, for which the kernel keeps no exact sum. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

#include "source/layout.h"

/* All zero is empty. */
struct root_threads {
	struct thread_time {
		pid_t tid;
		uint64_t runtime_ns;
	} * threads; /* by rising tid */
	size_t count;
};

/* Replaces @snapshot with the threads that /proc shows now. */
void root_threads_read(struct root_threads *snapshot, const struct cgroup_layout *layout);

/* The time used between two snapshots by the threads that are in both. */
uint64_t root_threads_growth_us(const struct root_threads *earlier,
				const struct root_threads *later);

void root_threads_release(struct root_threads *snapshot);
