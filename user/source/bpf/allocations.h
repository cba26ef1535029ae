/* SPDX-License-Identifier: Apache-2.0 */
/* Sampled pages with the stacks that took them. It hooks every allocation, so is for --stacks. */
#pragma once

#include "allocation.h"
#include "source/source.h"

/* However large the machine, no more samples than this are held at once. */
#define ALLOCATIONS_HELD_MAX 49152
#define PYTHONS_MAX 1024

/* The records are valid only during the call. */
struct allocation_observer {
	void (*taken)(void *context, const struct allocation *sample, size_t size);
	void (*freed)(void *context, const struct allocation_page *page);
	void (*copied)(void *context, const struct allocation_copy *copy);
	void (*drained)(void *context); /* follows each run of those */
	void *context;
};

struct allocations;

/* Of @config it needs the layout, the loop and the most cgroups. It samples nothing yet. */
int allocations_open(const struct source_config *config, const struct allocation_observer *observer,
		     struct allocations **allocations, struct error *error);

void allocations_close(struct allocations *allocations);

/* Starts or stops sampling the tasks in that very cgroup. */
void allocations_follow(struct allocations *allocations, uint64_t cgroup_id, bool wanted);

/* Has that program's Python frames read with its stacks, or no more if @layout is NULL. */
void allocations_set_python(struct allocations *allocations, uint64_t program,
			    const struct python_layout *layout);

/* Hands over all that is on the ring. The loop does so too, a few times a second. */
void allocations_drain(struct allocations *allocations);

uint64_t allocations_lost(const struct allocations *allocations);
