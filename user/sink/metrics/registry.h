/* SPDX-License-Identifier: Apache-2.0 */
/* The rows' Prometheus series. A series outlives its row, and the next row of that name goes on. */
#pragma once

#include "model/event.h"
#include "source/source.h"

struct registry_config {
	uint64_t max_series;
	uint64_t peak_window_us;
};

struct registry;

/* NULL without memory. */
struct registry *registry_new(const struct registry_config *config);
void registry_free(struct registry *registry);

struct sink *registry_sink(struct registry *registry);

/* Rises with every change, so that a page can be reused until then. */
uint64_t registry_version(const struct registry *registry);

/* Writes the rows' families, and the registry's own. Asks @source for what only files hold. */
void registry_render(struct registry *registry, struct source *source, FILE *out);
