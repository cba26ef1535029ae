/* SPDX-License-Identifier: Apache-2.0 */
/* A walk over a tree of cgroup directories, which may change under it. */
#pragma once

#include <stdint.h>

#define WALK_DEPTH_MAX 32

struct walk_entry {
	int parent_fd;
	const char *name;
	uint64_t id;
};

/*
 * Called for each directory, parents first, with what it returned for the parent. Returning NULL
 * leaves out what is below.
 */
typedef void *walk_visitor(void *context, void *parent, const struct walk_entry *entry);

/* Visits what is below @dir_fd, whose own token is @top. */
void walk_cgroups(int dir_fd, walk_visitor *visit, void *context, void *top);
