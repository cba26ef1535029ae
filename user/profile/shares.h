/* SPDX-License-Identifier: Apache-2.0 */
/* The memory of a family as a whole, without a cgroup: a page that several map counts once. */
#pragma once

#include "profile/family.h"

/*
 * Call after each scan. Sets the working set, the anonymous plus shared memory and their peaks
 * since the scan before. False if the family changed too much meanwhile for the sum to be right.
 */
bool shares_measure(struct family *family, struct metrics *metrics);
