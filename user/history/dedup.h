/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Tells an event that has been seen before, without keeping every id. The latest ids are kept; an
 * older event is known by its run_id and seq, which take a bit each.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct dedup;

/* Keeps at least @window ids, a power of two. NULL without memory. */
struct dedup *dedup_new(uint32_t window);

void dedup_free(struct dedup *dedup);

/* Notes an event, and says whether it is a repeat. @id and @run_id may be NULL, and @seq zero. */
bool dedup_note(struct dedup *dedup, const char *id, const char *run_id, uint64_t seq);
