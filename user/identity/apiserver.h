/* SPDX-License-Identifier: Apache-2.0 */
/* GET requests to the Kubernetes API server. No secret enters any message from here. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/error.h"

/* In place of a URL: the API server, token and CA that Kubernetes gives a pod. */
#define APISERVER_IN_CLUSTER "in-cluster"

struct apiserver_config {
	char *url;
	char *token_file; /* these two may be NULL */
	char *ca_file;
};

struct apiserver_request {
	const char *target; /* path and query */
	long timeout_s;
	bool streams; /* the answer is one object a line, not a single one */
	/* Takes each object. Anything but zero ends the request with that result. */
	int (*take)(void *context, const json_t *object, struct error *error);
	void (*accepted)(void *context); /* when status 200 comes; may be NULL */
	void *context;
};

struct apiserver;

/* A request ends as soon as @stop_fd can be read. -EINVAL if the fault is in @config. */
int apiserver_open(const struct apiserver_config *config, int stop_fd, struct apiserver **server,
		   struct error *error);

void apiserver_close(struct apiserver *server);

/* Zero at the answer's end, -ESTALE for 410 Gone, -ECANCELED when stopped, or another errno. */
int apiserver_get(struct apiserver *server, const struct apiserver_request *request,
		  struct error *error);
