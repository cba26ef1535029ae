// SPDX-License-Identifier: Apache-2.0
/* What may be wrong by one tick, since the kernel books CPU time that late, and by no more. */
#include "harness/agent.h"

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

/* A guest that counts instructions runs one CPU at a time, which stalls the mover for ticks. */
static void a_spinning_thread_moved_in_mid_period(void **state)
{
	const char *cgroups[] = { cgroup_make("from"), cgroup_make("through"), cgroup_make("to") };
	int64_t slack_us[COUNT_OF(cgroups)] = {};
	struct worker *worker;
	struct agent *agent;

	pin_self(0);
	agent = agent_watch("bpf", ARGS("--period", "1h", "--samples"));
	worker = worker_start(cgroups[0]);
	worker_tell(worker, "pin 1; spin 60000");
	for (size_t i = 1; i < COUNT_OF(cgroups); i++) {
		int64_t start_us;

		usleep(200 * MS);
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		EACH_SOURCE_TEST(one_busy_thread_stays_in_bucket_one),
		TEST(a_spinning_thread_moved_in_mid_period),
	};

	return harness_main(tests);
}
