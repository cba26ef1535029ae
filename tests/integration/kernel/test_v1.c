// SPDX-License-Identifier: Apache-2.0
/* What only cgroup v1 can do. */
#include "integration/harness/agent.h"

static void a_renamed_cgroup_keeps_its_row(void **source)
{
	struct agent *agent = agent_watch(*source, ARGS("--period", "50ms", "--samples"));
	const char *before = cgroup_make("before/child");
	int64_t id = number(agent_fresh_sample(agent, before), "cgroup_id");

	require(rename(cgroup_file(cgroup_root(), "before"), cgroup_file(cgroup_root(), "after")) ==
		0);
	assert_int_equal(number(agent_fresh_sample(agent, text("%s/after/child", cgroup_root())),
				"cgroup_id"),
			 id);
	agent_stop(agent);
	assert_int_equal(json_array_size(events_of(agent, "cgroup_exit", NULL)), 0);
}

/* BPF counts for the memory cgroup itself. The files have nothing, which must not read as zero. */
static void a_cgroup_with_no_twin_for_cpu(void **source)
{
	struct agent *agent = agent_watch(*source, ARGS("--period", "50ms", "--samples"));
	const char *twinned = cgroup_make("twinned");
	const char *alone = text("%s/alone", cgroup_root());
	struct worker *worker = worker_start(twinned);
	int64_t before_us = kernel_cpu_us(twinned);
	struct agent *replay;
	json_t *sample;

	cgroup_make_bare(alone);
	require(spit(cgroup_file(alone, "cgroup.procs"), text("%d", worker->child->pid)));
	worker_do(worker, "spin 100; anon 10");
	sample = agent_fresh_sample(agent, alone);
	assert_near(number(sample, "memory_working_set_bytes"), kernel_working_set(alone), MIB);
	assert_false(has(sample, "cpu_throttled_us"));
	if (strcmp(*source, "bpf") == 0)
		assert_near(number(sample, "cpu_usage_us"), kernel_cpu_us(twinned) - before_us, MS);
	else
		assert_false(has(sample, "cpu_usage_us") || has(sample, "cpu_cores"));
	agent_stop(agent);

	replay = cgtide_run(ARGS("replay", agent->out_path));
	assert_string_equal(agent_stderr(replay), "");
	agent_read(replay);
	only_event(replay, "memory_bucket", alone);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		EACH_SOURCE_TEST(a_renamed_cgroup_keeps_its_row),
		EACH_SOURCE_TEST(a_cgroup_with_no_twin_for_cpu),
	};

	return harness_main(tests);
}
