/* SPDX-License-Identifier: Apache-2.0 */
/* The things that a fleet's logs count as one workload each, with their peaks. */
#pragma once

#include "base/hash.h"
#include "history/log_reader.h"
#include "rules/bucket.h"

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
	bool counted; /* set by workloads_choose_level() */
	UT_hash_handle hh;
};

/* Set the field, and zero the rest. */
struct workloads {
	const char *by; /* a field or a label */
	struct unit *units;
};

/* Zero or -ENOMEM. */
int workloads_note(struct workloads *workloads, const struct logged_event *event);

/* Marks the units to count, so that none lies within another. */
void workloads_choose_level(struct workloads *workloads);

void workloads_release(struct workloads *workloads);

/* Adds "segments" and "workloads" to @report. */
void workloads_report(const struct workloads *workloads,
		      const struct buckets buckets[RESOURCE_COUNT], json_t *report);
