/* SPDX-License-Identifier: Apache-2.0 */
/* The sink in front of the output when there are receivers or a state directory. */
#pragma once

#include "sink/delivery_thread.h"

struct delivery;

/* -EINVAL is the user's mistake, such as a missing token file. */
int delivery_open(const struct delivery_thread_config *config, struct delivery **delivery,
		  struct error *error);

struct sink *delivery_sink(struct delivery *delivery);

/* Call once the source has shown all its rows: the buckets of any others are forgotten. */
void delivery_forget_absent(struct delivery *delivery);

/* As delivery_thread_await_stats(). @delivery may be NULL. */
void delivery_await_stats(struct delivery *delivery);

void delivery_read_stats(struct delivery *delivery, struct delivery_thread_stats *stats);

/* As delivery_thread_stop(). @delivery may be NULL. */
bool delivery_close(struct delivery *delivery);
