/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The processes that descend from this one, found in /proc with no privileges. cgtide must be a
 * subreaper, so that an orphan stays in the tree.
 */
#pragma once

#include "base/hash.h"
#include "run/measure/top_processes.h"
#include "source/procfs.h"

/* A process's memory at one moment. All zero once it has begun to exit. */
struct footprint {
	uint64_t size; /* of its address space */
	uint64_t anon;
	uint64_t shmem;
	uint64_t file;
	uint64_t rss_peak;
	uint64_t share; /* of the tree's anonymous and shared memory; see
			   run/measure/shared_memory.h */
};

struct relative {
	pid_t pid;
	struct process_stat stat;
	struct footprint now, before;
	uint64_t rss_peak_bytes; /* over all its programs */
	uint64_t launcher_bytes; /* see run/measure/launchers.h */

	bool is_stranger;
	unsigned int seen_in; /* a scan's number */
	UT_hash_handle hh;
	struct relative *prev, *next;
};

/* Zero it first. */
struct process_tree {
	struct relative *members;
	struct top_processes departed;
	pid_t foreign_group; /* processes of this group, and their descendants, are left out */

	struct relative *known; /* every process, by pid */
	unsigned int scan;
};

/* Finds the members, and reads the state and memory of each. */
void process_tree_scan(struct process_tree *tree);

void process_tree_release(struct process_tree *tree);

/* Leaves the present members out from now on. */
void process_tree_disown(struct process_tree *tree);

/* NULL unless @pid is a member. */
struct relative *process_tree_find(struct process_tree *tree, pid_t pid);

/* Of the members that have not ended. */
size_t process_tree_count(const struct process_tree *tree);

void process_tree_signal(const struct process_tree *tree, int signal);

/* The time of the present members, with that of the children that they have reaped. */
void process_tree_add_cpu(const struct process_tree *tree, uint64_t *user_us, uint64_t *system_us);

void process_tree_list(const struct process_tree *tree, struct top_processes *top);

bool footprint_read(pid_t pid, struct footprint *footprint);
