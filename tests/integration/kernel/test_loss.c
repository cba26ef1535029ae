// SPDX-License-Identifier: Apache-2.0
/* What cannot be kept is counted and said, totals stay right, and the agent recovers. */
#include "integration/harness/agent.h"

#define DEFAULT_CAPACITY 20000
#define PROMISED_CAPACITY 16384
#define EXITS_HELD 16384

static json_t *await_loss(struct agent *agent, const char *counter)
{
	json_t *event;

	do
		event = agent_await(agent, "agent", NULL);
	while (!number(event, counter));
	assert_string_equal(string(event, "state"), "lost");
	return event;
}

static json_t *last_event(const struct agent *agent)
{
	return json_array_get(agent->events, json_array_size(agent->events) - 1);
}

static void assert_total_is_right(struct agent *agent, const char *cgroup)
{
	json_t *sample = agent_fresh_sample(agent, cgroup);

	assert_near(number(sample, "cpu_usage_us"), kernel_cpu_us(cgroup),
		    kernel_cpu_us(cgroup) / 1000);
	assert_near(number(sample, "memory_working_set_bytes"), kernel_working_set(cgroup),
		    MAX(kernel_working_set(cgroup) / 100, MIB));
}

/* The row is back, and counts from here on. */
static void assert_recovers(struct agent *agent, struct worker *worker, const char *cgroup)
{
	int64_t ours_us = number(agent_fresh_sample(agent, cgroup), "cpu_usage_us");
	int64_t kernel_us = kernel_cpu_us(cgroup);

	worker_do(worker, "spin 50");
	assert_near(number(agent_fresh_sample(agent, cgroup), "cpu_usage_us") - ours_us,
		    kernel_cpu_us(cgroup) - kernel_us, 50);
	if (!cgroups_are_v1())
		assert_near(ours_us, kernel_us, 50);
}

/* So many live memory cgroups strain the whole kernel, so only a guest fills the full table. */
static int share_of(int cgroups)
{
	return getenv("TEST_GUEST") ? scaled(cgroups) : cgroups / 10;
}

static void past_the_capacity_of_the_table(void **state)
{
	const int capacity = share_of(DEFAULT_CAPACITY);
	const char *filler = cgroup_make("parent/filler");
	struct agent *agent = agent_watch(
		"bpf",
		ARGS("--period", "500ms", "--samples", "--exclude", text("%s/*", filler),
		     capacity == DEFAULT_CAPACITY ? NULL : text("--max-cgroups=%d", capacity)));
	const char *parent = cgroup_make("parent");
	struct worker *worker;
	const char *late;

	for (int i = 0; i < capacity; i++) {
		cgroup_make_bare(text("%s/%d", filler, i));
		if (i == share_of(PROMISED_CAPACITY)) {
			agent_fresh_sample(agent, parent);
			only_event(agent, "agent", NULL);
		}
	}
	late = cgroup_make("parent/late");
	worker = worker_start(late);
	worker_do(worker, "spin 100; anon 20");
	assert_between(number(await_loss(agent, "lost_cgroups"), "lost_cgroups"), 1,
		       capacity - share_of(PROMISED_CAPACITY));
	assert_total_is_right(agent, parent);
	assert_int_equal(json_array_size(events_of(agent, NULL, late)), 0);

	for (int i = 0; i < capacity; i++)
		cgroup_remove_bare(text("%s/%d", filler, i));
	assert_recovers(agent, worker, late);
	assert_total_is_right(agent, parent);
	agent_stop_lossy(agent);
}

static void too_many_cgroups_at_the_start(void **source)
{
	struct agent *agent;

	for (int i = 0; i < 20; i++)
		cgroup_make(text("%d", i));
	agent = agent_watch(*source, ARGS("--period", "100ms", "--max-cgroups", "16"));
	assert_between(number(await_loss(agent, "lost_cgroups"), "lost_cgroups"), 6, INT64_MAX);
	agent_stop_lossy(agent);
}

/* Some are made below a cgroup that the agent has yet to find. */
static void cgroups_made_during_the_start_are_no_loss(void **source)
{
	const int parents = 200;
	struct child *maker;

	for (int i = 0; i < parents; i++)
		cgroup_make_bare(text("%s/%d", cgroup_root(), i));
	maker = child_fork();
	for (int i = 0; !maker->pid; i = (i + 1) % parents) {
		const char *job = text("%s/%d/job", cgroup_root(), i);

		cgroup_make_bare(job);
		usleep(200);
		cgroup_remove_bare(job);
	}
	for (int i = 0; i < 3; i++)
		agent_stop(agent_watch(*source, ARGS("--exclude", "*/job")));
}

static void stopped_during_a_storm(void **state)
{
	const int processes = scaled(17000);
	const int cgroups = 4000;
	struct agent *agent = agent_watch("bpf", ARGS("--period", "200ms", "--samples",
						      "--processes", "--output-buffer", "64Mi"));
	const char *parent = cgroup_make("parent");
	const char *churn = cgroup_make("parent/churn");
	const char *forks = cgroup_make("parent/forks");
	struct worker *worker = worker_start(forks);
	const char *late;
	json_t *last;

	agent_fresh_sample(agent, parent);
	kill(agent->child->pid, SIGSTOP);
	for (int i = 0; i < 10; i++)
		worker_do(worker, text("forks %d", processes / 10));
	/* The longest names fill the ring soonest. */
	for (int i = 0; i < cgroups; i++) {
		cgroup_make_bare(text("%s/%0250d", churn, i));
		cgroup_remove_bare(text("%s/%0250d", churn, i));
	}
	late = cgroup_make(text("parent/%0250d", 0));
	worker = worker_start(late);
	worker_do(worker, "spin 100");
	kill(agent->child->pid, SIGCONT);

	await_loss(agent, "lost_cgroups");
	assert_recovers(agent, worker, late);
	assert_total_is_right(agent, parent);
	worker_do(worker, "forks 10");
	agent_stop_lossy(agent);

	/* The counters are the whole host's, where others may have lost something too. */
	last = last_event(agent);
	assert_between(number(last, "lost_cgroups"), 1, cgroups);
	assert_between(json_array_size(events_of(agent, "cgroup_exit", NULL)) +
			       number(last, "lost_cgroups"),
		       cgroups + 1, cgroups + 10);
	assert_between(number(last, "lost_process_exits"), MAX(processes - EXITS_HELD, 0),
		       processes);
	assert_between(json_array_size(events_of(agent, "process_exit", forks)) +
			       number(last, "lost_process_exits"),
		       processes, processes + 200);
	assert_int_equal(json_array_size(events_of(agent, "process_exit", late)), 10);
	assert_between(number(last, "missed_periods"), 1, INT64_MAX);
}

static void a_cgroup_too_deep_is_charged_to_its_ancestor(void **state)
{
	struct agent *agent = agent_watch("bpf", ARGS("--period", "100ms", "--samples"));
	const char *name = "top";

	for (int i = 0; i < 40; i++)
		name = text("%s/d", name);
	worker_do(worker_start(cgroup_make(name)), "spin 100; anon 10");
	await_loss(agent, "lost_cgroups");
	assert_total_is_right(agent, cgroup_make("top"));
	agent_stop_lossy(agent);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		EACH_SOURCE_TEST(too_many_cgroups_at_the_start),
		EACH_SOURCE_TEST(cgroups_made_during_the_start_are_no_loss),
		TEST(a_cgroup_too_deep_is_charged_to_its_ancestor),
		TEST(stopped_during_a_storm),
		TEST(past_the_capacity_of_the_table),
	};

	return harness_main(tests);
}
