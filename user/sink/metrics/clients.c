// SPDX-License-Identifier: Apache-2.0
#include "sink/metrics/clients.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/listener.h>
#include <stdbool.h>
#include <stdlib.h>

#include "base/clock.h"

/* libevent accepts for as long as clients keep coming, so take one and then let the loop turn. */
#define ACCEPT_PAUSE_US 500
#define ERROR_PAUSE_US US_PER_S

/* A client that sends this much that cannot be parsed yet is cut off. */
#define INPUT_MAX_BYTES 16384

/* By default libevent would take hundreds of system calls for a scrape. */
#define WRITE_MAX_BYTES (1024 * 1024UL)

/* A client that has asked for something counts as this much younger. */
#define REQUEST_CREDIT_US (2 * US_PER_S)

struct client {
	struct bufferevent *connection; /* with a reference of our own */
	uint64_t active_us;
};

struct clients {
	struct evconnlistener *listener;
	struct event *resume;
	struct client all[CLIENTS_MAX];
};

/* The server clears the callbacks when it is done with a connection. */
static bool is_open(const struct client *client)
{
	bufferevent_event_cb on_event = NULL;

	if (client->connection)
		bufferevent_getcb(client->connection, NULL, NULL, &on_event, NULL);
	return on_event != NULL;
}

static void dismiss(struct client *client)
{
	if (is_open(client))
		bufferevent_trigger_event(client->connection, BEV_EVENT_READING | BEV_EVENT_EOF, 0);
	if (client->connection)
		bufferevent_decref(client->connection);
	*client = (struct client){};
}

static void on_resume(evutil_socket_t fd, short what, void *listener)
{
	evconnlistener_enable(listener);
}

static void pause_accepting(struct clients *clients)
{
	struct timeval pause = clock_timeval(ACCEPT_PAUSE_US);

	evconnlistener_disable(clients->listener);
	evtimer_add(clients->resume, &pause);
}

/* Out of descriptors, the socket stays readable, and libevent would spin on it and log. */
static void on_accept_error(struct evconnlistener *listener, void *http)
{
	struct timeval pause = clock_timeval(ERROR_PAUSE_US);

	evconnlistener_disable(listener);
	event_base_once(evconnlistener_get_base(listener), -1, EV_TIMEOUT, on_resume, listener,
			&pause);
}

/* libevent would call its parser for ever on a full buffer that holds no complete line. */
static void on_input(struct evbuffer *input, const struct evbuffer_cb_info *change,
		     void *connection)
{
	if (change->n_added && evbuffer_get_length(input) >= INPUT_MAX_BYTES)
		bufferevent_trigger_event(connection, BEV_EVENT_READING | BEV_EVENT_EOF,
					  BEV_TRIG_DEFER_CALLBACKS);
}

struct bufferevent *clients_admit(struct event_base *loop, void *context)
{
	struct clients *clients = context;
	struct client *chosen = clients->all;

	pause_accepting(clients);
	for (struct client *each = clients->all; each < clients->all + CLIENTS_MAX; each++) {
		if (!is_open(each))
			dismiss(each);
		if (each->active_us < chosen->active_us)
			chosen = each;
	}
	dismiss(chosen);
	chosen->connection = bufferevent_socket_new(loop, -1, BEV_OPT_CLOSE_ON_FREE);
	if (!chosen->connection)
		return NULL;
	chosen->active_us = clock_monotonic_us();
	bufferevent_incref(chosen->connection);
	bufferevent_set_max_single_write(chosen->connection, WRITE_MAX_BYTES);
	bufferevent_setwatermark(chosen->connection, EV_READ, 0, INPUT_MAX_BYTES);
	evbuffer_add_cb(bufferevent_get_input(chosen->connection), on_input, chosen->connection);
	return chosen->connection;
}

void clients_note_request(struct clients *clients, const struct bufferevent *connection)
{
	for (struct client *each = clients->all; each < clients->all + CLIENTS_MAX; each++) {
		if (each->connection == connection)
			each->active_us = clock_monotonic_us() + REQUEST_CREDIT_US;
	}
}

struct clients *clients_new(struct event_base *loop, struct evconnlistener *listener)
{
	struct clients *clients = calloc(1, sizeof(*clients));

	if (!clients)
		return NULL;
	clients->listener = listener;
	clients->resume = evtimer_new(loop, on_resume, listener);
	if (!clients->resume) {
		free(clients);
		return NULL;
	}
	evconnlistener_set_error_cb(listener, on_accept_error);
	return clients;
}

void clients_free(struct clients *clients)
{
	if (!clients)
		return;
	for (struct client *each = clients->all; each < clients->all + CLIENTS_MAX; each++)
		dismiss(each);
	event_free(clients->resume);
	free(clients);
}
