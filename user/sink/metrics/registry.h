/* SPDX-License-Identifier: Apache-2.0 */
/* The sink that keeps the rows' Prometheus series, for the thread that serves them. */
#pragma once

#include "base/bytes.h"
#include "base/workers.h"
#include "model/event.h"

struct registry_config {
	uint64_t max_series;
	uint64_t peak_window_us;
};

struct registry;

/* NULL without memory. */
struct registry *registry_new(const struct registry_config *config);
void registry_free(struct registry *registry);

/* Takes up the OOM kills that earlier runs have counted, and keeps them for the next. */
void registry_keep_kills(struct registry *registry, const char *state_dir, struct workers *workers);

struct sink *registry_sink(struct registry *registry);
void registry_end_period(struct registry *registry);

/* The rest is for another thread. It holds the registry's lock only to copy. */

/* Rises with every change, so that a page can be reused until then. */
uint64_t registry_version(struct registry *registry);

/* A live row, with room for what only its files hold. */
struct registry_row {
	const struct row *live; /* only as a key, since it may be freed at any time */
	struct location location;
	struct metrics more; /* at first it only marks what the samples have */
};

struct registry_series {
	size_t labels_at; /* in the snapshot's, and these two in bytes */
	size_t labels_size;
	struct metrics metrics;
	unsigned int stalled; /* a bit for each cause */
	uint32_t stalls[CAUSE_COUNT];
	char info[112];
};

/* All zero at first. It is kept from one scrape to the next, to spare faulting its pages in. */
struct registry_snapshot {
	struct bytes rows;   /* of struct registry_row: those whose files may hold something new */
	struct bytes series; /* of struct registry_series */
	struct bytes labels;
	uint64_t omitted_rows;
	uint64_t events[EVENT_TYPE_COUNT];
};

/* Fills in the rows. False without memory. */
bool registry_list_rows(struct registry *registry, struct registry_snapshot *snapshot);

/* Takes in what was read for those, drops them, and fills in the rest. False without memory. */
bool registry_list_series(struct registry *registry, struct registry_snapshot *snapshot);

void registry_snapshot_release(struct registry_snapshot *snapshot);
