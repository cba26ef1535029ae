/* SPDX-License-Identifier: Apache-2.0 */
/* One receiver's POST, made again for each batch. No secret enters any message from here. */
#pragma once

#include "base/curl.h"
#include "base/token.h"
#include "format/batch.h"

struct request {
	CURL *easy;
	const struct receiver_config *config;
	struct curl_slist *headers;
	char token[TOKEN_MAX + 1];
	char answer[65536]; /* its start */
	size_t answer_length;
	uint64_t wait_s; /* from the format's own header */
};

struct answer {
	long status; /* zero if there was none */
	uint64_t wait_us;
	const char *body;
	char summary[160];
};

/* Reads the token and checks the CA file. Release @request in any case. */
int request_init(struct request *request, const struct receiver_config *config,
		 struct error *error);
void request_release(struct request *request);

/* Readies the handle for @batch, which must last as long. With @afresh, on a new connection. */
int request_prepare(struct request *request, const struct batch *batch, bool afresh);

void request_read_answer(struct request *request, CURLcode code, struct answer *answer);
