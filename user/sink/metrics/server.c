// SPDX-License-Identifier: Apache-2.0
#include "sink/metrics/server.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "sink/metrics/clients.h"
#include "sink/metrics/reply.h"

#define IDLE_TIMEOUT_S 75 /* past a scrape interval of a minute */
#define HEADERS_MAX_BYTES 8192
#define SCRAPE_AGE_MAX_US US_PER_S
/* Taking the figures, which reads files, gets at most one part in so many of a CPU. */
#define TAKING_SHARE 10

struct server {
	struct server_page source;
	struct evhttp *http;
	struct clients *clients;

	struct scrape *scrape;
	uint64_t version;
	uint64_t taken_us;
	uint64_t cost_us;
};

struct address {
	char host[256];
	const char *port;
};

static int split_address(const char *text, struct address *address, struct error *error)
{
	const char *colon = strrchr(text, ':');
	bool bracketed = colon && text[0] == '[' && colon[-1] == ']';
	uint64_t port = 0;

	if (colon)
		text_copy(address->host,
			  MIN((size_t)(colon - text) + 1 - 2 * bracketed, sizeof(address->host)),
			  text + bracketed);
	if (!colon || units_parse_count(colon + 1, &port, error) || !port || port > UINT16_MAX ||
	    strpbrk(address->host, bracketed ? "/[] " : "/[] :"))
		return error_set(
			error, -EINVAL,
			"\"%s\" is not an address; write 127.0.0.1:9464, [::1]:9464 or :9464",
			text);
	address->port = colon + 1;
	return 0;
}

int server_check_address(const char *address, struct error *error)
{
	return split_address(address, &(struct address){}, error);
}

static bool scrape_will_do(const struct server *server, uint64_t version)
{
	uint64_t age_us = clock_monotonic_us() - server->taken_us;

	return server->scrape && (age_us < server->cost_us * TAKING_SHARE ||
				  (version == server->version && age_us < SCRAPE_AGE_MAX_US));
}

/* A scrape that no client is still being sent is written over, to spare faulting new memory in. */
static void refresh_scrape(struct server *server)
{
	uint64_t version = server->source.version(server->source.context);
	uint64_t start_us = clock_monotonic_us();

	if (scrape_will_do(server, version))
		return;
	if (!server->scrape || server->scrape->references > 1) {
		scrape_unref(server->scrape);
		server->scrape = scrape_new();
	}
	if (!server->scrape || !server->source.take(server->source.context, server->scrape)) {
		scrape_unref(server->scrape);
		server->scrape = NULL;
		return;
	}
	server->version = version;
	server->taken_us = clock_monotonic_us();
	server->cost_us = MIN(server->taken_us - start_us, SCRAPE_AGE_MAX_US);
}

static void reply(struct evhttp_request *request, int status, const char *reason)
{
	evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type", "text/plain");
	if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD)
		evbuffer_add_printf(evhttp_request_get_output_buffer(request), "%s\n",
				    status == HTTP_OK ? "ok" : reason);
	evhttp_send_reply(request, status, reason, NULL);
}

static void serve_metrics(struct server *server, struct evhttp_request *request)
{
	evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
			  "text/plain; version=0.0.4; charset=utf-8");
	if (evhttp_request_get_command(request) == EVHTTP_REQ_HEAD) {
		evhttp_send_reply(request, HTTP_OK, "OK", NULL);
		return;
	}
	refresh_scrape(server);
	if (!server->scrape || !reply_start(request, server->scrape))
		evhttp_send_error(request, HTTP_INTERNAL, "Out of Memory");
}

static void on_request(struct evhttp_request *request, void *context)
{
	const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
	struct server *server = context;

	clients_note_request(server->clients, evhttp_connection_get_bufferevent(
						      evhttp_request_get_connection(request)));
	if (!path)
		path = "";
	if (!(evhttp_request_get_command(request) & (EVHTTP_REQ_GET | EVHTTP_REQ_HEAD)))
		reply(request, HTTP_BADMETHOD, "Method Not Allowed");
	else if (strcmp(path, "/metrics") == 0)
		serve_metrics(server, request);
	else if (strcmp(path, "/readyz") == 0 && !server->source.is_ready(server->source.context))
		reply(request, HTTP_SERVUNAVAIL, "No Sample Yet");
	else if (strcmp(path, "/healthz") == 0 && !server->source.is_alive(server->source.context))
		reply(request, HTTP_SERVUNAVAIL, "Sampling Has Stopped");
	else if (strcmp(path, "/readyz") == 0 || strcmp(path, "/healthz") == 0)
		reply(request, HTTP_OK, "OK");
	else
		reply(request, HTTP_NOTFOUND, "Not Found");
}

static int listen_at(const struct addrinfo *address)
{
	CLEANUP(close_fd)
	int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -errno;
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	/* Or a page's last piece could wait for a delayed acknowledgement of the one before. */
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	if (address->ai_family == AF_INET6)
		setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ 0 }, sizeof(int));
	if (bind(fd, address->ai_addr, address->ai_addrlen) || listen(fd, SOMAXCONN))
		return -errno;
	return take_fd(&fd);
}

static int listen_on_host(const char *host, const char *port)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
	struct addrinfo *found;
	int fd = -EADDRNOTAVAIL;

	if (getaddrinfo(host, port, &hints, &found))
		return fd;
	for (const struct addrinfo *each = found; each && fd < 0 && fd != -EADDRINUSE;
	     each = each->ai_next)
		fd = listen_at(each);
	freeaddrinfo(found);
	return fd;
}

/* No host means every address: of both families, where the kernel has IPv6. */
static int open_socket(const char *text, struct error *error)
{
	struct address address = {};
	int fd = split_address(text, &address, error);

	if (fd)
		return fd;
	fd = listen_on_host(address.host[0] ? address.host : "::", address.port);
	if (!address.host[0] && (fd == -EAFNOSUPPORT || fd == -EADDRNOTAVAIL))
		fd = listen_on_host("0.0.0.0", address.port);
	return fd < 0 ? error_errno(error, fd, "cannot listen on %s", text) : fd;
}

static int start(struct server *server, const char *address, struct event_base *loop,
		 struct error *error)
{
	CLEANUP(close_fd) int fd = open_socket(address, error);
	struct evhttp_bound_socket *bound;

	if (fd < 0)
		return fd;
	server->http = evhttp_new(loop);
	bound = server->http ? evhttp_accept_socket_with_handle(server->http, fd) : NULL;
	if (!bound)
		return error_no_memory(error);
	take_fd(&fd); /* the server closes it now */
	server->clients = clients_new(loop, evhttp_bound_socket_get_listener(bound));
	if (!server->clients)
		return error_no_memory(error);
	evhttp_set_bevcb(server->http, clients_admit, server->clients);
	evhttp_set_gencb(server->http, on_request, server);
	evhttp_set_timeout(server->http, IDLE_TIMEOUT_S);
	evhttp_set_max_headers_size(server->http, HEADERS_MAX_BYTES);
	evhttp_set_max_body_size(server->http, 0);
	return 0;
}

int server_open(const char *address, struct event_base *loop, const struct server_page *page,
		struct server **opened, struct error *error)
{
	struct server *server = calloc(1, sizeof(*server));
	int result;

	if (!server)
		return error_no_memory(error);
	server->source = *page;
	result = start(server, address, loop, error);
	if (result)
		server_close(server);
	else
		*opened = server;
	return result;
}

void server_close(struct server *server)
{
	if (!server)
		return;
	if (server->http)
		evhttp_free(server->http);
	clients_free(server->clients);
	scrape_unref(server->scrape);
	free(server);
}
