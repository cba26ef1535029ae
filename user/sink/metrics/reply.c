// SPDX-License-Identifier: Apache-2.0
#include "sink/metrics/reply.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <stdlib.h>
#include <strings.h>

/* Large enough for few system calls, and small enough to stay in the CPU's cache. */
#define PIECE_BYTES (192 * 1024UL)

struct reply {
	/* One until it has ended, and one while libevent holds the piece. */
	unsigned int references;
	struct evhttp_request *request;
	struct scrape *scrape;
	struct scrape_cursor cursor;
	struct bytes piece;
};

static void reply_unref(const void *data, size_t size, void *context)
{
	struct reply *reply = context;

	if (--reply->references)
		return;
	scrape_unref(reply->scrape);
	bytes_release(&reply->piece);
	free(reply);
}

/* If the client has gone, libevent has left the request for us to free. */
static void on_close(struct evhttp_connection *connection, void *context)
{
	struct reply *reply = context;

	if (!evhttp_request_get_connection(reply->request))
		evhttp_request_free(reply->request);
	reply_unref(NULL, 0, reply);
}

static void send_piece(struct evhttp_connection *connection, void *context)
{
	struct reply *reply = context;
	struct evbuffer *body = evhttp_request_get_output_buffer(reply->request);
	struct bufferevent *socket = evhttp_connection_get_bufferevent(connection);
	struct bytes *piece = &reply->piece;
	bool has_more;

	bytes_clear(piece);
	has_more = scrape_write(reply->scrape, &reply->cursor, PIECE_BYTES, piece);
	/* The status has been sent, so only a broken connection can tell that a part is missing. */
	if (piece->failed || (piece->size && evbuffer_add_reference(body, piece->data, piece->size,
								    reply_unref, reply))) {
		bufferevent_trigger_event(socket, BEV_EVENT_ERROR, BEV_TRIG_DEFER_CALLBACKS);
		return;
	}
	reply->references += piece->size != 0;
	evhttp_send_reply_chunk_with_cb(reply->request, body, has_more ? send_piece : NULL, reply);
	if (!has_more) {
		evhttp_connection_set_closecb(connection, NULL, NULL);
		evhttp_send_reply_end(reply->request);
		reply_unref(NULL, 0, reply);
	}
	/* libevent would take a client that has only closed its own side for one that has gone. */
	bufferevent_disable(socket, EV_READ);
}

/* HTTP/1.0 has no chunks, so its connection must end with the text. 1.1 keeps it without asking. */
static void ignore_keep_alive(struct evkeyvalq *headers)
{
	const char *wish = evhttp_find_header(headers, "Connection");

	if (wish && !strncasecmp(wish, "keep-alive", strlen("keep-alive")))
		evhttp_remove_header(headers, "Connection");
}

bool reply_start(struct evhttp_request *request, struct scrape *scrape)
{
	struct evhttp_connection *connection = evhttp_request_get_connection(request);
	struct reply *reply = malloc(sizeof(*reply));

	if (!reply)
		return false;
	*reply = (struct reply){ 1, request, scrape };
	scrape->references++;
	ignore_keep_alive(evhttp_request_get_input_headers(request));
	evhttp_connection_set_closecb(connection, on_close, reply);
	evhttp_send_reply_start(request, HTTP_OK, "OK");
	send_piece(connection, reply);
	return true;
}
