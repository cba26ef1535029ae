/* SPDX-License-Identifier: Apache-2.0 */
/* Gives rows their identity: from the path, kubelet's logs, the API server, Docker and Podman. */
#pragma once

#include "identity/cluster.h"
#include "identity/kubelet.h"
#include "source/source.h"

struct names_config {
	char *host_root; /* where the host's files are, if not at / */
	char *pod_logs;
	char *container_logs;
	char *docker_root;
	char *podman_root;
};

struct names {
	const struct names_config *config;
	struct kubelet_logs logs;
	struct cluster *cluster; /* NULL unless the API server is followed */
};

/* @config must outlive @names. */
void names_init(struct names *names, const struct names_config *config);
void names_release(struct names *names);

/*
 * Sets the row's kind, its names and whether it is unnamed. Returns whether it is reported when no
 * filter says otherwise. @source, which may be NULL, is asked what runs in an unnamed container.
 */
enum selection names_identify(struct names *names, struct row *row, struct source *source);

/* Whether the API server has had news since @row was identified. */
bool names_are_stale(const struct names *names, const struct row *row);

/* Whether @sample is of a pod that kubelet is still setting up: no name, and nothing has run. */
bool names_precede(const struct names *names, const struct row *row, const struct sample *sample);
