/* SPDX-License-Identifier: Apache-2.0 */
/* Running `cgtide run` in a cgroup of the test's, and reading its report. */
#pragma once

#include "agent.h"

struct run {
	struct agent *agent;
	const char *cgroup;
	const char *json_path;
	int status;
	json_t *report;
};

/* How to start it. All zero is the ordinary way. */
struct run_setup {
	const char *input; /* text for stdin */
	const char *directory;
	const char *const *environment;
	bool as_nobody;
	int64_t limit_bytes;
};

struct run *run_start(const struct run_setup *setup, const char *const *arguments);

/* Waits for its end, and checks that it has left no cgroup and no temporary file. */
struct run *run_finish(struct run *run);

/* Both of those, for a run that must succeed. Returns its report. */
json_t *run_report(const struct run_setup *setup, const char *const *arguments);

/* The value at a path of keys such as "deps.ruby.tree". */
json_t *at(const json_t *value, const char *path);

/* The element of @array with this "name". */
json_t *named(const json_t *array, const char *name);

/* The bytes of those @stacks that have a frame of @function. */
int64_t held_in(const json_t *stacks, const char *function);

/* Writes a file in the test's directory, with its parents, for any user. Returns its path. */
const char *app_file(const char *name, const char *content);
