/* SPDX-License-Identifier: Apache-2.0 */
/* Pods' names from kubelet's log directories, "<namespace>_<pod>_<uid>", which need no RBAC. */
#pragma once

#include "base/strlist.h"
#include "model/row.h"

/* Set @directory, and zero the rest. */
struct pod_names {
	const char *directory;
	struct strlist entries;
	uint64_t listed_us;
};

/* Sets the namespace and pod of a row that has a pod_uid. False if they are not known yet. */
bool pod_names_resolve(struct pod_names *pods, struct row *row, uint64_t now_us);

void pod_names_release(struct pod_names *pods);
