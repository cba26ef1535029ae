/* SPDX-License-Identifier: Apache-2.0 */
/* The things that a fleet's logs count as one workload each, with their peaks. */
#pragma once

#include "base/hash.h"
#include "source/archive.h"

/* A pod, or a container or service with all its restarts on one node. */
struct unit {
	char *key;
	char *node;
	char *name;
	char *path;
	char *pod_key; /* of a container in a pod */
	char *segment; /* NULL if no event has had the field */
	enum kind kind;
	uint64_t peaks[RESOURCE_COUNT]; /* millicores and bytes */
	bool has_true_peak;
	bool counted; /* set by census_choose_level() */
	UT_hash_handle hh;
};

/* Set the field, and zero the rest. */
struct census {
	const char *by; /* a field or a label */
	struct unit *units;
};

/* Zero or -ENOMEM. */
int census_note(struct census *census, const struct archived *event);

/* Marks the units to count, so that none lies within another. */
void census_choose_level(struct census *census);

void census_release(struct census *census);

/* Adds "segments" and "workloads" to @report. */
void census_report(const struct census *census, const struct buckets buckets[RESOURCE_COUNT],
		   json_t *report);
