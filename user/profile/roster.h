/* SPDX-License-Identifier: Apache-2.0 */
/* The processes of a run: how many there were, and the largest of them. All zero is empty. */
#pragma once

#include <jansson.h>

#include "model/records.h"

#define ROSTER_MAX 50

struct roster_entry {
	pid_t pid;
	char comm[COMM_SIZE];
	uint64_t rss_peak_bytes;
	uint64_t cpu_us;
};

struct roster {
	struct roster_entry largest[ROSTER_MAX]; /* by falling peak */
	uint64_t count;
};

void roster_add(struct roster *roster, const struct roster_entry *entry);

/* Adds "process_count" and "processes" to @report. */
void roster_report(const struct roster *roster, json_t *report);
