// SPDX-License-Identifier: Apache-2.0
/* The command, runtime and runtimes of a cgroup. */
#include "integration/harness/agent.h"

static void assert_named(const json_t *event, const char *command, const char *runtime,
			 const char *runtimes)
{
	assert_string_equal(string(event, "command"), command);
	assert_string_equal(string(event, "runtime"), runtime);
	assert_string_equal(dump(event, "runtimes"), runtimes);
}

static const char *start_workspace(void)
{
	worker_do(worker_start_as(cgroup_make("pod/app"), "java"), "name app server; anon 20");
	worker_do(worker_start_as(cgroup_make("pod/app"), "python3.11"), "anon 5");
	worker_do(worker_start_as(cgroup_make("pod/ide"), "node"), "name code-server; anon 40");
	return cgroup_make("pod");
}

static void idle_processes_older_than_the_run(void **source)
{
	const char *pod = start_workspace();
	struct agent *agent = agent_watch(*source, ARGS("--period", "100ms"));

	assert_named(agent_await(agent, "memory_bucket", pod), "code-server", "node",
		     "[\"java\",\"node\",\"python\"]");
	agent->cursor = 0; /* the rows of a period come in any order */
	assert_named(agent_await(agent, "usage", cgroup_make("pod/app")), "app server", "java",
		     "[\"java\",\"python\"]");
	agent_stop(agent);
}

static void named_processes_are_ignored(void **source)
{
	const char *pod = start_workspace();
	struct agent *agent =
		agent_watch(*source, ARGS("--period", "100ms", "--ignore-command", "code-*"));

	assert_named(agent_await(agent, "usage", pod), "app server", "java",
		     "[\"java\",\"python\"]");
	agent->cursor = 0;
	assert_false(has(agent_await(agent, "usage", cgroup_make("pod/ide")), "command"));
	agent_stop(agent);
}

static void a_job_that_no_sample_saw(void **state)
{
	struct agent *agent = agent_watch("bpf", ARGS("--period", "1h"));
	const char *cgroup = cgroup_make("job");
	const char *const steps[][2] = { { "runc", "anon 50" },
					 { "perl", "" },
					 { "ruby3.1", "anon 30" },
					 { "python3", "anon 3" } };

	for (size_t i = 0; i < COUNT_OF(steps); i++) {
		struct worker *worker = worker_start_as(cgroup, steps[i][0]);

		worker_do(worker, steps[i][1]);
		worker_end(worker);
	}
	cgroup_remove(cgroup);
	assert_named(agent_await(agent, "memory_bucket", cgroup), "ruby3.1", "ruby",
		     "[\"perl\",\"python\",\"ruby\"]");
	assert_named(agent_await(agent, "cgroup_exit", cgroup), "ruby3.1", "ruby",
		     "[\"perl\",\"python\",\"ruby\"]");
	agent_stop(agent);
}

static void only_a_launchers_copy_in_memory_is_ignored(void **source)
{
	const char *before = cgroup_make("before");
	const char *after = cgroup_make("after");
	const char *other = cgroup_make("other");
	struct agent *agent;

	worker_start_in_memory(before, "crun_cloned:/proc/self/exe");
	worker_start_in_memory(before, "runc_cloned:/proc/self/exe");
	worker_start_in_memory(other, "server");
	agent = agent_watch(*source, ARGS("--period", "100ms", "--samples"));
	worker_do(worker_start_in_memory(after, "crun_cloned:/proc/self/exe"), "anon 5");
	assert_false(has(agent_fresh_sample(agent, before), "command"));
	assert_false(has(agent_fresh_sample(agent, after), "command"));
	assert_true(has(agent_fresh_sample(agent, other), "command"));
	agent_stop(agent);
}

static json_t *await_command(struct agent *agent, const char *cgroup, const char *command)
{
	int64_t deadline = now_us() + PATIENCE_US;

	for (;;) {
		json_t *event = agent_await(agent, "usage", cgroup);

		if (has(event, "command") && strcmp(string(event, "command"), command) == 0)
			return event;
		if (now_us() > deadline)
			fail_with("the command never became %s: %s", command, dump(event, NULL));
	}
}

static void the_command_follows_what_runs_now(void **source)
{
	struct agent *agent = agent_watch(*source, ARGS("--period", "100ms", "--heartbeat", "1s"));
	const char *cgroup = cgroup_make("workspace");
	struct worker *build = worker_start_as(cgroup, "java");
	json_t *event;

	worker_do(worker_start_as(cgroup, "node"), "anon 5");
	worker_do(build, "anon 40");
	await_command(agent, cgroup, "java");
	worker_end(build);
	do
		event = agent_await(agent, "usage", cgroup);
	while (strcmp(string(event, "command"), "java") == 0);
	assert_named(event, "node", "node", "[\"java\",\"node\"]");
	agent_stop(agent);
}

/* Nothing runs afterwards that would cause another look at the processes. */
static void a_program_that_lived_within_one_period_is_not_kept(void **state)
{
	struct agent *agent = agent_watch("bpf", ARGS("--period", "100ms", "--heartbeat", "1s"));
	const char *cgroup = cgroup_make("workspace");
	struct worker *build;

	worker_do(worker_start_as(cgroup, "node"), "anon 5");
	await_command(agent, cgroup, "node");
	require(!kill(agent->child->pid, SIGSTOP));
	build = worker_start_as(cgroup, "java");
	worker_do(build, "anon 40");
	worker_end(build);
	require(!kill(agent->child->pid, SIGCONT));
	await_command(agent, cgroup, "java");
	await_command(agent, cgroup, "node");
	agent_stop_lossy(agent);
}

static void an_unknown_language_is_left_out(void **state)
{
	struct agent *agent = agent_watch("bpf", ARGS("--period", "100ms", "--samples"));
	const char *cgroup = cgroup_make("native");
	json_t *sample;

	worker_do(worker_start_as(cgroup, "node_exporter"), "anon 5");
	sample = agent_fresh_sample(agent, cgroup);
	assert_string_equal(string(sample, "command"), "node_exporter");
	assert_false(has(sample, "runtime"));
	assert_false(has(sample, "runtimes"));
	agent_stop(agent);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		EACH_SOURCE_TEST(idle_processes_older_than_the_run),
		EACH_SOURCE_TEST(named_processes_are_ignored),
		TEST(a_job_that_no_sample_saw),
		EACH_SOURCE_TEST(only_a_launchers_copy_in_memory_is_ignored),
		EACH_SOURCE_TEST(the_command_follows_what_runs_now),
		TEST(a_program_that_lived_within_one_period_is_not_kept),
		TEST(an_unknown_language_is_left_out),
	};

	return harness_main(tests);
}
