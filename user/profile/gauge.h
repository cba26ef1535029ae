/* SPDX-License-Identifier: Apache-2.0 */
/* Measures a run by the best method at hand: BPF and a cgroup, or else /proc. */
#pragma once

#include <sys/resource.h>

#include "profile/family.h"
#include "profile/timeline.h"
#include "profile/traced.h"

enum method {
	METHOD_AUTO,
	METHOD_BPF,
	METHOD_PROC,
	METHOD_COUNT,
};

extern const char *const method_names[METHOD_COUNT];

/* Zero it first. */
struct gauge {
	struct family family;
	struct traced *traced; /* NULL with /proc alone */
	uint64_t start_us;

	const struct traced_totals *totals;
	struct timeline timeline;
	struct rusage reaped;	  /* of the members that cgtide has reaped itself */
	uint64_t file_peak_bytes; /* the most mapped files that a member had */
	pid_t command;
};

/* @command has yet to start. Close @gauge in any case. */
int gauge_open(struct gauge *gauge, enum method method, const char *cgroup_root,
	       struct event_base *loop, pid_t command, struct error *error);

void gauge_close(struct gauge *gauge);

int gauge_sample(struct gauge *gauge, struct error *error);

/* Counts a member that wait4() has returned. */
void gauge_reaped(struct gauge *gauge, const struct rusage *usage);

/* Takes the last sample and adds the totals to @report, with the slope from @since_us on. */
int gauge_report(struct gauge *gauge, uint64_t since_us, json_t *report, struct error *error);
