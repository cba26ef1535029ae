/* SPDX-License-Identifier: Apache-2.0 */
/* /metrics, /healthz and /readyz, on one event loop. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct event_base;
struct scrape;

struct server_page {
	void *context;
	bool (*is_alive)(void *context);
	bool (*is_ready)(void *context);
	/* The figures are taken again only once this has changed, or they are a second old. */
	uint64_t (*version)(void *context);
	bool (*take)(void *context, struct scrape *scrape); /* false without memory */
};

struct server;

/* Zero if @address is "HOST:PORT", "[IPV6]:PORT" or ":PORT". */
int server_check_address(const char *address, struct error *error);

int server_open(const char *address, struct event_base *loop, const struct server_page *page,
		struct server **server, struct error *error);

void server_close(struct server *server);
