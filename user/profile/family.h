/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The processes that descend from this one, found in /proc with no privileges. cgtide must be a
 * subreaper, so that an orphan stays in the family.
 */
#pragma once

#include "base/hash.h"
#include "profile/roster.h"
#include "source/procfs.h"

/* A process's memory at one moment. All zero once it has begun to exit. */
struct footprint {
	uint64_t size; /* of its address space */
	uint64_t anon;
	uint64_t shmem;
	uint64_t file;
	uint64_t rss_peak;
	uint64_t share; /* of the family's anonymous and shared memory; see profile/shares.h */
};

struct relative {
	pid_t pid;
	struct process_stat stat;
	struct footprint now, before;
	uint64_t rss_peak_bytes; /* over all its programs */

	bool is_stranger;
	unsigned int seen_in; /* a scan's number */
	UT_hash_handle hh;
	struct relative *prev, *next;
};

/* Zero it first. */
struct family {
	struct relative *members;
	struct roster departed;
	pid_t foreign_group; /* processes of this group, and their descendants, are left out */

	struct relative *known; /* every process, by pid */
	unsigned int scan;
};

/* Finds the members, and reads the state and memory of each. */
void family_scan(struct family *family);

void family_release(struct family *family);

/* Leaves the present members out from now on. */
void family_disown(struct family *family);

/* NULL unless @pid is a member. */
struct relative *family_find(struct family *family, pid_t pid);

/* Of the members that have not ended. */
size_t family_count(const struct family *family);

void family_signal(const struct family *family, int signal);

/* The time of the present members, with that of the children that they have reaped. */
void family_add_cpu(const struct family *family, uint64_t *user_us, uint64_t *system_us);

void family_list(const struct family *family, struct roster *roster);

bool footprint_read(pid_t pid, struct footprint *footprint);
