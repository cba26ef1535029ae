/* SPDX-License-Identifier: Apache-2.0 */
/* Kubernetes names from the names of kubelet's log files, which takes no RBAC. */
#pragma once

#include <limits.h>

#include "base/strlist.h"
#include "model/row.h"

struct listing {
	char directory[PATH_MAX];
	struct strlist entries;
	uint64_t listed_us;
};

/* Set the directories, and zero the rest. */
struct kubelet_logs {
	struct listing pods;	   /* "<namespace>_<pod>_<uid>" */
	struct listing containers; /* "<pod>_<namespace>_<container>-<id>.log" */
};

/* Gives a row with a pod_uid the namespace, pod and container that it lacks, if they are there. */
void kubelet_name(struct kubelet_logs *logs, struct row *row, uint64_t now_us);

/*
 * For a row of a named pod that runs a program, but has no link yet. kubelet makes a directory for
 * each container before it starts, so if the pod has just one, that is the row's.
 */
void kubelet_name_sole_container(const struct kubelet_logs *logs, struct row *row);

void kubelet_logs_release(struct kubelet_logs *logs);
