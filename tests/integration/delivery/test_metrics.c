// SPDX-License-Identifier: Apache-2.0
/* --listen, against the kernel's files and Debian's Prometheus. */
#include <dirent.h>
#include <errno.h>
#include <math.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "integration/harness/agent.h"
#include "integration/harness/net.h"
#include "integration/harness/reclaim.h"

#define UID "11111111-2222-4333-8444-555555555555"

static int port;

static struct agent *listen_with(const char *const *options)
{
	const char *arguments[24] = { "--period", "100ms", "--samples", "--listen" };

	port = free_port();
	arguments[4] = text("127.0.0.1:%d", port);
	for (size_t i = 5; options && *options; i++)
		arguments[i] = *options++;
	return agent_watch("bpf", arguments);
}

static const char *series(const char *family, const char *cgroup)
{
	return text("cgtide_%s{kind=\"cgroup\",cgroup=\"%s\"}", family, cgroup);
}

/* A page that has all up to a sample taken after this call. */
static const char *fresh_page(struct agent *agent, const char *cgroup)
{
	double polls;

	agent_fresh_sample(agent, cgroup);
	polls = metric_in(http_get(port, "/metrics").body, "cgtide_agent_polls_total");
	return await_metric(port, "cgtide_agent_polls_total", polls + 2);
}

static int64_t scaled_metric(const char *page, const char *name, double scale)
{
	if (isnan(metric_in(page, name)))
		fail_with("no %s in %.6000s", name, page);
	return llround(metric_in(page, name) * scale);
}

static void the_figures_are_the_kernels(void **state)
{
	struct agent *agent = listen_with(NULL);
	const char *cgroup = cgroup_make("row");
	struct worker *worker = worker_start(cgroup);
	const char *page;

	cgroup_limit_cpu(cgroup, 50 * MS, 100 * MS);
	worker_do(worker, text("spin 200; anon 30; write 20 %s; write 10 %s; sleep 300",
			       tmpfs_path("a"), disk_path("b")));
	/* A scrape may meet a stale memory.stat, which must not stand once the kernel's is new. */
	fresh_page(agent, cgroup);
	flush_statistics();
	page = fresh_page(agent, cgroup);
	assert_near(scaled_metric(page, series("cpu_usage_seconds_total", cgroup), 1e6),
		    kernel_cpu_us(cgroup), 200);
	assert_near(scaled_metric(page, series("cpu_throttled_seconds_total", cgroup), 1e6),
		    kernel_throttled_us(cgroup), 1);
	assert_between(scaled_metric(page, series("cpu_throttled_periods_total", cgroup), 1), 1,
		       scaled_metric(page, series("cpu_periods_total", cgroup), 1));
	assert_int_equal(scaled_metric(page, series("cpu_limit_cores", cgroup), 1000), 500);
	assert_near(scaled_metric(page, series("memory_working_set_bytes", cgroup), 1),
		    kernel_working_set(cgroup), MIB);
	assert_near(scaled_metric(page, series("memory_anon_bytes", cgroup), 1), 30 * MIB, MIB);
	assert_near(scaled_metric(page, series("memory_shmem_bytes", cgroup), 1), 20 * MIB, MIB);
	assert_near(scaled_metric(page, series("memory_file_bytes", cgroup), 1), 10 * MIB, MIB);
	assert_between(scaled_metric(page, series("memory_kernel_bytes", cgroup), 1), 0, 2 * MIB);
	assert_int_equal(scaled_metric(page, series("oom_kills_total", cgroup), 1), 0);
	if (kernel_wait_us(cgroup) >= 0) {
		assert_near(scaled_metric(page, series("cpu_wait_seconds_total", cgroup), 1e6),
			    kernel_wait_us(cgroup), MS);
		assert_contains(page, series("memory_stalled_seconds_total", cgroup));
		assert_contains(page, series("io_wait_seconds_total", cgroup));
	}
	assert_between(scaled_metric(page, "cgtide_agent_cpu_seconds_total", 1e6), 1, INT64_MAX);
	agent_stop(agent);
}

static void promtool_accepts_hostile_names(void **state)
{
	const char *cgroup = cgroup_make("q\"b\\s}{,=#\t\xff");
	struct agent *agent;
	const char *page;
	int refusing;

	/* This differs only in a byte that is not UTF-8, so both get the same labels. */
	worker_do(worker_start(cgroup_make("q\"b\\s}{,=#\t\xfe")), "anon 10");
	worker_do(worker_start(cgroup), "anon 10");
	loopback_bind(&refusing);
	agent = listen_with(ARGS("--cgroup", "/", "--state-dir", disk_path("state"), "--http",
				 text("http://127.0.0.1:%d", refusing)));
	page = fresh_page(agent, "/");
	assert_promtool_accepts(page);
	assert_near(scaled_metric(page,
				  series("memory_working_set_bytes",
					 text("%s/q\\\"b\\\\s}{,=#\t\xef\xbf\xbd", cgroup_root())),
				  1),
		    20 * MIB, 2 * MIB);
	assert_contains(page, "\ncgtide_receiver_queued_events{receiver=\"default\"} ");
}

static void processes_have_no_pid_label(void **state)
{
	const char *cgroup = cgroup_make("row");
	struct worker *worker = worker_start(cgroup);
	struct agent *agent;
	const char *page;

	worker_do(worker, "name a\\\"\xff; anon 10");
	agent = listen_with(ARGS("--pid", text("%d", worker->child->pid)));
	page = fresh_page(agent, cgroup);
	assert_promtool_accepts(page);
	assert_contains(
		page, text("_bytes{kind=\"process\",comm=\"a\\\\\\\"\xef\xbf\xbd\",cgroup=\"%s\"} ",
			   cgroup));
	agent_stop(agent);
}

/* The first value of a PromQL query, once it has one. */
static double query(int prometheus, const char *expression)
{
	int64_t deadline = now_us() + PATIENCE_US;
	const char *path = "/api/v1/query?query=";
	const char *value;
	double time;

	for (const char *c = expression; *c; c++)
		path = text("%s%%%02X", path, *c);
	while (json_unpack(keep(json_loads(http_get(prometheus, path).body, 0, NULL)),
			   "{s{s[{s[Fs]}]}}", "data", "result", "value", &time, &value)) {
		require(now_us() < deadline);
		usleep(100 * MS);
	}
	return strtod(value, NULL);
}

static int start_prometheus(const char *interval)
{
	int prometheus = free_port();

	require(spit(disk_path("prometheus.yml"),
		     text("scrape_configs: [{job_name: cgtide, scrape_interval: %s, "
			  "static_configs: [{targets: ['127.0.0.1:%d']}]}]\n",
			  interval, port)));
	start_tool("/dev/null",
		   ARGS("prometheus", text("--config.file=%s", disk_path("prometheus.yml")),
			text("--storage.tsdb.path=%s", disk_path("tsdb")),
			text("--web.listen-address=127.0.0.1:%d", prometheus)));
	return prometheus;
}

static void prometheus_finds_a_spike_between_its_scrapes(void **state)
{
	struct agent *agent = listen_with(ARGS("--period", "1s"));
	const char *cgroup = cgroup_make("spiky");
	struct worker *worker = worker_start(cgroup);
	const char *select = text("{cgroup=\"%s\"}", cgroup);
	int prometheus = start_prometheus("3s");

	query(prometheus, text("cgtide_memory_working_set_bytes%s", select));

	/* Held, so that neither a sample nor a scrape can fall within the spike. */
	agent_fresh_sample(agent, cgroup);
	kill(agent->child->pid, SIGSTOP);
	worker_do(worker, "anon 100; sleep 100; free");
	kill(agent->child->pid, SIGCONT);
	assert_near(query(prometheus,
			  text("max_over_time(cgtide_memory_working_set_peak_bytes%s[5m]) > 1e7",
			       select)),
		    100 * MIB, 2 * MIB);
	assert_between(query(prometheus,
			     text("max_over_time(cgtide_memory_working_set_bytes%s[5m])", select)),
		       0, 4 * MIB);
	assert_true(query(prometheus, "min_over_time(up[5m])") == 1);
	agent_stop(agent);
}

/* The files count from the cgroup's start, on v1 too. */
static struct agent *listen_by_files(void)
{
	return agent_watch("cgroupfs",
			   ARGS("--period", "100ms", "--listen", text("127.0.0.1:%d", port)));
}

static void prometheus_sees_no_burst_in_a_restart(void **state)
{
	const char *cgroup = cgroup_make("row");
	struct worker *worker = worker_start(cgroup);
	struct agent *agent;
	int prometheus;

	worker_do(worker, "spin 500");
	port = free_port();
	agent = listen_by_files();
	prometheus = start_prometheus("500ms");
	query(prometheus, series("cpu_usage_seconds_total", cgroup));
	worker_do(worker, "spin 200");
	query(prometheus, text("%s > 0.15", series("cpu_usage_seconds_total", cgroup)));
	agent_stop(agent);
	agent = listen_by_files();
	query(prometheus, text("%s == 0", series("cpu_usage_seconds_total", cgroup)));
	assert_true(query(prometheus, series("cpu_user_seconds_total", cgroup)) == 0);
	assert_between(query(prometheus,
			     text("increase(%s[5m])", series("cpu_usage_seconds_total", cgroup))) *
			       1000,
		       0, 450);
	agent_stop(agent);
}

static void a_peak_stays_for_every_scraper_and_then_goes(void **state)
{
	struct agent *agent = listen_with(ARGS("--peak-window", "2s"));
	const char *cgroup = cgroup_make("spiky");
	const char *peak = series("memory_working_set_peak_bytes", cgroup);
	struct worker *worker = worker_start(cgroup);
	int64_t burst_us = now_us();

	worker_do(worker, "anon 50; free");
	await_metric(port, peak, 49 * MIB);
	while (metric_in(http_get(port, "/metrics").body, peak) >= 49 * MIB) {
		require(now_us() < burst_us + PATIENCE_US);
		usleep(20 * MS);
	}
	assert_between(now_us() - burst_us, 2 * SEC, INT64_MAX);
	agent_stop(agent);
}

static void a_container_goes_on_across_restarts(void **state)
{
	const char *labels =
		"{kind=\"container\",namespace=\"shop\",pod=\"web-1\",container=\"my-app\"}";
	const char *pod = cgroup_make("kubepods/pod" UID);
	const char *links = disk_path("containers");
	const char *logs = disk_path("pods");
	struct agent *agent;
	const char *page;

	require(!mkdir(links, 0755) && !mkdir(logs, 0755) &&
		!mkdir(text("%s/shop_web-1_" UID, logs), 0755));
	agent = listen_with(ARGS("--pod-logs", logs, "--container-logs", links));
	for (int life = 1; life <= 3; life++) {
		const char *container = cgroup_make(text("kubepods/pod" UID "/%064d", life));
		struct worker *worker;

		cgroup_limit_memory(container, 32 * MIB);
		worker = worker_start(container);
		worker_tell(worker, "spin 50; anon 100");
		child_wait(worker->child);
		/* kubelet makes the link only once the container has started. */
		agent_fresh_sample(agent, container);
		require(!symlink("x", text("%s/web-1_shop_my-app-%064d.log", links, life)));
		agent_fresh_sample(agent, container);
		cgroup_remove(container);
	}
	page = fresh_page(agent, pod);
	assert_int_equal(scaled_metric(page, text("cgtide_oom_kills_total%s", labels), 1), 3);
	assert_near(scaled_metric(page, text("cgtide_cpu_usage_seconds_total%s", labels), 1e6),
		    kernel_cpu_us(pod), MS);
	assert_near(scaled_metric(page, text("cgtide_memory_working_set_peak_bytes%s", labels), 1),
		    32 * MIB, MIB);
	assert_int_equal(scaled_metric(page, text("cgtide_memory_limit_bytes%s", labels), 1),
			 32 * MIB);
	assert_null(strstr(page, text("cgtide_memory_working_set_bytes%s", labels)));
	assert_null(strstr(page, "0000000000000001"));
	assert_contains(page, text("cgtide_oom_kills_total{kind=\"pod\",namespace=\"shop\","
				   "pod=\"web-1\",cgroup=\"%s\"} 3\n",
				   pod));
	assert_promtool_accepts(page);
	agent_stop(agent);
}

static void series_are_capped_and_the_dead_make_room(void **state)
{
	const char *cgroups[6];
	struct agent *agent;
	const char *page;
	int count = 0;

	for (size_t i = 0; i < COUNT_OF(cgroups); i++)
		cgroups[i] = cgroup_make(text("row-%zu", i));
	agent = listen_with(ARGS("--max-series", "100"));
	page = fresh_page(agent, cgroups[0]);
	for (const char *at = page; (at = strstr(at + 1, "{kind="));)
		count++;
	assert_between(count, 50, 100);
	assert_between(scaled_metric(page, "cgtide_agent_omitted_rows", 1), 1, 4);

	for (size_t i = 1; i < COUNT_OF(cgroups); i++)
		cgroup_remove(cgroups[i]);
	cgroups[1] = cgroup_make("newcomer");
	page = fresh_page(agent, cgroups[1]);
	assert_contains(page, series("cpu_usage_seconds_total", cgroups[1]));
	assert_int_equal(scaled_metric(page, "cgtide_agent_omitted_rows", 1), 0);
	agent_stop_lossy(agent);
	assert_contains(agent_stderr(agent), "raise --max-series");
}

static void probes_and_wrong_requests(void **state)
{
	struct agent *agent = listen_with(ARGS("--period", "1h"));
	struct agent *second = cgtide_run(ARGS("watch", "--listen", text("127.0.0.1:%d", port)));

	assert_int_equal(http_get(port, "/healthz").status, 200);
	assert_int_equal(http_get(port, "/readyz").status, 503);
	assert_int_equal(http_get(port, "/other").status, 404);
	assert_contains(http_get(port, "/metrics?x=1").head, "text/plain; version=0.0.4");
	assert_int_equal(child_wait(second->child), 1);
	assert_contains(agent_stderr(second), "Address already in use");
	agent_stop(agent);

	agent = listen_with(NULL);
	await_metric(port, "cgtide_agent_polls_total", 1);
	assert_int_equal(http_get(port, "/readyz").status, 200);
	agent_stop(agent);
}

static int count_descriptors(pid_t pid)
{
	DIR *directory = opendir(text("/proc/%d/fd", pid));
	int count = 0;

	require(directory);
	while (readdir(directory))
		count++;
	closedir(directory);
	return count;
}

static void slow_and_idle_clients_starve_nothing(void **state)
{
	const char *request = "GET /metrics HTTP/1.1\r\nHost: x\r\n\r\n";
	const char *flood = text("%s%s%s%s%0100000d", request, request, request, request, 0);
	const char *cgroup = NULL;
	struct agent *agent;
	int before;

	for (int i = 0; i < 300; i++)
		cgroup = cgroup_make(text("row-%d", i));
	agent = listen_with(ARGS("--period", "200ms"));
	fresh_page(agent, cgroup);
	before = count_descriptors(agent->child->pid);
	for (int i = 0; i < 900; i++) {
		int fd = loopback_connect(port);

		/* A third say nothing, a third half a request, and a third never read. */
		require(fd >= 0);
		if (i % 3)
			send(fd, flood, i % 3 == 1 ? 12 : strlen(flood),
			     MSG_DONTWAIT | MSG_NOSIGNAL);
		if (i % 100 == 99) {
			assert_int_equal(http_get(port, "/metrics").status, 200);
			assert_between(count_descriptors(agent->child->pid), before - 8,
				       before + 70);
			agent_fresh_sample(agent, cgroup);
		}
	}
	agent_stop(agent);
}

static void a_line_that_never_ends_is_cut_off(void **state)
{
	const char *request =
		text("POST / HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\n%040000d", 0);
	struct agent *agent = listen_with(NULL);
	int fd = loopback_connect(port);
	char answer[1024];
	ssize_t length;

	send(fd, request, strlen(request), MSG_NOSIGNAL);
	while ((length = read(fd, answer, sizeof(answer))) > 0)
		continue;
	assert_true(length == 0 || errno == ECONNRESET);
	assert_int_equal(http_get(port, "/healthz").status, 200);
	agent_stop(agent);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CACHE_TEST(the_figures_are_the_kernels),
		TEST(promtool_accepts_hostile_names),
		TEST(processes_have_no_pid_label),
		TEST(prometheus_finds_a_spike_between_its_scrapes),
		TEST(prometheus_sees_no_burst_in_a_restart),
		TEST(a_peak_stays_for_every_scraper_and_then_goes),
		TEST(a_container_goes_on_across_restarts),
		TEST(series_are_capped_and_the_dead_make_room),
		TEST(probes_and_wrong_requests),
		TEST(slow_and_idle_clients_starve_nothing),
		TEST(a_line_that_never_ends_is_cut_off),
	};

	return harness_main(tests);
}
