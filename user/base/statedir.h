/* SPDX-License-Identifier: Apache-2.0 */
/* The state directory, which one agent holds at a time. */
#pragma once

#include <limits.h>

#include "base/error.h"

#define STATEDIR_DATABASE "state.db"

/* Set @fd to -1 first. */
struct statedir {
	int fd;
	char database[PATH_MAX];
};

/* Makes and locks it, unless that is done. -EBUSY if another process has the lock. */
int statedir_acquire(struct statedir *directory, const char *path, struct error *error);

/* Renames the database, which must be closed, to the same with ".corrupt". */
int statedir_set_aside(const struct statedir *directory, struct error *error);

void statedir_release(struct statedir *directory);
