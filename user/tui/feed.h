/* SPDX-License-Identifier: Apache-2.0 */
/* The sink that keeps a board up to date with the host. */
#pragma once

#include "source/source.h"
#include "tui/board.h"

struct feed {
	struct sink sink;
	struct board *board;
	const struct cgroup_layout *layout;
	struct source *source; /* set once it is open */
};

void feed_init(struct feed *feed, struct board *board, const struct cgroup_layout *layout);

/* Reads what only files hold, at most once a period. That is for rows in sight, not for thousands.
 */
void feed_complete(struct feed *feed, struct entry *entry);

/* Gives up to @most of the row's processes, the largest first, and returns how many. */
size_t feed_processes(const struct feed *feed, const struct entry *entry,
		      struct ended_process *processes, size_t most);
