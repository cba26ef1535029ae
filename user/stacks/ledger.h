/* SPDX-License-Identifier: Apache-2.0 */
/* The sampled pages: whose each is, which code took it, and from when to when it was held. */
#pragma once

#include <jansson.h>

#include "allocation.h"
#include "base/bytes.h"

/* Times are on the monotonic clock. */
struct stack_query {
	const char *path; /* of a cgroup, with those below it */
	uint64_t from_us; /* it is about the moment between these two at which most was held */
	uint64_t to_us;
	uint64_t born_since_us;	  /* older pages are left out */
	uint64_t growth_since_us; /* if set, each stack also tells how much of it is that young */
	size_t most;
	uint64_t more_than_bytes; /* if no more was held, there is no answer */
};

/* Set the first, and zero the rest. */
struct ledger {
	size_t held_max;
	struct ledger_cgroup *cgroups;
	struct ledger_page *held;  /* by frame */
	struct ledger_page *freed; /* oldest first */
	size_t freed_count;
	struct ledger_stack *stacks;
	size_t stack_bytes;
};

/* Call again if its path changes. False without memory. */
bool ledger_add_cgroup(struct ledger *ledger, uint64_t id, const char *path);

/* Its pages stay for as long as they are held. */
void ledger_drop_cgroup(struct ledger *ledger, uint64_t id);

/* NULL if there is no room. Otherwise ledger_name() must follow, sooner or later. */
struct ledger_page *ledger_take(struct ledger *ledger, const struct allocation *sample);

/* @frames is NULL if they are lost. Returns whether the page has them now. */
bool ledger_name(struct ledger *ledger, struct ledger_page *page, const char *comm,
		 const struct bytes *frames);

void ledger_free(struct ledger *ledger, const struct allocation_page *freed);

/* Takes back the freeing of the original. False if that page is unknown, or there is no room. */
bool ledger_move(struct ledger *ledger, const struct allocation_copy *copy);

/* A new array of stacks, the largest first, or NULL. Sets @bytes to all that was held then. */
json_t *ledger_describe(const struct ledger *ledger, const struct stack_query *query,
			uint64_t *bytes);

void ledger_release(struct ledger *ledger);
