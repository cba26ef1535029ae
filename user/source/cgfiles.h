/* SPDX-License-Identifier: Apache-2.0 */
/* The kernel's cgroup files, in their v1 and v2 forms. */
#pragma once

#include "model/meter.h"
#include "source/layout.h"
#include "source/source.h"

/* Enough for any memory.stat, and for any other file read here. */
#define CGFILES_STAT_SIZE 8192
#define CGFILES_SMALL_SIZE 1024

/* In bytes, with descendants. */
struct memory_stat {
	uint64_t anon;
	uint64_t file; /* includes shmem */
	uint64_t shmem;
	uint64_t inactive_file;
	uint64_t anon_shmem;
};

bool cgfiles_parse_memory_stat(const char *text, bool v1, struct memory_stat *stat);

/* Reading also flushes the statistics of the whole subtree. */
bool cgfiles_read_memory_stat(const struct cgroup_layout *layout, const char *path,
			      struct memory_stat *stat);

/* The root keeps no usage, so the host's is its anonymous plus its file memory. */
void cgfiles_set_host_memory(const struct memory_stat *stat, struct metrics *metrics);

/* Whether @bytes is a limit, and not the kernel's way to say that there is none. */
bool cgfiles_is_memory_limit(uint64_t bytes);

/* Fills in the counters of @reading from v2's cpu.stat. */
bool cgfiles_parse_cpu_stat(const char *text, struct cpu_reading *reading);

/* False once the cgroup is gone, even if a new one has its path, as after a service's restart. */
bool cgfiles_has_its_path(const struct cgroup_layout *layout, const struct row *row);

/* A source's complete(). Without @bandwidth, it knows the CPU limit and throttled time already. */
void cgfiles_complete(const struct cgroup_layout *layout, const struct row *row, enum detail detail,
		      bool bandwidth, struct metrics *metrics);

/* Whether the cgroup holds a task itself. */
bool cgfiles_is_populated(const struct cgroup_layout *layout, const char *path);

/* What the kernel has kept of a row's whole life; zero where it keeps nothing. */
uint64_t cgfiles_oom_kills(const struct cgroup_layout *layout, const struct row *row);
uint64_t cgfiles_usage_peak(const struct cgroup_layout *layout, const struct row *row);
