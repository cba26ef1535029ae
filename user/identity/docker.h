/* SPDX-License-Identifier: Apache-2.0 */
/* The names of Docker's and Podman's containers, from their files: no socket is needed. */
#pragma once

#include "model/row.h"

struct docker_config {
	const char *host_root; /* is put before every path, and may be empty */
	const char *docker_root;
	const char *podman_root;
};

/* Gives a row with a container_id its container and image, if either engine knows them. */
void docker_name(const struct docker_config *config, struct row *row);
