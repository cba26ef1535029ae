/* SPDX-License-Identifier: Apache-2.0 */
/* Measuring one process. */
#pragma once

#include <time.h>

#include "model/meter.h"
#include "source/procfs.h"
#include "source/source.h"

struct process_row {
	struct row row;
	struct process_stat stat; /* the latest */
	clockid_t cpu_clock;
	struct cpu_meter meter;
	bool newborn;
	bool just_found;
	uint64_t rss_peak_bytes;
	uint64_t inheritable_bytes; /* its parent's peak, which its own at exit may stem from */
};

/*
 * Takes the baseline and reviews the row. A process born after the monotonic time @since_us is
 * measured from its birth; zero means that the run is only starting. False if it is gone.
 */
bool process_row_start(struct process_row *process, pid_t pid, uint64_t since_us,
		       const struct source_config *config);

/* Gives the observer a sample. False if the process has ended. */
bool process_row_sample(struct process_row *process, const struct source_config *config);

/* What /proc still tells of a process that has ended: nothing once its parent has reaped it. */
void process_row_read_exit(struct process_row *process, struct process_exit *exit);

/* Makes the final sample from @exit. False if that has no CPU time. */
bool process_row_last_sample(struct process_row *process, const struct process_exit *exit,
			     struct sample *sample);
