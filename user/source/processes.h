/* SPDX-License-Identifier: Apache-2.0 */
/* The source whose rows are single processes, read from /proc. */
#pragma once

#include "source/source.h"

struct process_targets {
	struct strlist pids; /* in decimal */
	struct strlist comms;
};

typedef int source_opener(const struct source_config *config, struct source **source,
			  struct error *error);

/* Zero if each of the pids is a live process. */
int process_targets_check(const struct process_targets *targets, struct error *error);

/*
 * With @open_tracer, that source runs underneath, to give exact last figures and OOM kills.
 * When only pids are given, the end of the last one breaks the loop.
 */
int process_source_open(const struct source_config *config, const struct process_targets *targets,
			source_opener *open_tracer, struct source **source, struct error *error);
