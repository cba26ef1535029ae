/* SPDX-License-Identifier: Apache-2.0 */
/* The pages of one memory cgroup by when they were born. It hooks every free, so is for one run. */
#pragma once

#include <stdint.h>

#include "base/error.h"

#define COHORTS_MAX 32767

struct cohort_size {
	uint64_t born_bytes;
	uint64_t alive_bytes; /* now, or when the last process to work began its exit */
};

struct cohorts;

/* Begins cohort 0. */
int cohorts_open(uint64_t cgroup_id, struct cohorts **cohorts, struct error *error);

void cohorts_close(struct cohorts *cohorts);

void cohorts_begin(struct cohorts *cohorts, size_t cohort);

/* Counts what is freed as if by an exit, until the cgroup goes back to work. */
void cohorts_expect_exit(struct cohorts *cohorts);

struct cohort_size cohorts_read(const struct cohorts *cohorts, size_t cohort);
