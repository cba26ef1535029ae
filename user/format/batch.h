/* SPDX-License-Identifier: Apache-2.0 */
/* The body of one request, filled with as many events as the receiver's limits allow. */
#pragma once

#include "format/wire.h"

struct batch {
	size_t count;
	size_t unfit; /* events passed over: too large for any request, or damaged */
	char *body;   /* these two after batch_finish() */
	size_t length;

	const struct receiver_config *receiver;
	const struct wire_format *format;
	size_t max_events;
	FILE *stream;
};

/* @batch must not move until it is finished. Zero or -ENOMEM. Release it in any case. */
int batch_start(struct batch *batch, const struct receiver_config *receiver, size_t max_events);

/* Takes an event in cgtide's own JSON. False if it has to wait for the next batch. */
bool batch_add(struct batch *batch, const char *event);

/* Zero or -ENOMEM. */
int batch_finish(struct batch *batch);

void batch_release(struct batch *batch);
