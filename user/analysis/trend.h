/* SPDX-License-Identifier: Apache-2.0 */
/* A workload's memory over time, in a bounded number of steps. All zero is empty. */
#pragma once

#include <jansson.h>

#include "model/sample.h"

struct trend {
	struct step *steps; /* by time */
	size_t count;
	unsigned int doublings; /* of a step's length */
};

/* In any order. A step keeps the highest figures among its instances. Zero or -ENOMEM. */
int trend_add(struct trend *trend, const struct sample *sample, bool is_oom_kill);

/* A new array of [seconds since 1970, working set, peak, limit or 0, OOM kills]. */
json_t *trend_report(const struct trend *trend);

void trend_release(struct trend *trend);
