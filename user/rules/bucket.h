/* SPDX-License-Identifier: Apache-2.0 */
/* The bucket rule: report each time that a row's use reaches a size it never had before. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "model/rule_state.h"

#define BUCKETS_MAX 64

/* Positive and ascending. An empty list turns the rule off. */
struct buckets {
	size_t count;
	uint64_t size[BUCKETS_MAX];
};

/*
 * @reached is the row's state: the largest bucket reported, or zero. Returns how many buckets
 * @used reaches if that is more than before, else zero.
 */
size_t bucket_apply(const struct buckets *buckets, uint64_t *reached, uint64_t used);
