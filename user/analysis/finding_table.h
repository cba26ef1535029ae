/* SPDX-License-Identifier: Apache-2.0 */
/* Keeps the findings, one for each kind and workload. Functions return zero or -ENOMEM. */
#pragma once

#include "analysis/findings.h"

/* NULL if there is none. */
struct finding *finding_table_find(const struct findings *findings, enum finding_kind kind,
				   const struct sized *workload);

/* Sets @found to NULL if there is no more room. */
int finding_table_find_or_add(struct findings *findings, enum finding_kind kind,
			      const struct sized *workload, int64_t time_us,
			      struct finding **found);

/* Makes @event the one that tells most of @finding. */
int finding_show_by(struct finding *finding, const struct cgevent *event, int64_t time_us);
