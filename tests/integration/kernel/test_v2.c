// SPDX-License-Identifier: Apache-2.0
/* What only cgroup v2 can do. */
#include "integration/harness/agent.h"

static void a_group_kill_names_each_victim_once(void **state)
{
	struct agent *agent = agent_watch("bpf", ARGS("--period", "1h"));
	const char *pod = cgroup_make("pod");
	struct worker *workers[] = { worker_start(cgroup_make("pod/a")),
				     worker_start(cgroup_make("pod/a")),
				     worker_start(cgroup_make("pod/b")),
				     worker_start(cgroup_make("pod/b")) };
	json_t *kills;

	cgroup_limit_memory(pod, 64 * MIB);
	require(spit(cgroup_file(pod, "memory.oom.group"), "1"));
	for (size_t i = 0; i < COUNT_OF(workers); i++)
		worker_do(workers[i], "sleepers 3; anon 4");
	worker_tell(workers[1], "anon 200");
	for (size_t i = 0; i < COUNT_OF(workers); i++)
		assert_int_equal(child_wait(workers[i]->child), 128 + SIGKILL);
	agent_stop(agent);

	kills = events_of(agent, "oom_kill", NULL);
	assert_int_equal(json_array_size(kills), COUNT_OF(workers));
	for (size_t i = 0; i < COUNT_OF(workers); i++) {
		int mentions = 0;
		json_t *kill;

		for_each_event(kill, kills) {
			mentions += number(kill, "pid") == workers[i]->child->pid;
			assert_string_equal(string(kill, "limit_cgroup"), pod);
		}
		assert_int_equal(mentions, 1);
	}
}

static void the_memory_controller_may_come_and_go(void **source)
{
	struct agent *agent = agent_watch(*source, ARGS("--period", "100ms", "--samples"));
	const char *parent = cgroup_make("parent");
	const char *child = text("%s/child", parent);
	struct worker *worker;
	json_t *sample;

	cgroup_make_bare(child);
	worker = worker_start(child);
	for (int round = 0; round < 2; round++) {
		worker_do(worker, "spin 50; anon 10");
		sample = agent_fresh_sample(agent, child);
		assert_false(has(sample, "memory_working_set_bytes"));
		assert_false(
			has(agent_fresh_sample(agent, child), "memory_working_set_peak_bytes"));
		assert_near(number(sample, "cpu_usage_us"), kernel_cpu_us(child), 50);
		assert_near(number(agent_fresh_sample(agent, parent), "memory_working_set_bytes"),
			    kernel_working_set(parent), MIB);

		require(spit(cgroup_file(parent, "cgroup.subtree_control"), "+memory"));
		worker_do(worker, "anon 20");
		assert_near(number(agent_fresh_sample(agent, child), "memory_working_set_bytes"),
			    20 * MIB, MIB);
		require(spit(cgroup_file(parent, "cgroup.subtree_control"), "-memory"));
	}
	worker_end(worker);
	cgroup_remove(child);
	sample = agent_await(agent, "cgroup_exit", child);
	if (strcmp(*source, "bpf") == 0)
		assert_near(number(sample, "memory_working_set_peak_bytes"), 20 * MIB, 2 * MIB);
	else
		assert_false(has(sample, "memory_working_set_peak_bytes"));
	agent_stop(agent);
}

static void a_short_job_has_its_throttling_and_limit(void **state)
{
	struct agent *agent = agent_watch("bpf", ARGS("--period", "1h"));
	const char *cgroup = cgroup_make("job");
	struct worker *worker = worker_start(cgroup);
	int64_t throttled_us;
	json_t *exit;

	cgroup_limit_cpu(cgroup, 20 * MS, 100 * MS);
	worker_do(worker, "spin 70; sleep 300");
	worker_end(worker);
	usleep(200 * MS);
	throttled_us = kernel_throttled_us(cgroup);
	cgroup_remove(cgroup);
	exit = agent_await(agent, "cgroup_exit", cgroup);
	assert_between(throttled_us, 1, INT64_MAX);
	assert_int_equal(number(exit, "cpu_throttled_us"), throttled_us);
	assert_string_equal(dump(exit, "cpu_limit_cores"), "0.2");
	agent_stop(agent);
}

static void near_limit_takes_memory_high_if_that_is_lower(void **source)
{
	struct agent *agent = agent_watch(*source, ARGS("--period", "100ms", "--samples"));
	const char *cgroup = cgroup_make("slice/service");
	struct worker *worker = worker_start(cgroup);
	json_t *usage;

	assert_false(has(agent_fresh_sample(agent, cgroup), "memory_high_bytes"));
	cgroup_limit_memory(cgroup, 500 * MIB);
	require(spit(cgroup_file(cgroup, "memory.high"), "200M") &&
		spit(cgroup_file(cgroup_make("slice"), "memory.high"), "64M"));
	worker_do(worker, "anon 60");
	do
		usage = agent_await(agent, "usage", cgroup);
	while (!has_reason(usage, "near_limit"));
	assert_int_equal(number(usage, "memory_high_bytes"), 64 * MIB);
	assert_int_equal(number(usage, "memory_limit_bytes"), 500 * MIB);
	agent_stop(agent);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_group_kill_names_each_victim_once),
		EACH_SOURCE_TEST(the_memory_controller_may_come_and_go),
		EACH_SOURCE_TEST(near_limit_takes_memory_high_if_that_is_lower),
		TEST(a_short_job_has_its_throttling_and_limit),
	};

	return harness_main(tests);
}
