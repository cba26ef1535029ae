/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Cgroups for tests, and the kernel's own figures for them. They lie under one cgroup with a memory
 * limit, beneath the test's own. On v1 each has a twin of the same path for the CPU controllers.
 */
#pragma once

#include "harness.h"

#define TEST_ROOT_LIMIT (4096 * MIB)

void cgroups_init(void);
void cgroups_finish(void);

/* Removes the test's cgroups. False if some are left. */
bool cgroups_sweep(void);

bool cgroups_are_v1(void);

/* The cgroup that all others are in, made on first use. Skips the test if that cannot be. */
const char *cgroup_root(void);

/* Makes @name, and any parents that it lacks, below the root. Returns its path. */
const char *cgroup_make(const char *name);

/* One level below @parent, and quicker: on v2 it gets only the controllers that are enabled. */
const char *cgroup_make_child(const char *parent, const char *name);

/* Only in the hierarchy of rows, which is quicker on v1. */
void cgroup_make_bare(const char *path);
void cgroup_remove_bare(const char *path);

void cgroup_remove(const char *path);
void cgroup_move(const char *path, pid_t pid);

/* The path of a file of the memory controller, or of the core. */
const char *cgroup_file(const char *path, const char *name);

void cgroup_limit_memory(const char *path, int64_t bytes);
void cgroup_limit_cpu(const char *path, int64_t quota_us, int64_t period_us);

/* Gives it the weight that Kubernetes does for such a request. */
void cgroup_request_cpu(const char *path, int64_t millicores);

/* Has the kernel take what page cache it can. */
void cgroup_reclaim(const char *path);

/* Whether this test has done that, or has limited the memory of a cgroup below its root. */
bool cgroups_have_memory_limits(void);

/*
 * Brings memory.stat up to date, which a mere read may not, and the agent's neither. Call it before
 * a sample whose figure is from that file. kernel_stat() does so too.
 */
void flush_statistics(void);

int64_t kernel_cgroup_id(const char *path);
int64_t kernel_cpu_us(const char *path);
int64_t kernel_throttled_us(const char *path);
int64_t kernel_usage(const char *path);
int64_t kernel_stat(const char *path, const char *key);
int64_t kernel_working_set(const char *path);
int64_t kernel_anon_shmem(const char *path);
int64_t kernel_memory(const char *path);
/* All that the cgroups below the root are charged, and its own pages, less inactive cache. */
int64_t kernel_host_working_set(void);
int64_t kernel_oom_kills(const char *path);

/* Negative where there is no cpu.pressure for it. */
int64_t kernel_wait_us(const char *path);
