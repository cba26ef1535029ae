/* SPDX-License-Identifier: Apache-2.0 */
/* Processes that a test starts. Each is killed when the test ends. */
#pragma once

#include <sys/resource.h>

#include "harness.h"

struct child {
	pid_t pid;
	bool reaped;
	int status;
	struct rusage usage;
};

/* Returns in both processes: with a pid of zero in the new one. */
struct child *child_fork(void);

/* Waits for the end. The exit status, or 128 plus the signal. */
int child_wait(struct child *child);

/* The same, for one whose work can take minutes. */
int child_wait_long(struct child *child);

bool child_has_ended(struct child *child);

/* Starts a program from PATH that reads the file @input. It writes to disk_path("NAME.log"). */
struct child *start_tool(const char *input, const char *const *arguments);

/* For a new process. */
void become_nobody(void);

/* Keeps the test, and what it starts from now on, on one CPU. */
void pin_self(int cpu);

/* The same on CPUs 0 and 1, so that a few threads must queue on a machine of any size. */
void use_two_cpus(void);

/* A running workload, which is built from ../puppet/. */
struct worker {
	struct child *child;
	int commands;
	int answers;
};

const char *workload_path(void);

/* The path of what was built from tests/programs/. */
const char *test_program(const char *name);

/* Starts it in @cgroup, which it enters before it runs. */
struct worker *worker_start(const char *cgroup);

/* The same, from a copy of the program that is called @name. */
struct worker *worker_start_as(const char *cgroup, const char *name);

/* The same, from a copy in memory. The process has that descriptor's number as its name. */
struct worker *worker_start_in_memory(const char *cgroup, const char *name);

/* The same, from the copy at @program. */
struct worker *worker_start_from(const char *cgroup, const char *program);

/* Sends a line of commands, and waits for them to be done: in two steps, or in one. */
void worker_tell(struct worker *worker, const char *commands);
void worker_await(struct worker *worker);
void worker_do(struct worker *worker, const char *commands);

/* The time that an idle worker used before it entered @cgroup, where it is alone. */
int64_t worker_cpu_outside_us(const struct worker *worker, const char *cgroup);

/* Waits until a child that was sent SIGSTOP has run its last. */
void await_stop(pid_t pid);

/* Stops it with SIGSTOP, so that its cgroup's counters stand still. */
void worker_freeze(struct worker *worker);

/* Kills and reaps it. */
void worker_end(struct worker *worker);
