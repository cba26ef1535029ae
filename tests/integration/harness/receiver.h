/* SPDX-License-Identifier: Apache-2.0 */
/* An HTTP receiver on loopback that misbehaves to order, and records every request. */
#pragma once

#include "agent.h"
#include "net.h"

struct orders;

struct receiver {
	const char *format;
	int port;
	const char *url;
	int fd;
	struct orders *orders; /* shared with its process */
	const char *log_path;
};

/* It refuses connections until receiver_start(). */
struct receiver *receiver_new(const char *format);

/*
 * Starts it, or gives a running one new orders.
 *
 * A script is one word for each request, and its last word repeats: a status, "reset" or "hang"
 * before taking the batch, "lost" to take it and reset, or "small" for 413 to any body over 4,000
 * bytes. "loop" starts the script again.
 */
void receiver_start(struct receiver *receiver, const char *script);

struct receiver *receiver_run(const char *format, const char *script);

/* Further header lines, and a body, for every answer. */
void receiver_set_answer(struct receiver *receiver, const char *headers, const char *body);

/* Objects with "time_us", "target", "headers" (names in lower case), "body" and "taken". */
json_t *receiver_requests(const struct receiver *receiver);
json_t *receiver_await_requests(const struct receiver *receiver, size_t count);

const char *request_header(const json_t *request, const char *name);
