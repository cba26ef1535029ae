/* SPDX-License-Identifier: Apache-2.0 */
/* Follows each stall of a record from its start to its end. Functions return zero or -ENOMEM. */
#pragma once

#include "analysis/findings.h"

/* For a `stall` event of either state. */
int finding_stalls_add(struct findings *findings, const struct cgevent *event, struct track *track);

/* Looks in a sample for a stall whose own event came before the record began. */
int finding_stalls_infer(struct findings *findings, const struct cgevent *sample,
			 struct track *track);

/* Call at the record's end. Ends a stall that had no end, if its workload went on without it. */
void finding_stalls_settle(struct finding *finding);
