/* SPDX-License-Identifier: Apache-2.0 */
/* One trouble of one workload, with its repeats, and the words for it. */
#pragma once

#include "analysis/sizing.h"

/* The first four are in the order of enum cause. */
enum finding_kind {
	FINDING_CPU_LIMIT,
	FINDING_CPU_CONTENTION,
	FINDING_MEMORY,
	FINDING_IO,
	FINDING_OOM_KILL,
	FINDING_LEAK,
	FINDING_EXIT,
	FINDING_SPIKE,
	FINDING_KINDS,
};

extern const char *const finding_names[FINDING_KINDS];

struct finding {
	enum finding_kind kind;
	json_t *event; /* the one that tells most, with all its fields */
	uint64_t count;
	int64_t first_us;
	int64_t time_us;		/* of that event, or of the start of its stall */
	uint64_t lasted_us;		/* of all the stalls that have ended */
	int64_t open_since_us;		/* of the last that had no end; else zero */
	int64_t open_until_us;		/* as far as is known */
	const struct sized *workload;	/* NULL if nothing else is known of it */
	struct workload_change *change; /* shortly before the first; for free() */
	bool leaks;			/* the same workload */

	UT_hash_handle hh;
	char key[];
};

/* The kind that @event is by itself, or a negative number. */
int finding_kind_of(const struct cgevent *event);

/* Of all its stalls. */
uint64_t finding_lasted_us(const struct finding *finding);

/* A new object with all that @event has. */
json_t *finding_event(const struct cgevent *event);

/*
 * A new object: the event's fields, with "finding", "headline", "summary" and "fix". The summary
 * begins with the headline. NULL without memory.
 */
json_t *finding_describe(const struct finding *finding);

#define FINDING_COLUMNS 100

/* Prints what finding_describe() gave. Its date is left out if the time @today begins with that. */
void finding_print(FILE *out, const json_t *described, const char *today, bool with_node);

/* Of its summary, what follows the headline. */
const char *finding_evidence(const json_t *described);
