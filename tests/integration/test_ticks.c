// SPDX-License-Identifier: Apache-2.0
/* The kernel books CPU time a tick late, which must not lift a thread into the next bucket. */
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

int main(void)
{
	const struct CMUnitTest tests[] = { EACH_SOURCE_TEST(one_busy_thread_stays_in_bucket_one) };

	return harness_main(tests);
}
