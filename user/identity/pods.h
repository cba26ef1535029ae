/* SPDX-License-Identifier: Apache-2.0 */
/* Kubernetes names from the names of kubelet's log files, which takes no RBAC. */
#pragma once

#include "base/strlist.h"
#include "model/row.h"

struct listing {
	const char *directory;
	struct strlist entries;
	uint64_t listed_us;
};

/* Set the directories, and zero the rest. */
struct pod_names {
	struct listing pods;	   /* "<namespace>_<pod>_<uid>" */
	struct listing containers; /* "<pod>_<namespace>_<container>-<id>.log" */
};

/* Names a row from its pod_uid and container_id. False if a name is not known yet. */
bool pod_names_resolve(struct pod_names *names, struct row *row, uint64_t now_us);

void pod_names_release(struct pod_names *names);
