// SPDX-License-Identifier: Apache-2.0
/* What may be wrong by one tick, since the kernel books CPU time that late, and by no more. */
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "integration/harness/agent.h"

static void assert_stays_in_bucket_one(const char *source, const char *period, int samples)
{
	struct agent *agent = agent_watch(source, ARGS("--period", period, "--samples"));
	const char *cgroup = cgroup_make(text("busy-%s", period));
	struct worker *worker = worker_start(cgroup);

	worker_do(worker, "pin 1");
	worker_tell(worker, "spin 0");
	for (int i = 0; i < samples; i++)
		agent_await(agent, "sample", cgroup);
	agent_stop(agent);
	worker_end(worker);
	assert_string_equal(dump(only_event(agent, "cpu_bucket", cgroup), "buckets"), "[1]");
	assert_between(kernel_cpu_us(cgroup), 500 * MS, INT64_MAX);
}

static void one_busy_thread_stays_in_bucket_one(void **source)
{
	pin_self(0);
	assert_stays_in_bucket_one(*source, "1s", 3);
	assert_stays_in_bucket_one(*source, "100ms", 20);
}

typedef bool reads_cpu_fn(pid_t pid, const struct __ptrace_syscall_info *call);

static bool reads_a_cgroups_cpu(pid_t pid, const struct __ptrace_syscall_info *call)
{
	char path[PATH_MAX] = "";

	if (call->entry.nr != SYS_pread64)
		return call->entry.nr == SYS_bpf;
	return readlink(text("/proc/%d/fd/%d", pid, (int)call->entry.args[0]), path,
			sizeof(path) - 1) > 0 &&
	       strstr(path, "/busy/cpu");
}

/* The CPU clocks of other processes have negative numbers. */
static bool reads_a_cpu_clock(pid_t pid, const struct __ptrace_syscall_info *call)
{
	return call->entry.nr == SYS_clock_gettime && (clockid_t)call->entry.args[0] < 0;
}

/* Keeps the agent from running, as a CPU limit would, between a counter and its timestamp. */
static void hold_up(const struct agent *agent, reads_cpu_fn *reads_cpu, useconds_t hold_us)
{
	struct __ptrace_syscall_info call = {};
	pid_t pid = agent->child->pid;
	bool reading = false;

	require(ptrace(PTRACE_SEIZE, pid, NULL, PTRACE_O_TRACESYSGOOD) == 0);
	require(ptrace(PTRACE_INTERRUPT, pid, NULL, NULL) == 0);
	while (waitpid(pid, NULL, 0) == pid && !reading) {
		require(ptrace(PTRACE_GET_SYSCALL_INFO, pid, sizeof(call), &call) > 0);
		reading = call.op == PTRACE_SYSCALL_INFO_ENTRY && reads_cpu(pid, &call);
		require(ptrace(PTRACE_SYSCALL, pid, NULL, NULL) == 0);
	}
	usleep(hold_us);
	require(ptrace(PTRACE_DETACH, pid, NULL, NULL) == 0);
}

/* Most of the holds end just before another period is due. */
static void assert_holds_add_no_core(struct agent *agent, struct worker *worker, const char *cgroup,
				     reads_cpu_fn *reads_cpu)
{
	static const useconds_t holds_ms[] = { 150, 190, 194, 196, 198 };
	json_t *event;

	worker_do(worker, "pin 1");
	worker_tell(worker, "spin 0");
	for (size_t i = 0; i < COUNT_OF(holds_ms); i++) {
		agent_fresh_sample(agent, cgroup);
		hold_up(agent, reads_cpu, holds_ms[i] * MS);
	}
	agent_fresh_sample(agent, cgroup);
	agent_stop(agent);
	assert_string_equal(dump(only_event(agent, "cpu_bucket", cgroup), "buckets"), "[1]");
	for_each_event(event, events_of(agent, "sample", cgroup))
		assert_between(number(event, "interval_us"), 10 * MS, INT64_MAX);
}

static void holding_up_the_agent_adds_no_core_to_a_cgroup(void **source)
{
	const char *cgroup = cgroup_make("busy");
	struct worker *worker = worker_start(cgroup);

	pin_self(0);
	assert_holds_add_no_core(agent_watch(*source, ARGS("--period", "100ms", "--samples")),
				 worker, cgroup, reads_a_cgroups_cpu);
}

static void holding_up_the_agent_adds_no_core_to_a_process(void **state)
{
	struct worker *worker = worker_start(cgroup_make("busy"));
	const char *pid = text("%d", worker->child->pid);

	pin_self(0);
	assert_holds_add_no_core(
		agent_watch("cgroupfs", ARGS("--period", "100ms", "--samples", "--pid", pid)),
		worker, NULL, reads_a_cpu_clock);
}

/*
 * An @intruder takes the thread's CPU for a moment, well before each move. A guest that counts
 * instructions runs one CPU at a time, which stalls the mover for ticks.
 */
static void assert_moves_are_followed(struct agent *agent, struct worker *intruder)
{
	const char *cgroups[] = { cgroup_make("from"), cgroup_make("through"), cgroup_make("to") };
	int64_t slack_us[COUNT_OF(cgroups)] = {};
	struct worker *worker = worker_start(cgroups[0]);

	worker_tell(worker, "pin 1; spin 60000");
	for (size_t i = 1; i < COUNT_OF(cgroups); i++) {
		int64_t start_us;

		usleep(150 * MS);
		if (intruder)
			worker_do(intruder, "pin 1; spin 1");
		usleep(50 * MS);
		start_us = now_us();
		cgroup_move(cgroups[i], worker->child->pid);
		/* On v1, cpuacct is another hierarchy, and is moved a moment later. */
		if (cgroups_are_v1()) {
			slack_us[i - 1] += now_us() - start_us;
			slack_us[i] += now_us() - start_us;
		}
	}
	usleep(200 * MS);
	worker_freeze(worker);
	agent_stop(agent);
	for (size_t i = 0; i < COUNT_OF(cgroups); i++)
		assert_near(number(only_event(agent, "sample", cgroups[i]), "cpu_usage_us"),
			    kernel_cpu_us(cgroups[i]), tick_us() + slack_us[i]);
}

static void a_spinning_thread_moved_in_mid_period(void **state)
{
	pin_self(0);
	assert_moves_are_followed(agent_watch("bpf", ARGS("--period", "1h", "--samples")), NULL);
}

/* The move erases the scheduler's record of where the slice began. */
static void a_thread_moved_after_a_switch_that_was_not_shown(void **state)
{
	struct worker *withheld = worker_start(cgroup_make("withheld"));

	pin_self(0);
	assert_moves_are_followed(agent_watch_without(withheld, "1h"), withheld);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		EACH_SOURCE_TEST(one_busy_thread_stays_in_bucket_one),
		EACH_SOURCE_TEST(holding_up_the_agent_adds_no_core_to_a_cgroup),
		TEST(holding_up_the_agent_adds_no_core_to_a_process),
		TEST(a_spinning_thread_moved_in_mid_period),
		TEST(a_thread_moved_after_a_switch_that_was_not_shown),
	};

	return harness_main(tests);
}
