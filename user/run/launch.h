/* SPDX-License-Identifier: Apache-2.0 */
/* Starting a program in two steps, so that it can be measured from its first instruction. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/strlist.h"

/* As timeout(1) has them. */
#define EXIT_OWN_FAILURE 125
#define EXIT_NOT_EXECUTABLE 126
#define EXIT_NOT_FOUND 127
#define EXIT_SIGNALLED 128

struct launch {
	pid_t pid;
	int gate_fd;
};

/*
 * Makes a process that waits to run @arguments, with the NAME=VALUE pairs of @environment added.
 * With @aside it gets a process group of its own and no input.
 */
int launch_prepare(struct launch *launch, char *const *arguments, const struct strlist *environment,
		   bool aside, struct error *error);

void launch_release(struct launch *launch);

/* Ends a process that was never released. */
void launch_abandon(struct launch *launch);

/* What a shell makes of a status from wait(2). */
int launch_exit_status(int status);
