/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What /metrics shows at one moment. The text repeats a row's labels in each of its lines, which
 * makes it several times as large, so it is written piece by piece and never held whole.
 */
#pragma once

#include "sink/metrics/registry.h"
#include "sink/metrics/self.h"

/* Shared by all who are being sent it, so that slow clients cost no copy each. */
struct scrape {
	unsigned int references;
	struct registry_snapshot snapshot;
	struct bytes own; /* the text of the agent's own series; empty until a source is open */
};

/* Where the next piece begins. All zero at first. */
struct scrape_cursor {
	size_t family;
	size_t series;
};

/* Empty, with one reference. NULL without memory. */
struct scrape *scrape_new(void);

/* @scrape may be NULL. */
void scrape_unref(struct scrape *scrape);

/* Replaces its figures with the present ones, and reads files for them. False without memory. */
bool scrape_take(struct scrape *scrape, struct registry *registry, struct self_report *report);

/* Adds text until @out has about @enough bytes. Returns whether there is more. */
bool scrape_write(const struct scrape *scrape, struct scrape_cursor *cursor, size_t enough,
		  struct bytes *out);
