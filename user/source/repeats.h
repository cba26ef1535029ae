/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Tells an event that has been seen before, without keeping every id. The latest ids are kept; an
 * older event is known by its run_id and seq, which take a bit each.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct repeats;

/* Keeps at least @window ids, a power of two. NULL without memory. */
struct repeats *repeats_new(uint32_t window);

void repeats_free(struct repeats *repeats);

/* Notes an event, and says whether it is a repeat. @id and @run_id may be NULL, and @seq zero. */
bool repeats_note(struct repeats *repeats, const char *id, const char *run_id, uint64_t seq);
