/* SPDX-License-Identifier: Apache-2.0 */
/* Which team owns which packages: a glob and a team on each line, of which the last match wins. */
#pragma once

#include "format/ci_metrics.h"

#define TEAM_PREFIX "team_"

/* Zero it first. */
struct owners {
	struct strlist globs;
	struct strlist teams;
};

int owners_read(struct owners *owners, const char *path, struct error *error);

void owners_release(struct owners *owners);

/* Adds "team_<family>{name=<team>}" for each family of packages. Zero or -ENOMEM. */
int owners_add_totals(const struct owners *owners, struct ci_metrics *figures);
