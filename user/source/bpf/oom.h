/* SPDX-License-Identifier: Apache-2.0 */
/* From the kernel's record of an OOM kill to the observer's. */
#pragma once

#include "source/bpf/await_name.h"

/* @node is the row of the victim's cgroup. */
void oom_report(struct unnamed_record **unnamed, struct table *table, struct node *node,
		const struct tide_oom *record);
