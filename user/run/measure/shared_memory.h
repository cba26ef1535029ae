/* SPDX-License-Identifier: Apache-2.0 */
/* The memory of a tree as a whole, without a cgroup: a page that several map counts once. */
#pragma once

#include "run/measure/process_tree.h"

/*
 * Call after each scan. Sets the working set, the anonymous plus shared memory and their peaks
 * since the scan before. False if the tree changed too much meanwhile for the sum to be right.
 */
bool shared_memory_measure(struct process_tree *tree, struct metrics *metrics);
