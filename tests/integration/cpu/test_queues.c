// SPDX-License-Identifier: Apache-2.0
/* The busiest 100 ms, and the time that tasks wait for a CPU. */
#include <sched.h>

#include "integration/harness/peaks.h"
#include "integration/harness/switches.h"

#define SAMPLED ARGS("--period", "200ms", "--samples")

static int64_t millicores(const json_t *event, const char *field)
{
	return (int64_t)(real(event, field) * 1000);
}

/* Its first period is cut short, and its first pulse may not have come. */
static json_t *settled_sample(struct agent *agent, const char *cgroup)
{
	agent_fresh_sample(agent, cgroup);
	return agent_await(agent, "sample", cgroup);
}

static void two_threads_in_bursts_show_two_cores(void **state)
{
	const char *cgroup = cgroup_make("bursty");
	struct worker *worker = worker_start(cgroup);
	struct agent *agent;
	json_t *sample;

	worker_do(worker, "pulse 2 200000 2000000 apart");
	agent = agent_watch("bpf", ARGS("--period", "4s", "--samples"));
	/* The first period, or one that runs late, can hold part of a third pulse. */
	agent_await(agent, "sample", cgroup);
	do
		sample = agent_await(agent, "sample", cgroup);
	while (llabs(number(sample, "interval_us") - 4 * SEC) > 20 * MS);
	assert_near(millicores(sample, "cpu_cores"), 200, 20);
	assert_near(millicores(sample, "cpu_burst_cores"), 2000, 200);

	/* A usage event and the row's end have the burst of all their span. */
	worker_end(worker);
	cgroup_remove(cgroup);
	assert_near(millicores(agent_await(agent, "cgroup_exit", cgroup), "cpu_burst_cores"), 2000,
		    200);
	assert_near(millicores(only_event(agent, "usage", cgroup), "cpu_burst_cores"), 2000, 200);
	agent_stop(agent);
}

static void a_burst_within_one_window_shows_at_least_half(void **state)
{
	const char *cgroup = cgroup_make("brief");
	struct agent *agent = agent_watch("bpf", UNSAMPLED);
	struct worker *worker = worker_start(cgroup);
	int64_t before_us, true_millicores;

	worker_do(worker, "sleep 200");
	before_us = kernel_cpu_us(cgroup);
	worker_do(worker, "spin 40; sleep 200");
	/* About 400. Waking and sleeping add to it, by milliseconds under emulation. */
	true_millicores = (kernel_cpu_us(cgroup) - before_us) / 100;
	assert_between(millicores(closing_sample(agent, cgroup), "cpu_burst_cores"), 180,
		       true_millicores * 11 / 10);
}

static void a_pods_burst_is_that_of_the_sum(void **state)
{
	const char *together = cgroup_make("together"), *in_turn = cgroup_make("in-turn");
	struct worker *workers[4];
	struct agent *agent;

	for (int i = 0; i < 4; i++) {
		workers[i] =
			worker_start(cgroup_make(text("%s/%d", i < 2 ? "together" : "in-turn", i)));
		worker_do(workers[i], text("pin %d", i % 2));
	}
	agent = agent_watch("bpf", UNSAMPLED);
	worker_tell(workers[0], "spin 400");
	worker_do(workers[1], "spin 400");
	worker_await(workers[0]);
	worker_do(workers[2], "spin 300");
	worker_do(workers[3], "spin 300");
	assert_near(millicores(closing_sample(agent, together), "cpu_burst_cores"), 2000, 200);
	assert_near(millicores(closing_sample(agent, in_turn), "cpu_burst_cores"), 1000, 100);
}

static void queued_time_is_the_run_delay_of_tasks_that_migrate(void **state)
{
	const char *cgroup = cgroup_make("mixed");
	int64_t ours_us, kernels_us;
	struct worker *worker;
	struct agent *agent;
	json_t *sample;

	use_two_cpus();
	worker = worker_start(cgroup);
	agent = agent_watch("bpf", SAMPLED);
	ours_us = number(agent_fresh_sample(agent, cgroup), "cpu_queued_us");
	kernels_us = kernel_run_delay_us(worker);
	worker_do(worker_start(cgroup_make("other")), "pulse 2 3000 11000");
	worker_do(worker, "hogs 2; pulse 3 2000 7000; pulse 2 100 1000");
	worker_tell(worker, "spin 0");
	/* Besides what the balancer does, the first thread is moved as it waits. */
	for (int i = 0; i < 300; i++) {
		cpu_set_t set;

		CPU_ZERO(&set);
		CPU_SET(i % 2, &set);
		require(!sched_setaffinity(worker->child->pid, sizeof(set), &set));
		usleep(10 * MS);
	}
	worker_freeze(worker);
	sample = settled_sample(agent, cgroup);
	kernels_us = kernel_run_delay_us(worker) - kernels_us;
	assert_between(kernels_us, SEC, 1000 * SEC);
	assert_near(number(sample, "cpu_queued_us") - ours_us, kernels_us, kernels_us / 50);
	assert_between(number(sample, "cpu_contended_us"), 1, number(sample, "cpu_queued_us"));
	assert_int_equal(number(sample, "cpu_limited_us"), 0);
	agent_stop(agent);
}

static void under_a_limit_the_throttled_time_is_not_queued(void **state)
{
	const char *cgroup = cgroup_make("pod/app");
	const char *pod = cgroup_make("pod");
	int64_t ours_us, traced_us;
	struct worker *worker;
	struct agent *agent;
	struct trace *trace;
	json_t *sample;

	use_two_cpus();
	worker = worker_start(cgroup);
	cgroup_limit_cpu(*state ? pod : cgroup, 60 * MS, 100 * MS);
	agent = agent_watch("bpf", ARGS("--period", "1s", "--samples"));
	worker_do(worker, "hogs 8");
	worker_freeze(worker);
	ours_us = number(agent_fresh_sample(agent, cgroup), "cpu_queued_us");
	trace = trace_start(worker);
	kill(worker->child->pid, SIGCONT);
	usleep(5 * SEC);
	worker_freeze(worker);
	trace_stop(trace);
	traced_us = trace_waited_us(trace, trace);

	sample = agent_fresh_sample(agent, cgroup);
	assert_near(number(sample, "cpu_queued_us") - ours_us, traced_us, traced_us / 10);
	assert_between(kernel_run_delay_us(worker), 2 * traced_us, 100 * traced_us);
	assert_near(number(sample, "cpu_limited_us"), kernel_throttled_us(*state ? pod : cgroup),
		    number(sample, "cpu_limited_us") / 10);
	assert_int_equal(number(sample, "cpu_limited_by_level"), *state != NULL);
	/* A limit below it is none of the pod's. */
	assert_int_equal(number(agent_fresh_sample(agent, pod), "cpu_limited_us"),
			 *state ? number(sample, "cpu_limited_us") : 0);
	agent_stop(agent);
}

static void waiting_behind_a_sibling_is_no_contention_for_the_parent(void **state)
{
	const char *parent = cgroup_make("parent");
	const char *children[] = { cgroup_make("parent/a"), cgroup_make("parent/b") };
	struct agent *agent = agent_watch("bpf", UNSAMPLED);
	struct worker *first = worker_start(children[0]);
	int64_t queued_us = 0;

	worker_tell(first, "pin 1; spin 1000");
	worker_do(worker_start(children[1]), "pin 1; spin 1000");
	worker_await(first);
	for (size_t i = 0; i < COUNT_OF(children); i++) {
		json_t *sample = closing_sample(agent, children[i]);

		queued_us += number(sample, "cpu_queued_us");
		assert_between(number(sample, "cpu_contended_us"), 800 * MS,
			       number(sample, "cpu_queued_us"));
	}
	assert_near(number(closing_sample(agent, parent), "cpu_queued_us"), queued_us, 2);
	/* What is left is behind the tasks of the machine, and the two had 2 s between them. */
	assert_between(number(closing_sample(agent, parent), "cpu_contended_us"), 0,
		       queued_us - 1600 * MS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(two_threads_in_bursts_show_two_cores),
		TEST(a_burst_within_one_window_shows_at_least_half),
		TEST(a_pods_burst_is_that_of_the_sum),
		TEST(queued_time_is_the_run_delay_of_tasks_that_migrate),
		TEST(under_a_limit_the_throttled_time_is_not_queued),
		SOURCE_TEST(under_a_limit_the_throttled_time_is_not_queued, "the pod's"),
		TEST(waiting_behind_a_sibling_is_no_contention_for_the_parent),
	};

	return harness_main(tests);
}
