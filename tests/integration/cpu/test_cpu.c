// SPDX-License-Identifier: Apache-2.0
/* CPU figures against cpu.stat, or cpuacct.usage on v1. */
#include "integration/harness/agent.h"

#define FAST ARGS("--period", "100ms", "--samples")

/* With nothing running, 0.1%. */
static void assert_sample_equals_kernel(json_t *sample, const char *cgroup)
{
	int64_t kernel = kernel_cpu_us(cgroup);

	assert_near(number(sample, "cpu_usage_us"), kernel, kernel / 1000);
}

static void assert_equals_kernel(struct agent *agent, const char *cgroup)
{
	assert_sample_equals_kernel(agent_fresh_sample(agent, cgroup), cgroup);
}

/* One agent samples it in mid-slice, as it stops. The other must add up many such parts. */
static void a_thread_that_never_switches(void **source)
{
	struct worker *worker;
	struct agent *often;
	struct agent *once;
	const char *cgroup;
	int64_t before_us;

	pin_self(0);
	cgroup = cgroup_make("spinner");
	often = agent_watch(*source, FAST);
	once = agent_watch(*source, ARGS("--period", "1h", "--samples"));
	worker = worker_start(cgroup);
	worker_do(worker, "pin 1");
	worker_tell(worker, "spin 0");
	usleep(SEC);
	before_us = kernel_cpu_us(cgroup);
	agent_stop(once);
	assert_between(number(only_event(once, "sample", cgroup), "cpu_usage_us"), before_us,
		       kernel_cpu_us(cgroup));
	worker_freeze(worker);
	assert_equals_kernel(often, cgroup);
	agent_stop(often);
}

static void a_busy_cgroup_older_than_the_run(void **source)
{
	const char *cgroup = cgroup_make("old");
	struct worker *worker = worker_start(cgroup);
	bool from_attach = cgroups_are_v1() && strcmp(*source, "bpf") == 0;
	struct agent *agent;
	json_t *sample;

	pin_self(0);
	worker_do(worker, "pin 1; spin 300");
	worker_tell(worker, "spin 0");
	agent = agent_watch(*source, FAST);
	sample = agent_await(agent, "sample", cgroup);
	assert_true(has(sample, "preexisting"));
	assert_false(has(sample, "partial"));
	assert_between(number(sample, "cpu_delta_us"), 1, number(sample, "interval_us"));

	worker_freeze(worker);
	sample = agent_fresh_sample(agent, cgroup);
	if (from_attach)
		assert_between(number(sample, "cpu_usage_us"), 1, kernel_cpu_us(cgroup) - 299 * MS);
	else
		assert_near(number(sample, "cpu_usage_us"), kernel_cpu_us(cgroup), tick_us());
	agent_stop(agent);
}

static void thousands_of_short_processes(void **source)
{
	struct agent *agent = agent_watch(*source, FAST);
	const char *cgroup = cgroup_make("forks");
	struct worker *worker = worker_start(cgroup);

	worker_do(worker, "forks 3000");
	assert_equals_kernel(agent, cgroup);
	agent_stop(agent);
}

static void a_tree_whose_children_are_removed(void **source)
{
	struct agent *agent = agent_watch(*source, FAST);
	const char *leaves[] = { cgroup_make("top/a/one"), cgroup_make("top/a/two"),
				 cgroup_make("top/b") };
	const char *middle = cgroup_make("top/a");
	const char *top = cgroup_make("top");

	for (size_t i = 0; i < COUNT_OF(leaves); i++) {
		struct worker *worker = worker_start(leaves[i]);

		worker_do(worker, "spin 150");
		worker_end(worker);
	}
	assert_equals_kernel(agent, middle);
	cgroup_remove(leaves[0]);
	assert_equals_kernel(agent, middle);
	cgroup_remove(leaves[1]);
	cgroup_remove(middle);
	assert_equals_kernel(agent, top);
	assert_equals_kernel(agent, leaves[2]);
	assert_between(kernel_cpu_us(top), 440 * MS, INT64_MAX);
	assert_int_equal(number(agent_await(agent, "sample", leaves[2]), "parent_cgroup_id"),
			 kernel_cgroup_id(top));
	agent_stop(agent);
}

static void a_throttled_cgroup(void **source)
{
	struct agent *agent = agent_watch(*source, FAST);
	const char *cgroup = cgroup_make("outer/throttled");
	const char *sibling = cgroup_make("outer/free");
	struct worker *worker = worker_start(cgroup);
	json_t *sample;

	cgroup_limit_cpu(cgroup_make("outer"), 75 * MS, 50 * MS);
	cgroup_limit_cpu(cgroup, 25 * MS, 100 * MS);
	worker_do(worker, "threads 2 100");
	agent_fresh_sample(agent, cgroup);
	assert_equals_kernel(agent, cgroup);

	sample = agent_fresh_sample(agent, cgroup);
	assert_between(kernel_throttled_us(cgroup), 100 * MS, INT64_MAX);
	assert_int_equal(number(sample, "cpu_throttled_us"), kernel_throttled_us(cgroup));
	assert_string_equal(dump(sample, "cpu_limit_cores"), "0.25");
	if (kernel_wait_us(cgroup) >= 0)
		assert_near(number(sample, "cpu_wait_us"), kernel_wait_us(cgroup), MS);
	else
		assert_false(has(sample, "cpu_wait_us"));

	sample = agent_fresh_sample(agent, sibling);
	assert_string_equal(dump(sample, "cpu_limit_cores"), "1.5");
	assert_int_equal(number(sample, "cpu_throttled_us"), 0);
	agent_stop(agent);
}

/*
 * The two share a CPU, so nearly every slice of one follows a switch that is withheld. Its last
 * slice is long and ends in an exit: one agent samples it midway, and the other has only the exit.
 */
static void a_task_whose_switch_in_was_not_shown(void **state)
{
	struct worker *withheld = worker_start(cgroup_make("withheld"));
	const char *cgroup = cgroup_make("follower");
	struct worker *worker;
	struct agent *often;
	struct agent *once;

	pin_self(0);
	often = agent_watch_without(withheld, "100ms");
	once = agent_watch_without(withheld, "1h");
	worker = worker_start(cgroup);
	worker_do(worker, "pin 1");
	worker_tell(worker, "spin 400");
	worker_do(withheld, "pin 1; spin 250");
	worker_tell(worker, "exit 0");
	child_wait(worker->child);
	assert_equals_kernel(often, cgroup);
	agent_stop(often);
	agent_stop(once);
	assert_sample_equals_kernel(only_event(once, "sample", cgroup), cgroup);
}

static void assert_growth_is_mostly(const char *field, const json_t *before, const json_t *after)
{
	int64_t growth_us = number(after, "cpu_usage_us") - number(before, "cpu_usage_us");

	assert_between(growth_us, 1, INT64_MAX);
	assert_between(number(after, field) - number(before, field), growth_us * 3 / 4, growth_us);
}

static void user_and_system_time_are_told_apart(void **source)
{
	struct agent *agent = agent_watch(*source, FAST);
	const char *user = cgroup_make("user");
	const char *system = cgroup_make("system");
	struct worker *spinner = worker_start(user);
	struct worker *caller = worker_start(system);
	/* Starting is system time, and under emulation as much as a quarter of the spin. */
	json_t *user_before = agent_fresh_sample(agent, user);
	json_t *system_before = agent_fresh_sample(agent, system);

	worker_tell(spinner, "spin 0");
	worker_do(caller, "syscalls 400");
	worker_freeze(spinner);
	assert_growth_is_mostly("cpu_user_us", user_before, agent_fresh_sample(agent, user));
	assert_growth_is_mostly("cpu_system_us", system_before, agent_fresh_sample(agent, system));
	agent_stop(agent);
}

static void two_busy_threads_reach_bucket_two(void **source)
{
	struct agent *agent = agent_watch(*source, FAST);
	const char *cgroup = cgroup_make("busy");
	json_t *event;

	pin_self(0);
	worker_tell(worker_start(cgroup), "pin 0; spin 0");
	worker_tell(worker_start(cgroup), "pin 1; spin 0");
	do
		event = agent_await(agent, "cpu_bucket", cgroup);
	while (real(event, "used") <= 1);
	assert_string_equal(dump(event, "buckets"), "[1,2]");
	agent_stop(agent);
}

static void a_sliver_of_a_period_at_the_end_reaches_no_higher_bucket(void **state)
{
	const char *cgroup = cgroup_make("busy");
	struct agent *agent;
	json_t *sample;

	worker_tell(worker_start(cgroup), "threads 2 0");
	agent = agent_watch("bpf", ARGS("--duration", "200ms", "--samples"));
	child_wait(agent->child);
	agent_stop(agent);
	sample = only_event(agent, "sample", cgroup);
	assert_string_equal(dump(only_event(agent, "cpu_bucket", cgroup), "buckets"), "[1]");
	assert_near(real(sample, "cpu_cores") * MAX(number(sample, "interval_us"), SEC),
		    number(sample, "cpu_delta_us"), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		EACH_SOURCE_TEST(a_thread_that_never_switches),
		EACH_SOURCE_TEST(a_busy_cgroup_older_than_the_run),
		EACH_SOURCE_TEST(thousands_of_short_processes),
		EACH_SOURCE_TEST(a_tree_whose_children_are_removed),
		EACH_SOURCE_TEST(a_throttled_cgroup),
		TEST(a_task_whose_switch_in_was_not_shown),
		EACH_SOURCE_TEST(user_and_system_time_are_told_apart),
		EACH_SOURCE_TEST(two_busy_threads_reach_bucket_two),
		TEST(a_sliver_of_a_period_at_the_end_reaches_no_higher_bucket),
	};

	return harness_main(tests);
}
