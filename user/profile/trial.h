/* SPDX-License-Identifier: Apache-2.0 */
/* One run of the command, from its start to its report. */
#pragma once

#include "profile/gauge.h"

/* What to find out, beyond the totals. */
enum inquiry {
	INQUIRE_DEPS = 1 << 0,
	INQUIRE_OBJECTS = 1 << 1,
	INQUIRE_GENERATIONS = 1 << 2,
};

struct trial_config {
	char **command;
	char *load; /* for the shell; NULL if there is none */
	uint64_t load_wait_us;
	enum method method;
	const char *cgroup_root;
	uint64_t cut_off_bytes;
};

struct trial_outcome {
	json_t *report;	  /* the caller's to release */
	bool interrupted; /* cgtide itself was told to stop */
};

/*
 * Takes over the signals that it passes on, from now until cgtide ends, so that none can come
 * between a run and its clean-up. Returns a descriptor for trial_run(), or a negative errno.
 */
int trial_prepare(struct error *error);

/* A command that fails, or is not there, is no error: its report says so. */
int trial_run(const struct trial_config *config, unsigned int inquiries, int signal_fd,
	      struct trial_outcome *outcome, struct error *error);
