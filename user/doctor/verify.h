/* SPDX-License-Identifier: Apache-2.0 */
/* Runs the BPF source against the cgroup files, on whatever the host is doing. */
#pragma once

#include "source/layout.h"
#include "source/source.h"

struct agreement {
	unsigned int compared;
	unsigned int differing;
	uint64_t worst; /* the largest gap: among those that differ, if any do */
	char worst_path[256];
};

struct verify {
	struct agreement cpu; /* time used during the check, in microseconds */
	struct agreement host_cpu;
	struct agreement memory; /* working set, in bytes */
	uint64_t lost_cgroups;
	bool plain_loads;
};

/* Takes about a second. Fails, with the cause and the fix, if BPF cannot be used. */
int verify_run(const struct cgroup_layout *layout, uint32_t max_cgroups, struct verify *result,
	       struct error *error);
