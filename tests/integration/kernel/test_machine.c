// SPDX-License-Identifier: Apache-2.0
/* Tests that change the whole machine, and so run only in a throw-away guest. */
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>

#include "integration/harness/agent.h"

static void the_host_runs_out_after_a_limit_was_hit(void **state)
{
	struct agent *agent = agent_watch("bpf", ARGS("--period", "1h"));
	const char *cgroup = cgroup_make("hog");
	struct worker *worker = worker_start(cgroup);
	json_t *kill;

	cgroup_limit_memory(cgroup, 32 * MIB);
	worker_tell(worker, "anon 100");
	assert_string_equal(string(agent_await(agent, "oom_kill", cgroup), "constraint"), "cgroup");
	child_wait(worker->child);

	cgroup_limit_memory(cgroup, TEST_ROOT_LIMIT);
	worker = worker_start(cgroup);
	/*
	 * Huge pages are quick to fill, but an exit frees them only after it has let the OOM killer
	 * move on, to the agent. Enough small ones make it free some before that.
	 */
	worker_tell(worker, "anon 100; huge 3000");
	kill = agent_await(agent, "oom_kill", cgroup);
	assert_string_equal(string(kill, "constraint"), "host");
	assert_between(json_array_size(json_object_get(kill, "ramp")), 20, 200);
	assert_true(has(kill, "shape"));
	assert_near(number(json_array_get(json_object_get(kill, "largest_processes"), 0),
			   "growth_bytes"),
		    number(kill, "rss_bytes"), number(kill, "rss_bytes") / 2);
	assert_false(has(kill, "limit_cgroup"));
	assert_int_equal(number(kill, "pid"), worker->child->pid);
	assert_between(number(kill, "rss_bytes"), 900 * MIB, 1536 * MIB);
	assert_between(json_array_size(json_object_get(kill, "largest_processes")), 5, 5);
	agent_stop(agent);
}

static void bring_cpu_back(void *path)
{
	spit(path, "1");
}

static void time_on_a_cpu_that_went_offline(void **state)
{
	const char *online = "/sys/devices/system/cpu/cpu1/online";
	struct agent *agent = agent_watch("bpf", ARGS("--period", "1h", "--samples"));
	const char *cgroup = cgroup_make("row");

	worker_do(worker_start(cgroup), "pin 1; spin 200");
	at_teardown(bring_cpu_back, (void *)online);
	require(spit(online, "0"));
	agent_stop(agent);
	assert_near(number(only_event(agent, "sample", cgroup), "cpu_usage_us"),
		    kernel_cpu_us(cgroup), 200);
}

static void the_wall_clock_jumps(void **source)
{
	const time_t jumps_s[] = { 86400, -2 * 86400, 86400 };
	const char *cgroup = cgroup_make("row");
	int64_t start_us = now_us();
	int64_t sum_us = 0;
	struct agent *agent;
	json_t *event;

	worker_do(worker_start(cgroup), "anon 10");
	agent = agent_watch(*source, ARGS("--period", "100ms", "--samples", "--heartbeat", "1h"));
	for (size_t i = 0; i < COUNT_OF(jumps_s); i++) {
		step_clock(jumps_s[i]);
		/* Samples go on, and take the new time. */
		while (llabs(time_of(agent_await(agent, "sample", cgroup)) - wall_us()) >
		       3600 * SEC)
			continue;
	}
	agent_stop(agent);
	for_each_event(event, events_of(agent, "sample", cgroup)) {
		assert_between(number(event, "interval_us"), 50 * MS, INT64_MAX);
		assert_int_equal(number(event, "cpu_delta_us"), 0);
		sum_us += number(event, "interval_us");
	}
	assert_between(sum_us, 1, now_us() - start_us);
	assert_true(has_reason(only_event(agent, "usage", cgroup), "first"));
}

static const char *own_cgroup;

/* As in a pod: its own cgroup and pid namespaces, and the host's cgroupfs. */
static void enter_namespaces(void)
{
	struct child child = {};

	if (!spit(cgroup_file(own_cgroup, "cgroup.procs"), "0") ||
	    unshare(CLONE_NEWCGROUP | CLONE_NEWPID | CLONE_NEWNS))
		_exit(98);
	child.pid = fork();
	if (child.pid)
		_exit(child_wait(&child));
	if (mount("proc", "/proc", "proc", 0, NULL))
		_exit(98);
}

static void in_private_namespaces(void **state)
{
	const char *cgroup = cgroup_make("neighbour");
	struct agent *agent;
	struct worker *worker;
	json_t *exit;

	own_cgroup = cgroup_make("agent");
	agent = cgtide_launch(&(struct launch){ .prepare = enter_namespaces },
			      ARGS("watch", "--source", "bpf", "--processes", "--cgroup", cgroup));
	agent_await(agent, "agent", NULL);
	worker = worker_start_as(cgroup, "java");
	worker_do(worker, "anon 20");
	worker_end(worker);
	cgroup_remove(cgroup);
	assert_int_equal(number(agent_await(agent, "process_exit", cgroup), "pid"),
			 worker->child->pid);
	exit = agent_await(agent, "cgroup_exit", cgroup);
	assert_near(number(exit, "memory_working_set_peak_bytes"), 20 * MIB, 2 * MIB);
	assert_string_equal(string(exit, "runtime"), "java");
}

/* That is how crun guards its file when it runs as root. */
static void a_launcher_on_a_mount_of_its_own_is_no_command(void **state)
{
	int copy = open_tree(AT_FDCWD, workload_path(), OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
	const char *cgroup = cgroup_make("created");
	struct agent *agent;

	require(copy >= 0);
	worker_start_from(cgroup, text("/proc/self/fd/%d", copy));
	close(copy);
	agent = agent_watch("cgroupfs", ARGS("--period", "100ms", "--samples"));
	assert_false(has(agent_fresh_sample(agent, cgroup), "command"));
	agent_stop(agent);
}

static void enter_cgroup_namespace(void)
{
	if (!spit(cgroup_file(own_cgroup, "cgroup.procs"), "0") || unshare(CLONE_NEWCGROUP))
		_exit(98);
}

static void a_process_outside_the_cgroup_namespace_has_the_hosts_path(void **state)
{
	const char *cgroup = cgroup_make("neighbour/web.service");
	const char *pid = text("%d", worker_start(cgroup)->child->pid);
	struct agent *agent;

	own_cgroup = cgroup_make("pod/agent");
	agent = cgtide_launch(
		&(struct launch){ .prepare = enter_cgroup_namespace },
		ARGS("watch", "--source", "cgroupfs", "--period", "50ms", "--pid", pid));
	assert_string_equal(string(agent_await(agent, "usage", NULL), "cgroup"), cgroup);
}

static void unmount(void *path)
{
	umount2(path, MNT_DETACH);
}

static void assert_state_is_refused(const char *directory, const char *cause)
{
	struct agent *agent =
		agent_watch("cgroupfs", ARGS("--period", "50ms", "--state-dir", directory));

	agent_await(agent, "memory_bucket", NULL);
	agent_stop_lossy(agent);
	assert_contains(agent_stderr(agent), cause);
	assert_between(highest(events_of(agent, "agent", NULL), "store_errors"), 1, INT64_MAX);
}

static void state_on_a_full_or_read_only_disk(void **state)
{
	const char *directory = disk_path("state");
	const char *filler = text("%s/filler", directory);

	require(!mkdir(directory, 0700) && !mount("none", directory, "tmpfs", 0, "size=256k"));
	at_teardown(unmount, (void *)directory);
	agent_stop(agent_watch("cgroupfs", ARGS("--state-dir", directory)));
	worker_start(cgroup_make("row"));
	assert_false(spit(filler, text("%0300000d", 0)));
	assert_state_is_refused(directory, "disk is full");
	require(!unlink(filler) && !mount("none", directory, NULL, MS_REMOUNT | MS_RDONLY, NULL));
	assert_state_is_refused(directory, "read-only");
}

static void hide_btf(void)
{
	if (unshare(CLONE_NEWNS) || mount("none", "/sys/kernel/btf", "tmpfs", 0, NULL))
		_exit(98);
}

static void without_btf(void **state)
{
	assert_falls_back(hide_btf, "no BTF", "CONFIG_DEBUG_INFO_BTF");
}

#define JIT_SWITCH "/proc/sys/net/core/bpf_jit_enable"

static void enable_jit(void *unused)
{
	spit(JIT_SWITCH, "1");
}

/* A kernel that has plain loads then refuses them. */
static void assert_works_interpreted(void)
{
	const char *cgroup = cgroup_make("row");
	struct agent *agent;

	worker_do(worker_start(cgroup), "anon 20");
	agent = agent_watch("bpf", ARGS("--period", "50ms"));
	assert_near(number(agent_await(agent, "usage", cgroup), "memory_working_set_bytes"),
		    kernel_working_set(cgroup), MIB);
	agent_stop(agent);
	assert_contains(agent_stdout(cgtide_run(ARGS("doctor"))), "through a helper");
}

/* From 6.10, arm64 panics when it interprets a program that asks for the current task. */
static void without_the_jit(void **state)
{
	struct utsname system;

	require(!uname(&system) && spit(JIT_SWITCH, "0"));
	at_teardown(enable_jit, NULL);
	if (strcmp(system.machine, "x86_64") != 0 && kernel_is_from("6.10"))
		assert_falls_back(NULL, "BPF's JIT", "bpf_jit_enable=1");
	else
		assert_works_interpreted();
	assert_int_equal(child_wait(cgtide_run(ARGS("run", "--generations", "--", "true"))->child),
			 0);
}

/* This cannot be undone, so it comes last of all. */
static void under_full_lockdown(void **state)
{
	/* Neither the command line nor, as in a container, securityfs tells of it. */
	require(spit("/sys/kernel/security/lockdown", "confidentiality") &&
		!umount("/sys/kernel/security"));
	assert_falls_back(NULL, "refused the BPF programs", "lockdown=integrity");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(the_host_runs_out_after_a_limit_was_hit),
		TEST(in_private_namespaces),
		TEST(a_process_outside_the_cgroup_namespace_has_the_hosts_path),
		TEST(a_launcher_on_a_mount_of_its_own_is_no_command),
		TEST(state_on_a_full_or_read_only_disk),
		TEST(without_btf),
		TEST(without_the_jit),
		EACH_SOURCE_TEST(the_wall_clock_jumps),
		/* Late, as the kernel patches its own code for it, which QEMU 7.2 can trip over. */
		TEST(time_on_a_cpu_that_went_offline),
		TEST(under_full_lockdown),
	};

	harness_require_guest();
	return harness_main(tests);
}
