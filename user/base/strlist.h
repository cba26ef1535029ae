/* SPDX-License-Identifier: Apache-2.0 */
/* A list of owned strings. All zero is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct strlist {
	char **items;
	size_t count;
};

/* Appends a copy. Zero or -ENOMEM. */
int strlist_add(struct strlist *list, const char *item);

void strlist_clear(struct strlist *list);

/* Whether @text, which may be NULL, is one of @globs or matches one. A star matches slashes too. */
bool strlist_matches(const struct strlist *globs, const char *text);
