// SPDX-License-Identifier: Apache-2.0
/* For a guest whose CPU 1 is isolated and has no tick, as for a packet-processing loop. */
#include "integration/harness/agent.h"

#define PERIODS 40

static struct worker *start_spinner(const char *cgroup)
{
	const char *tickless = slurp("/sys/devices/system/cpu/nohz_full");
	struct worker *worker = worker_start(cgroup);

	assert_string_equal(slurp("/sys/devices/system/cpu/isolated"), "1\n");
	/* Debian's 5.10 is built without it, and keeps its tick. */
	if (tickless)
		assert_string_equal(tickless, "1\n");
	worker_do(worker, "pin 1");
	worker_tell(worker, "spin 0");
	return worker;
}

/* Those that CPU 1 has had, to run a function for another. */
static int64_t interrupts(void)
{
	char *second;

	strtoll(strstr(slurp("/proc/interrupts"), "CAL:") + strlen("CAL:"), &second, 10);
	return strtoll(second, NULL, 10);
}

static void it_is_measured_without_interrupts(void **state)
{
	struct agent *agent = agent_watch("bpf", ARGS("--period", "100ms", "--samples"));
	const char *cgroup = cgroup_make("loop");
	struct worker *worker = start_spinner(cgroup);
	int64_t before;

	agent_fresh_sample(agent, cgroup);
	before = interrupts();
	for (int i = 0; i < PERIODS; i++) {
		int64_t earlier_us = kernel_cpu_us(cgroup);
		int64_t ours_us = number(agent_fresh_sample(agent, cgroup), "cpu_usage_us");

		assert_between(ours_us, earlier_us - MS, kernel_cpu_us(cgroup) + MS);
	}
	/* The kernel's own workers switch it now and then. */
	assert_between(interrupts() - before, 0, PERIODS / 4);
	assert_between(kernel_cpu_us(cgroup), SEC, INT64_MAX);

	worker_end(worker);
	assert_near(number(agent_fresh_sample(agent, cgroup), "cpu_usage_us"),
		    kernel_cpu_us(cgroup), MS);
	agent_stop(agent);
}

static void deaths_elsewhere_do_not_interrupt_it(void **state)
{
	struct agent *agent = agent_watch("bpf", ARGS("--period", "1h"));
	const char *jobs[PERIODS];
	int64_t before;

	for (int i = 0; i < PERIODS; i++) {
		jobs[i] = cgroup_make(text("job-%d", i));
		worker_end(worker_start(jobs[i]));
	}
	start_spinner(cgroup_make("loop"));
	before = interrupts();
	for (int i = 0; i < PERIODS; i++) {
		cgroup_remove(jobs[i]);
		agent_await(agent, "cgroup_exit", jobs[i]);
	}
	assert_between(interrupts() - before, 0, PERIODS / 4);
	agent_stop(agent);
}

/* Its time is booked once a second, so these periods hold one second's worth or two. */
static void its_thread_stays_in_bucket_one(void **state)
{
	struct agent *agent = agent_watch("bpf", ARGS("--period", "1500ms", "--samples"));
	const char *cgroup = cgroup_make("loop");

	start_spinner(cgroup);
	for (int i = 0; i < 6; i++)
		agent_await(agent, "sample", cgroup);
	agent_stop(agent);
	assert_string_equal(dump(only_event(agent, "cpu_bucket", cgroup), "buckets"), "[1]");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(it_is_measured_without_interrupts),
		TEST(deaths_elsewhere_do_not_interrupt_it),
		TEST(its_thread_stays_in_bucket_one),
	};

	if (!getenv("TEST_GUEST")) {
		fputs("These tests run only in a guest: use `make test-vm`.\n", stderr);
		return 1;
	}
	return harness_main(tests);
}
