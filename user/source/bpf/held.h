/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Samples and OOM kills on their way to the observer. kubelet names a container only after it has
 * started, so those of a row that has no name yet are held back for a moment, in order.
 */
#pragma once

#include "source/bpf/table.h"

struct held;

/* Whether the row lacks a name that is worth waiting for. */
bool held_awaits_name(const struct node *node);

/* Each passes its record on at once if it can, and otherwise pins @node and keeps a copy. */
void held_sample(struct held **list, struct table *table, struct node *node, struct sample *sample);
void held_oom_kill(struct held **list, struct table *table, struct node *node,
		   struct oom_kill *kill);

/* Passes on those whose row has its names or whose time is up, or with @all every one. */
void held_release(struct held **list, struct table *table, bool all);

void held_free(struct held **list);
