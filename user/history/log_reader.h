/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Event logs as people collect them: from many nodes, compressed, with the prefixes of `kubectl
 * logs`, other lines between them, and events twice.
 */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "model/event.h"

/* Valid during the visit. */
struct archived {
	enum event_type type;
	const json_t *object;
	const char *node; /* these three are empty if unknown */
	const char *boot_id;
	const char *run_id;
	struct row row;	      /* without a path on agent events */
	struct sample sample; /* whatever measurements it has, and its time */
};

struct archive_counts {
	uint64_t events;
	uint64_t repeats;
	uint64_t cut_off;
	uint64_t foreign;
};

/* Anything but zero ends the reading, with that result. */
typedef int archive_visitor(void *context, const struct archived *event, struct error *error);

/* Warns of lines that it skips, and shows progress on a terminal. -ENODATA if all are skipped. */
int archive_read(const struct strlist *paths, archive_visitor *visit, void *context,
		 struct archive_counts *counts, struct error *error);
