/* SPDX-License-Identifier: Apache-2.0 */
/* From a row's kernel figures to samples. CPU figures are as of the node's last totals. */
#pragma once

#include "source/bpf/table.h"

uint64_t measure_bytes(uint64_t pages);

struct process measure_pid(const struct tide_pid *pid);
struct process measure_process(const struct tide_process *process);

/* The node's CPU counters, at the time of the last flush or of its death. */
struct cpu_reading measure_cpu(const struct table *table, const struct node *node);

/* Sets the memory figures of @memory, with the limits that bind @node. */
void measure_memory(const struct table *table, const struct node *node,
		    const struct tide_memory *memory, struct metrics *metrics);

/* Ends the node's period: the one before the current epoch, or its last if it is dying. */
void measure_period(const struct table *table, struct node *node, struct sample *sample);

/* Counts the memory in @metrics towards the peaks of the period in progress. */
void measure_moment(struct node *node, const struct metrics *metrics);

/* Replaces the peaks in @metrics with those of the node's life so far. */
void measure_life(const struct table *table, const struct node *node, struct metrics *metrics);
