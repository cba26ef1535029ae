/* SPDX-License-Identifier: Apache-2.0 */
/* All the runs that one `cgtide run` takes, and the report that comes of them. */
#pragma once

#include "run/single_run.h"

struct profile_config {
	struct single_run_config run;
	uint64_t repeat;
	bool deps;
	bool objects;
	bool generations;
};

/* Gives a new @report. */
int profile_take(const struct profile_config *config, json_t **report, struct error *error);

/* Zero or -ENOMEM. */
int profile_write_json(FILE *out, const json_t *report);
int profile_write_metrics(FILE *out, const json_t *report);
int profile_write_html(FILE *out, const json_t *report);
