// SPDX-License-Identifier: Apache-2.0
#include "source/bpf/held.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/hash.h"

struct held {
	struct node *node;
	bool is_kill;
	struct oom_kill kill; /* or only its sample */
	char *limit_cgroup;
	struct held *prev, *next;
};

/* A name that has not come within a second of the start is not about to. */
bool held_awaits_name(const struct node *node)
{
	return node->row.unnamed && !node->row.preexisting &&
	       clock_monotonic_us() < node_started_us(node) + US_PER_S;
}

static void pass_on(struct table *table, struct node *node, struct oom_kill *kill, bool is_kill)
{
	struct observer *observer = table->config.observer;

	if (is_kill)
		observer->oom_kill(observer, &node->row, kill);
	else
		observer->sample(observer, &node->row, &kill->sample);
}

static bool hold(struct held **list, struct node *node, const struct oom_kill *kill, bool is_kill)
{
	struct held *held = calloc(1, sizeof(*held));

	if (held && kill->limit_cgroup)
		held->limit_cgroup = strdup(kill->limit_cgroup);
	if (!held || (kill->limit_cgroup && !held->limit_cgroup)) {
		free(held);
		return false;
	}
	held->node = node;
	held->is_kill = is_kill;
	held->kill = *kill;
	held->kill.limit_cgroup = held->limit_cgroup;
	node->pins++;
	node->held++;
	DL_APPEND(*list, held);
	return true;
}

static bool must_wait(const struct node *node)
{
	return node->held || held_awaits_name(node);
}

void held_sample(struct held **list, struct table *table, struct node *node, struct sample *sample)
{
	if (must_wait(node) && hold(list, node, &(struct oom_kill){ .sample = *sample }, false))
		return;
	/* Not through pass_on(): every row comes this way every period, and that needs a copy. */
	table->config.observer->sample(table->config.observer, &node->row, sample);
}

void held_oom_kill(struct held **list, struct table *table, struct node *node,
		   struct oom_kill *kill)
{
	if (!must_wait(node) || !hold(list, node, kill, true))
		pass_on(table, node, kill, true);
}

static void drop(struct held **list, struct held *held)
{
	DL_DELETE(*list, held);
	free(held->limit_cgroup);
	free(held);
}

void held_release(struct held **list, struct table *table, bool all)
{
	struct held *held;
	struct held *next;

	/* Decided once for each row, so that its records cannot overtake each other. */
	DL_FOREACH(*list, held) {
		table_catch_up(table, held->node);
		held->node->releasing = all || !held_awaits_name(held->node);
	}
	DL_FOREACH_SAFE(*list, held, next) {
		if (!held->node->releasing)
			continue;
		pass_on(table, held->node, &held->kill, held->is_kill);
		held->node->pins--;
		held->node->held--;
		drop(list, held);
	}
}

void held_free(struct held **list)
{
	while (*list)
		drop(list, *list);
}
