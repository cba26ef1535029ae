/* SPDX-License-Identifier: Apache-2.0 */
/* A cgroup for one run. It lies beneath cgtide's own, so the caller's limits still hold. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "source/layout.h"

struct run_cgroup {
	uint64_t id;

	int parent_fd;
	char name[32];
	char refuge[32]; /* on v2, where cgtide has moved to leave its own cgroup empty */
};

/*
 * Makes it, with the memory controller, and moves @pid there. It leaves nothing behind if that
 * fails.
 */
int run_cgroup_open(struct run_cgroup *cgroup, const struct cgroup_layout *layout, pid_t pid,
		    struct error *error);

/* Removes it. What still runs there goes to cgtide's own cgroup. */
void run_cgroup_close(struct run_cgroup *cgroup);
