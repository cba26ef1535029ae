/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The running sums of each subtree's LRU lists. */
#pragma once

#include "memcg.h"

/* Adds a change to the row at @slot and to all above it. */
int sums_add(u32 slot, s64 inactive_file, s64 anon_shmem);

/* Reads the row's own lists, and adds their change. */
int sums_update(u32 slot);

/* Just after a flush, starts the sums afresh. @walked is the subtree's pair, or LRU_UNKNOWN. */
int sums_restart(u32 slot, u64 memcg, u64 walked);

/* Call after the last update of a row that is being removed. */
int sums_hand_over(u32 slot);
