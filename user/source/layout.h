/* SPDX-License-Identifier: Apache-2.0 */
/* Where this host keeps its cgroups. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define CGROUP_ROOT_DEFAULT "/sys/fs/cgroup"

struct hierarchy {
	int fd;	    /* of the mount; negative if there is none */
	char *top;  /* the cgroup that is mounted */
	char *path; /* of the mount */
	bool v1;
	bool above_namespace; /* @top is above the root of our cgroup namespace */
};

struct cgroup_layout {
	struct hierarchy rows; /* has the memory controller */
	/* These are v2 unless v1 has the controller, in which case they are joined by path. */
	struct hierarchy cpu;
	struct hierarchy cpuacct;
	struct hierarchy unified;
	struct hierarchy hugetlb;
	char *namespace_root; /* the path of that root; see procfs_find_namespace() */
	bool top_is_host;     /* false in a container that has only its own cgroups mounted */
};

/* Finds the mounts at or below @directory in the file @mountinfo. Close @layout in any case. */
int layout_open(struct cgroup_layout *layout, const char *mountinfo, const char *directory,
		struct error *error);

void layout_close(struct cgroup_layout *layout);

/* "v1", "v2" or "hybrid". */
const char *layout_name(const struct cgroup_layout *layout);

/* Opens @file of the cgroup at @path. A descriptor, or a negative errno. */
int hierarchy_open(const struct hierarchy *hierarchy, const char *path, const char *file);

/* The unsigned number in that file. False if it cannot be read, or says "max". */
bool hierarchy_number(const struct hierarchy *hierarchy, const char *path, const char *file,
		      uint64_t *value);

/* Reads the start of that file as a string. Zero or a negative errno. */
int hierarchy_read(const struct hierarchy *hierarchy, const char *path, const char *file,
		   char *buffer, size_t size);
