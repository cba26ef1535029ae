/* SPDX-License-Identifier: Apache-2.0 */
/* Getting CPU time from the CPUs to the rows, with as few interrupts as will do. */
#pragma once

#include "source/bpf/table.h"

/* Brings the totals of @node and below up to now. Only CPUs that have switched are interrupted. */
int cpu_flush_rows(struct table *table, struct node *node);

/* Has each CPU, idle or not, learn what it is running and which row that has now. */
int cpu_flush_all(struct table *table);

/* Leaves no CPU with a reference to an unlisted row. Totals of live rows are left behind. */
int cpu_flush_dead(struct table *table);
