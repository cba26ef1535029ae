/* SPDX-License-Identifier: Apache-2.0 */
/* The processes of a run: how many there were, and the largest of them. All zero is empty. */
#pragma once

#include <jansson.h>

#include "model/records.h"

#define TOP_PROCESSES_MAX 50

struct top_processes_entry {
	pid_t pid;
	char comm[COMM_SIZE];
	uint64_t rss_peak_bytes;
	uint64_t cpu_us;
};

struct top_processes {
	struct top_processes_entry largest[TOP_PROCESSES_MAX]; /* by falling peak */
	uint64_t count;
};

void top_processes_add(struct top_processes *top, const struct top_processes_entry *entry);

/* Adds "process_count" and "processes" to @report. */
void top_processes_report(const struct top_processes *top, json_t *report);
