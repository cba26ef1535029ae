/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A bound on the HTTP server's connections, which libevent 2.1 lacks. A newcomer is never turned
 * away, since idle clients could then lock a scraper out: the least deserving one makes room.
 */
#pragma once

#define CLIENTS_MAX 64

struct bufferevent;
struct clients;
struct evconnlistener;
struct event_base;

/* NULL without memory. */
struct clients *clients_new(struct event_base *loop, struct evconnlistener *listener);

/* Call after freeing the server. */
void clients_free(struct clients *clients);

/* For evhttp_set_bevcb(). */
struct bufferevent *clients_admit(struct event_base *loop, void *clients);

void clients_note_request(struct clients *clients, const struct bufferevent *connection);
