/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Turns sampled stacks into frames, without ever making the loop wait. Workers read each process's
 * image while it lives, and one more passes images and samples to the helper in their order.
 */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "stacks/protocol.h"

struct event_base;
struct unwinder;

/* Both are called in the loop. */
struct unwinder_observer {
	/* Once for each sample, with its @ticket. @frames is NULL if it is lost. */
	void (*unwound)(void *context, void *ticket, const char *comm, const struct bytes *frames);
	/* @layout is NULL once that program is no longer known. */
	void (*python)(void *context, uint64_t program, const struct python_layout *layout);
	void *context;
};

/* Fails if the helper cannot run. */
int unwinder_open(struct event_base *loop, const struct unwinder_observer *observer,
		  struct unwinder **unwinder, struct error *error);

/* False if a worker hangs. The unwinder then stays, and the process had better end. */
bool unwinder_close(struct unwinder *unwinder);

void unwinder_add(struct unwinder *unwinder, const struct allocation *sample, size_t size,
		  void *ticket);

/* Call after adding some, and every second or so in any case. */
void unwinder_proceed(struct unwinder *unwinder);

/* When the oldest sample that has no answer yet was taken. UINT64_MAX if there is none. */
uint64_t unwinder_oldest_us(const struct unwinder *unwinder);

/* Works without the loop for a moment, at most two seconds. */
void unwinder_wait(struct unwinder *unwinder);
