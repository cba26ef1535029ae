/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The contract between bpf/cohorts.bpf.c and user space. Memory is counted in pages. */
#pragma once

#ifdef __bpf__
#include "types.h"
#else
#include <linux/types.h>
#endif

#define COHORT_COUNT 32768
#define COHORT_CHUNK 2048 /* page frames in one element of the table of births */

/* A cgroup that allocates this much after an exit has gone on working, so that was not its end. */
#define COHORT_WORK_BYTES (2 * 1024 * 1024)

struct cohort {
	__u64 born;
	__u64 freed;
	__u64 freed_by_exit; /* of those, by the exit numbered @exit */
	__u64 exit;
};

struct cohort_state {
	__u32 current;	     /* from 1; user space advances it */
	__u32 exit_expected; /* a runtime is shutting down */
	__u64 exit;	     /* numbers the exits; those with no work between them are one */
	__u64 born_since_exit;
	__u64 work_pages; /* COHORT_WORK_BYTES; user space sets it */
	struct cohort cohorts[COHORT_COUNT];
};

static inline void cohort_note_exit(struct cohort_state *state)
{
	if (state->born_since_exit < state->work_pages)
		return;
	state->born_since_exit = 0;
	state->exit++;
}
