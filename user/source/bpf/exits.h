/* SPDX-License-Identifier: Apache-2.0 */
/* Processes that have begun to exit, held until BPF has added up all their threads. */
#pragma once

#include "source/bpf/table.h"

struct pending_exit;

/* Pins @node until the exit is reported. Zero or -ENOMEM. */
int exits_add(struct pending_exit **list, struct node *node, const struct tide_exit *record);

/* Reports those that are done or overdue, or with @all every one. */
void exits_collect(struct pending_exit **list, struct table *table, bool all);

void exits_free(struct pending_exit **list);
