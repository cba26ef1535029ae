/* SPDX-License-Identifier: Apache-2.0 */
/* Sockets, on loopback only. */
#pragma once

#include "harness.h"

/* A socket that is bound to a free port and does not listen yet, so connections are refused. */
int loopback_bind(int *port);

/* A port for another program to listen on. */
int free_port(void);

/* Negative if refused. Closed when the test ends. */
int loopback_connect(int port);

/* Waits until something listens. */
void await_port(int port);

struct response {
	int status; /* zero if there was no answer */
	const char *head;
	const char *body;
};

struct response http_get(int port, const char *path);

void await_ready(int port);

/* The name and labels of a series of the service at @cgroup. @more is ',name="value"', or empty. */
const char *service_series(const char *family, const char *cgroup, const char *more);

/* The value of the sample that starts with @series in /metrics; NaN if there is none. */
double metric_in(const char *page, const char *series);

/* Scrapes until that sample is at least @least, and returns the page. */
const char *await_metric(int port, const char *series, double least);

/* With no complaint, not even a hint. */
void assert_promtool_accepts(const char *page);
