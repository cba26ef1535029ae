/* SPDX-License-Identifier: Apache-2.0 */
/* A cgroup for one run. It lies beneath cgtide's own, so the caller's limits still hold. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "source/layout.h"

struct enclosure {
	uint64_t id;

	int parent_fd;
	char name[32];
	char refuge[32]; /* on v2, where cgtide has moved to leave its own cgroup empty */
};

/* Makes it, with the memory controller, and moves @pid there. It leaves nothing behind if that
 * fails. */
int enclosure_open(struct enclosure *enclosure, const struct cgroup_layout *layout, pid_t pid,
		   struct error *error);

/* Removes it. What still runs there goes to cgtide's own cgroup. */
void enclosure_close(struct enclosure *enclosure);
