/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Finds the event in a line of a log: behind a prefix, inside another record, or in several parts.
 */
#pragma once

#include <jansson.h>

#include "base/error.h"

/* The parts of a line that has not ended yet. All zero is none. */
struct unwrap {
	char *parts;
	size_t length;
};

/*
 * Takes a line that ended in @padding spaces before it was trimmed. Returns zero and sets @object:
 * to a new reference, or to NULL if more parts follow. -EBADMSG for an event that is cut off or too
 * long, -ENOMSG for what is no event, or -ENOMEM.
 */
int unwrap_line(struct unwrap *unwrap, const char *line, size_t padding, json_t **object,
		struct error *error);

/* At the end of a file. -EBADMSG if a line was left unfinished. */
int unwrap_finish(struct unwrap *unwrap, struct error *error);
