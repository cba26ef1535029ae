/* SPDX-License-Identifier: Apache-2.0 */
/* This node's pods, kept up to date by a thread that lists and watches them on the API server. */
#pragma once

#include "identity/apiserver.h"
#include "model/row.h"

struct cluster_config {
	struct apiserver_config server;
	struct strlist labels; /* globs on the keys to keep */
};

struct cluster;

/* Does not wait for an answer. @config must outlive it. -EINVAL if the fault is in that. */
int cluster_open(const struct cluster_config *config, const char *node, struct cluster **cluster,
		 struct error *error);

void cluster_close(struct cluster *cluster);

/* Tells a row with a pod_uid what is known of it. False if its pod or container is not known. */
bool cluster_describe(struct cluster *cluster, struct row *row);

/* Changes whenever a pod does. */
uint32_t cluster_version(const struct cluster *cluster);

/* Whether a watch has begun, and no request has failed since. */
bool cluster_is_current(const struct cluster *cluster);
