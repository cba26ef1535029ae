// SPDX-License-Identifier: Apache-2.0
#include "children.h"

#include <ctype.h>
#include <fcntl.h>
#include <grp.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <time.h>

#include "cgroups.h"

#define NOBODY 65534

bool child_has_ended(struct child *child)
{
	/*
	 * Not assigned directly: QEMU 7.2 stores a wrong condition if that store faults, as after
	 * fork.
	 */
	if (!child->reaped && wait4(child->pid, &child->status, WNOHANG, &child->usage) > 0)
		*(volatile bool *)&child->reaped = true;
	return child->reaped;
}

static void end_child(void *what)
{
	struct child *child = what;

	if (child_has_ended(child))
		return;
	kill(child->pid, SIGKILL);
	child->reaped = wait4(child->pid, &child->status, 0, &child->usage) > 0;
}

struct child *child_fork(void)
{
	struct child *child = scratch(sizeof(*child));

	child->pid = fork();
	require(child->pid >= 0);
	if (child->pid) {
		at_teardown(end_child, child);
	} else {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		signal(SIGPIPE, SIG_DFL);
		signal(SIGHUP, SIG_DFL); /* the tests may run under nohup */
	}
	return child;
}

int child_wait(struct child *child)
{
	int64_t deadline = now_us() + PATIENCE_US;

	while (!child_has_ended(child)) {
		if (now_us() > deadline)
			fail_with("process %d does not end", child->pid);
		usleep(2 * MS);
	}
	return WIFSIGNALED(child->status) ? 128 + WTERMSIG(child->status) :
					    WEXITSTATUS(child->status);
}

int child_wait_long(struct child *child)
{
	for (int64_t end = now_us() + 10 * PATIENCE_US; !child_has_ended(child) && now_us() < end;)
		usleep(20 * MS);
	return child_wait(child);
}

void become_nobody(void)
{
	if (setgroups(0, NULL) || setgid(NOBODY) || setuid(NOBODY))
		_exit(98);
}

struct child *start_tool(const char *input, const char *const *arguments)
{
	const char *log = disk_path(text("%s.log", arguments[0]));
	struct child *child = child_fork();

	harness_keep_evidence(log);
	if (child->pid)
		return child;
	dup2(open(input, O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	dup2(open(log, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644), STDERR_FILENO);
	dup2(STDERR_FILENO, STDOUT_FILENO);
	execvp(arguments[0], (char *const *)arguments);
	perror(arguments[0]);
	_exit(127);
}

static void restore_affinity(void *set)
{
	sched_setaffinity(0, sizeof(cpu_set_t), set);
}

static void confine_self(int first_cpu, int last_cpu)
{
	cpu_set_t *before = scratch(sizeof(*before));
	cpu_set_t set;

	sched_getaffinity(0, sizeof(*before), before);
	if (!CPU_ISSET(0, before) || !CPU_ISSET(1, before))
		harness_skip("needs CPUs 0 and 1");
	at_teardown(restore_affinity, before);
	CPU_ZERO(&set);
	for (int cpu = first_cpu; cpu <= last_cpu; cpu++)
		CPU_SET(cpu, &set);
	require(sched_setaffinity(0, sizeof(set), &set) == 0);
}

void pin_self(int cpu)
{
	confine_self(cpu, cpu);
}

void use_two_cpus(void)
{
	confine_self(0, 1);
}

const char *workload_path(void)
{
	char self[PATH_MAX] = "";

	require(readlink("/proc/self/exe", self, sizeof(self) - 1) > 0);
	return text("%s/workload", dirname(self));
}

static void close_worker(void *what)
{
	struct worker *worker = what;

	close(worker->commands);
	close(worker->answers);
}

/*
 * A move is not one instant: on v1 it is a write to each hierarchy. So that a cgroup's time has
 * one right value, workers are moved in their sleep. This file gives a number only for a sleeper.
 */
static void await_sleep(struct child *child)
{
	const char *path = text("/proc/%d/syscall", child->pid);
	const char *call;

	while ((call = slurp(path)) && *call && !isdigit(*call) && !child_has_ended(child))
		usleep(100);
}

struct worker *worker_start_from(const char *cgroup, const char *program)
{
	struct worker *worker = scratch(sizeof(*worker));
	int commands[2];
	int answers[2];
	char go;

	require(pipe2(commands, O_CLOEXEC) == 0 && pipe2(answers, O_CLOEXEC) == 0);
	worker->child = child_fork();
	if (!worker->child->pid) {
		dup2(commands[0], STDIN_FILENO);
		dup2(answers[1], STDOUT_FILENO);
		/* Before exec(), the agent would find a launcher in a real container. */
		prctl(PR_SET_NAME, "runc:[2:INIT]");
		if (read(STDIN_FILENO, &go, 1) == 1)
			execl(program, program, NULL);
		_exit(127);
	}
	close(commands[0]);
	close(answers[1]);
	worker->commands = commands[1];
	worker->answers = answers[0];
	at_teardown(close_worker, worker);

	await_sleep(worker->child);
	cgroup_move(cgroup, worker->child->pid);
	worker_tell(worker, "");
	worker_do(worker, "");
	return worker;
}

struct worker *worker_start(const char *cgroup)
{
	return worker_start_from(cgroup, workload_path());
}

static void copy_workload(int to)
{
	int from = open(workload_path(), O_RDONLY | O_CLOEXEC);

	require(from >= 0 && to >= 0);
	while (sendfile(to, from, NULL, MIB) > 0)
		continue;
	close(from);
}

struct worker *worker_start_as(const char *cgroup, const char *name)
{
	const char *copy = disk_path(name);
	int to = open(copy, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0755);

	if (to >= 0) {
		copy_workload(to);
		close(to);
	}
	return worker_start_from(cgroup, copy);
}

struct worker *worker_start_in_memory(const char *cgroup, const char *name)
{
	int copy = memfd_create(name, MFD_CLOEXEC);
	struct worker *worker;

	copy_workload(copy);
	worker = worker_start_from(cgroup, text("/proc/self/fd/%d", copy));
	close(copy);
	return worker;
}

void worker_tell(struct worker *worker, const char *commands)
{
	require(dprintf(worker->commands, "%s\n", commands) > 0);
}

void worker_await(struct worker *worker)
{
	struct pollfd answered = { .fd = worker->answers, .events = POLLIN };
	char answer;

	require(poll(&answered, 1, PATIENCE_US / MS) == 1);
	if (read(worker->answers, &answer, 1) != 1)
		fail_with("the workload ended with status %d", child_wait(worker->child));
}

void worker_do(struct worker *worker, const char *commands)
{
	worker_tell(worker, commands);
	worker_await(worker);
}

int64_t worker_cpu_outside_us(const struct worker *worker, const char *cgroup)
{
	struct timespec used;
	clockid_t clock;

	usleep(20 * MS);
	require(!clock_getcpuclockid(worker->child->pid, &clock) && !clock_gettime(clock, &used));
	return used.tv_sec * SEC + used.tv_nsec / 1000 - kernel_cpu_us(cgroup);
}

void await_stop(pid_t pid)
{
	char path[64];
	char state[8] = "running";

	require(waitpid(pid, NULL, WUNTRACED) == pid);
	/* The parent is told first. A read of this file waits until the task has left its CPU. */
	snprintf(path, sizeof(path), "/proc/%d/syscall", pid);
	while (strcmp(state, "running") == 0) {
		int fd = open(path, O_RDONLY | O_CLOEXEC);

		require(fd >= 0 && read(fd, state, sizeof(state) - 1) > 0);
		close(fd);
	}
}

void worker_freeze(struct worker *worker)
{
	kill(worker->child->pid, SIGSTOP);
	await_stop(worker->child->pid);
}

void worker_end(struct worker *worker)
{
	end_child(worker->child);
}

const char *test_program(const char *name)
{
	const char *workload = workload_path();

	return text("%.*s/../programs/%s", (int)(strrchr(workload, '/') - workload), workload,
		    name);
}
