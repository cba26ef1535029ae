/* SPDX-License-Identifier: Apache-2.0 */
/* Where the agent's events go: the output, HTTP receivers and /metrics. */
#pragma once

#include "cmd/commands.h"
#include "sink/delivery.h"
#include "sink/metrics/self.h"

/* Zero it first. */
struct outlets {
	struct self_report self; /* the agent keeps its figures of polls up to date */
	struct source *source;	 /* for scrapes; the agent sets it */

	struct receiver_config receivers[RECEIVERS_MAX];
	struct courier_config courier;
	struct output *output;
	struct delivery *delivery;
	struct registry *registry;
	struct server *server;
};

/* Opens them and adds them to @engine. Close @outlets in any case. */
enum status outlets_open(struct outlets *outlets, const struct settings *settings,
			 const struct origin *origin, struct event_base *loop,
			 struct engine *engine, struct error *error);

/* Call once the source is open. */
void outlets_start(struct outlets *outlets, struct source *source);

/* The source's losses and those of the outlets. */
struct losses outlets_count_losses(struct outlets *outlets);

/* Flushes them, and logs what goes wrong. */
enum status outlets_close(struct outlets *outlets);
