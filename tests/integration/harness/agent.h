/* SPDX-License-Identifier: Apache-2.0 */
/* Running cgtide as its user does, and reading what it prints. */
#pragma once

#include <jansson.h>

#include "cgroups.h"
#include "children.h"

struct agent {
	struct child *child;
	json_t *events; /* all that were read so far */
	size_t cursor;	/* agent_await() goes on from here */
	const char *out_path;
	const char *err_path;
	FILE *out;
	int64_t deadline_us; /* ends a loop of waits that each succeed */
};

/* How to start it. All zero is the ordinary way. */
struct launch {
	const char *input; /* a file for stdin */
	int stdout_fd;
	const char *const *environment; /* "NAME=value" */
	void (*prepare)(void);		/* runs in the new process */
};

/* Whether it runs under ASan, whose own memory is far more than cgtide's. */
bool cgtide_is_sanitized(void);

/* For the rest of the test, runs the program that this environment variable names. */
void cgtide_use_build(const char *variable);

/* For the rest of a test that limits cgtide's memory. */
void cgtide_do_without_sanitizers(void);

/* Starts `cgtide @arguments`. */
struct agent *cgtide_launch(const struct launch *launch, const char *const *arguments);

/* Runs it to its end. */
struct agent *cgtide_run(const char *const *arguments);

const char *agent_stdout(const struct agent *agent);
const char *agent_stderr(const struct agent *agent);

/* Starts `cgtide watch` on the test's cgroups, and waits until it has started. */
struct agent *agent_watch(const char *source, const char *const *options);

/* The same with BPF, and with @variable, a "NAME=value" or NULL, in its environment. */
struct agent *agent_watch_with(const char *variable, const char *const *options);

/* With BPF and --samples, as on a kernel that hides the switches away from @withheld. */
struct agent *agent_watch_without(const struct worker *withheld, const char *period);

/* Adds to the events what has been printed since. Every line must be JSON. */
void agent_read(struct agent *agent);

/* The next event of @type for @cgroup, or for any if that is NULL. */
json_t *agent_await(struct agent *agent, const char *type, const char *cgroup);

/* A sample of @cgroup whose whole period came after this call. */
json_t *agent_fresh_sample(struct agent *agent, const char *cgroup);

/*
 * Sends SIGTERM, and checks what must hold of any run: status 0, the order and the numbering of the
 * events, and counters that never fall. The first also wants no warning and no loss.
 */
void agent_stop(struct agent *agent);
void agent_stop_lossy(struct agent *agent);

/*
 * With BPF made unusable by @prepare: auto falls back with one warning, --source bpf fails, and
 * doctor explains, each naming the @cause and the @fix.
 */
void assert_falls_back(void (*prepare)(void), const char *cause, const char *fix);

/* The events read so far that are of @type and for @cgroup. Either may be NULL, for any. */
json_t *events_of(const struct agent *agent, const char *type, const char *cgroup);

/* The same, of which there must be just one. */
json_t *only_event(const struct agent *agent, const char *type, const char *cgroup);

#define for_each_event(event, events)   \
	for (struct {                   \
		     const json_t *all; \
		     size_t index;      \
	     } each_ = { events };      \
	     ((event) = json_array_get(each_.all, each_.index)); each_.index++)

/* These fail the test if the field is missing. */
int64_t number(const json_t *event, const char *field);
double real(const json_t *event, const char *field);
const char *string(const json_t *event, const char *field);
const char *dump(const json_t *event, const char *field);
int64_t time_of(const json_t *event);

bool has(const json_t *event, const char *field);
bool has_reason(const json_t *event, const char *reason);

/* The largest value of @field among @events. */
int64_t highest(const json_t *events, const char *field);

/* Releases @value when the test ends. */
json_t *keep(json_t *value);
