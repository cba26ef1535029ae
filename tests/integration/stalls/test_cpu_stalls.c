// SPDX-License-Identifier: Apache-2.0
/* Stalls for a CPU limit and for other rows, and loads that must give none. */
#include "integration/harness/history.h"
#include "integration/harness/logs.h"
#include "integration/harness/net.h"
#include "integration/harness/peaks.h"
#include "integration/harness/stalls.h"
#include "integration/harness/switches.h"

static struct worker *start_on_one_cpu(const char *cgroup, const char *load)
{
	struct worker *worker = worker_start(cgroup);

	worker_do(worker, text("pin 1; %s", load));
	return worker;
}

/* The limited rows take turns, away from the agents, so that they wait for nothing but a limit. */
static void a_limit_is_named_and_no_neighbour(void **state)
{
	const char *service = cgroup_make("web.service");
	const char *app = container(1), *pod = cgroup_make(POD);
	struct worker *early = worker_start(service), *late = worker_start(app);
	const char *cause = ",cause=\"cpu_limit\"";
	int port = free_port();
	struct agent **agents;
	struct agent *exporter;
	const char *page;
	json_t *ended;

	cgroup_limit_cpu(service, 20 * MS, 100 * MS);
	cgroup_limit_cpu(pod, 20 * MS, 100 * MS);
	start_on_one_cpu(cgroup_make("neighbour"), "pulse 1 2000 97000");
	pin_self(0);
	agents = watchers_start(WATCHERS, NULL);
	exporter = agent_watch("bpf", ARGS("--period", "1s", "--listen", text("127.0.0.1:%d", port),
					   "--state-dir", state_dir()));
	worker_do(early, "pin 1; pulse 1 90000 1000000");
	worker_do(late, "pin 1; pulse 1 90000 1000000 late");
	for (int i = 0; i < WATCHERS; i++) {
		json_t *own = await_stall(agents[i], service, "cpu_limit");
		json_t *pods = await_stall(agents[i], app, "cpu_limit");

		assert_between((int64_t)(real(own, "cpu_cores") * 1000), 0, 150);
		assert_string_equal(string(own, "limit_cgroup"), service);
		assert_string_equal(string(pods, "limit_cgroup"), pod);
		assert_false(has(own, "neighbours") || has(pods, "neighbours"));
		assert_between(share_of(own), 600, 850);
		assert_between(share_of(pods), 600, 850);
		agent_read(agents[i]);
		assert_int_equal(json_array_size(events_of(agents[i], "stall", NULL)), 2);
	}
	page = await_metric(port, service_series("stalled", service, cause), 1);
	assert_true(metric_in(page, service_series("stalls_total", service, cause)) == 1);
	assert_true(metric_in(page, service_series("cpu_limited_seconds_total", service, "")) > 1);
	assert_true(metric_in(page, service_series("cpu_burst_cores", service, "")) > 0.15);
	await_history("stall", service, 1);
	agent_stop(exporter);
	assert_contains(agent_stdout(run_reader("top", ARGS("--at", "2s", "--once"))),
			"% lost to its pod's CPU limit");

	cgroup_limit_cpu(service, 1000 * MS, 100 * MS);
	await_stall(agents[QUICK], service, "cpu_limit");
	ended = agent_await(agents[QUICK], "stall", service);
	assert_string_equal(string(ended, "state"), "ended");
	assert_between(number(ended, "duration_us"), 10 * SEC, PATIENCE_US);
	assert_replays_stalls(agents[QUICK]);
}

static void the_hog_is_blamed_and_not_who_wakes_most(void **state)
{
	const char *victim = cgroup_make("victim"), *hog = cgroup_make("hog");
	const char *light = cgroup_make("light");
	struct agent **agents;
	struct trace *traces[3];
	int64_t hog_us, light_us;

	pin_self(0);
	agents = watchers_start(POLLING, NULL);
	traces[0] = trace_start(start_on_one_cpu(victim, "hogs 1"));
	traces[1] = trace_start(start_on_one_cpu(hog, "hogs 1"));
	traces[2] = trace_start(start_on_one_cpu(light, "pulse 1 60 1000"));
	await_stall(agents[SLOW], victim, "cpu_contention");
	for (size_t i = 0; i < COUNT_OF(traces); i++)
		trace_stop(traces[i]);
	hog_us = trace_waited_us(traces[0], traces[1]);
	light_us = trace_waited_us(traces[0], traces[2]);

	for (int i = 0; i < POLLING; i++) {
		json_t *stall = await_stall(agents[i], victim, "cpu_contention");

		assert_string_equal(string(neighbour_of(stall, 0), "cgroup"), hog);
		assert_near(share_of(neighbour_of(stall, 0)), 1000 * hog_us / (hog_us + light_us),
			    100);
		assert_string_equal(string(neighbour_of(stall, 1), "cgroup"), light);
		assert_near(share_of(neighbour_of(stall, 1)), 1000 * light_us / (hog_us + light_us),
			    100);
		assert_contains(dump(stall, "top_processes"), "\"comm\":\"workload\"");
	}
	assert_replays_stalls(agents[QUICK]);
}

static void rows_that_are_left_out_are_one_unnamed_share(void **state)
{
	const char *victim = cgroup_make("victim");
	struct agent *agent = watchers_start(1, ARGS("--exclude", "*/secret-*"))[QUICK];
	json_t *first;

	start_on_one_cpu(victim, "hogs 1");
	start_on_one_cpu(cgroup_make("secret-1"), "hogs 1");
	start_on_one_cpu(cgroup_make("secret-2"), "hogs 1");
	first = neighbour_of(await_stall(agent, victim, "cpu_contention"), 0);
	assert_int_equal(json_object_size(first), 1);
	assert_between(share_of(first), 900, 1000);
	agent_stop(agent);
	assert_null(strstr(agent_stdout(agent), "secret"));
}

static void assert_no_stall(struct agent **agents, int64_t seconds)
{
	sleep(seconds);
	for (int i = 0; i < WATCHERS; i++) {
		json_t *stall;

		agent_stop(agents[i]);
		for_each_event(stall, events_of(agents[i], "stall", NULL))
			fail_with("%s", json_dumps(stall, JSON_COMPACT));
		assert_between(json_array_size(events_of(agents[i], "usage", NULL)), 1, INT32_MAX);
	}
}

static void a_batch_job_alone_has_no_stall(void **state)
{
	const char *job = cgroup_make("batch.service");
	struct agent **agents = watchers_start(WATCHERS, ARGS("--exclude", "*/batch.service/*"));

	use_two_cpus();
	worker_do(worker_start(cgroup_make("batch.service/a")), "hogs 4");
	worker_do(worker_start(cgroup_make("batch.service/b")), "hogs 4");
	assert_no_stall(agents, 16);
	assert_between(highest(events_of(agents[QUICK], "sample", job), "cpu_queued_us"), 10 * SEC,
		       INT64_MAX);
}

/* `make test-healthy` gives it ten minutes. */
static void a_healthy_node_has_no_stall(void **state)
{
	/* Emulated, waking and compressing cost ten times as much, and would overload the node. */
	int slowness = getenv("TEST_GUEST") ? 10 : 1;
	const char *loads[] = {
		"pulse 1 300 10007",
		"pulse 2 1000 97000",
		"pulse 1 20000 503000",
		text("anon 30; pulse 1 %d %d", 50 * slowness, 1013 * slowness),
		"pulse 1 150000 4100000",
		"sleepers 4",
	};
	const char *seconds = getenv("TEST_HEALTHY_SECONDS");
	struct agent **agents = watchers_start(WATCHERS, NULL);

	for (size_t i = 0; i < COUNT_OF(loads); i++) {
		const char *cgroup = cgroup_make(text("%zu.service", i));

		cgroup_limit_cpu(cgroup, 200 * MS, 100 * MS);
		worker_do(worker_start(cgroup), loads[i]);
	}
	require(spit(disk_path("job"),
		     text("while sleep 2; do head -c %d /dev/zero | gzip >%s; done",
			  2000000 / slowness, disk_path("archive"))));
	worker_tell(worker_start(cgroup_make("cron.service")),
		    text("shell . %s", disk_path("job")));
	assert_no_stall(agents, seconds ? strtol(seconds, NULL, 10) : 16);
}

/* Its `cgroup_exit` has a duration_us too, which is that of its life. */
static void a_stall_that_ends_with_its_cgroup_has_its_own_length(void **source)
{
	struct agent *agent = agent_watch(*source, ARGS("--period", "500ms", "--samples"));
	const char *job = cgroup_make("job.service");
	struct worker *worker = worker_start(job);
	const char *summary = "";
	json_t *ended, *finding;
	int64_t began_us;

	cgroup_limit_cpu(job, 20 * MS, 100 * MS);
	worker_do(worker, "sleep 2000");
	began_us = now_us();
	worker_tell(worker, "spin 0");
	await_stall(agent, job, "cpu_limit");
	kill(worker->child->pid, SIGKILL);
	child_wait(worker->child);
	cgroup_remove(job);
	ended = agent_await(agent, "stall", job);
	assert_string_equal(string(ended, "state"), "ended");
	assert_between(number(ended, "duration_us"), SEC, now_us() - began_us + SEC);
	agent_await(agent, "cgroup_exit", job);
	assert_replays_stalls(agent);
	for_each_event(finding, json_object_get(WHY("--replay", agent->out_path), "findings")) {
		if (strcmp(string(finding, "finding"), "cpu_limit") == 0)
			summary = string(finding, "summary");
	}
	assert_contains(summary, ", for ");
	assert_near((int64_t)(strtod(strstr(summary, ", for ") + strlen(", for "), NULL) * SEC),
		    number(ended, "duration_us"), SEC / 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_limit_is_named_and_no_neighbour),
		TEST(the_hog_is_blamed_and_not_who_wakes_most),
		TEST(rows_that_are_left_out_are_one_unnamed_share),
		EACH_SOURCE_TEST(a_stall_that_ends_with_its_cgroup_has_its_own_length),
		TEST(a_batch_job_alone_has_no_stall),
		TEST(a_healthy_node_has_no_stall),
	};

	return harness_main(tests);
}
