// SPDX-License-Identifier: Apache-2.0
/* `report --prometheus`, against real Prometheus and VictoriaMetrics on loopback. */
#include <math.h>

#include "integration/harness/history.h"
#include "integration/harness/logs.h"
#include "integration/harness/receiver.h"
#include "integration/harness/runs.h"

/* Every character that means something in a string or a regular expression. */
#define INSTANCE "n\"1\\|.*}é"

static const char *url_of(int port)
{
	return text("http://127.0.0.1:%d", port);
}

static const char *scrape_config(const char *name, int agent_port, const char *more)
{
	require(spit(
		disk_path(name),
		text("scrape_configs: [{job_name: cgtide, scrape_interval: 500ms, static_configs: "
		     "[{targets: ['127.0.0.1:%d'], labels: {instance: '%s'}}]}]\n%s",
		     agent_port, INSTANCE, more)));
	return disk_path(name);
}

static void await_answer(int port, const char *path, const char *part)
{
	int64_t deadline_us = now_us() + PATIENCE_US;

	while (!strstr(http_get(port, path).body, part)) {
		require(now_us() < deadline_us);
		usleep(100 * MS);
	}
}

static int start_prometheus(int agent_port, const char *more, const char *option)
{
	int port = free_port();

	start_tool("/dev/null",
		   ARGS("prometheus",
			text("--config.file=%s",
			     scrape_config(text("%d.yml", port), agent_port, more)),
			text("--storage.tsdb.path=%s", disk_path(text("tsdb-%d", port))),
			text("--web.listen-address=127.0.0.1:%d", port), option));
	await_port(port);
	return port;
}

static int start_victoria(const char *option)
{
	int port = free_port();

	start_tool("/dev/null",
		   ARGS("victoria-metrics", text("-storageDataPath=%s", disk_path("victoria")),
			text("-httpListenAddr=127.0.0.1:%d", port), "-search.latencyOffset=1ms",
			"-memory.allowedBytes=512MB", option));
	await_port(port);
	return port;
}

/* A step is 10% at most, or the least that a figure can move by. */
static void assert_same_advice(const json_t *scraped, const json_t *stored)
{
	const char *field;
	json_t *value;
	json_t *row;

	for_each_event(row, at(stored, "sizing")) {
		json_t *other = named(at(scraped, "sizing"), string(row, "name"));

		assert_string_equal(dump(other, "at_least"), dump(row, "at_least"));
		assert_int_equal(json_object_size(at(other, "suggested")),
				 json_object_size(at(row, "suggested")));
		json_object_foreach(at(row, "suggested"), field, value) {
			double wanted = json_number_value(value);

			if (fabs(real(at(other, "suggested"), field) - wanted) >
			    fmax(wanted * 0.101, 0.0101))
				fail_with("%s differs: %s\nfrom %s", field, dump(other, NULL),
					  dump(row, NULL));
		}
	}
	assert_string_equal(dump(json_array_get(at(scraped, "segments"), 0), "memory"),
			    dump(json_array_get(at(stored, "segments"), 0), "memory"));
}

static const char *service(const char *name, int64_t limit)
{
	const char *cgroup = cgroup_make(text("system.slice/%s.service", name));

	cgroup_limit_memory(cgroup, limit);
	return cgroup;
}

static void its_advice_is_that_of_the_history(void **state)
{
	const char *up = "/api/v1/query?query=cgtide_agent_omitted_rows";
	int port = free_port();
	struct agent *agent = agent_watch("bpf", ARGS("--period", "500ms", "--samples", "--kind",
						      "service", "--state-dir", state_dir(),
						      "--listen", text("127.0.0.1:%d", port)));
	/* The second can answer only a part of the time at once. */
	const int servers[] = { start_prometheus(port, "", NULL),
				start_prometheus(port, "", "--query.max-samples=120"),
				start_victoria(text("-promscrape.config=%s",
						    scrape_config("victoria.yml", port, ""))) };
	const char *throttled, *killed;
	json_t *stored;

	for (size_t i = 0; i < COUNT_OF(servers); i++)
		await_answer(servers[i], up, "\"value\"");
	throttled = service("throttled", 256 * MIB);
	killed = service("killed", 64 * MIB);
	cgroup_limit_cpu(throttled, 20 * MS, 100 * MS);
	worker_tell(worker_start(throttled), "anon 40; spin 0");
	worker_tell(worker_start(service("spiky", 512 * MIB)), "anon 200; free; anon 50");
	worker_tell(worker_start(service("a \"quoted\" name", 512 * MIB)), "anon 1");
	worker_do(worker_start(killed), "anon 20");
	worker_tell(worker_start(killed), "anon 100");
	for (int i = 0; i < 70; i++)
		agent_await(agent, "sample", throttled);
	agent_stop(agent);
	http_get(servers[2], "/internal/force_flush");
	stored = REPORT("--state-dir", state_dir(), "--min-data", "10s", "--by", "kind");
	assert_int_equal(json_array_size(at(stored, "sizing")), 4);
	for (size_t i = 0; i < COUNT_OF(servers); i++) {
		json_t *scraped = REPORT("--prometheus", url_of(servers[i]), "--min-data", "10s",
					 "--by", "kind", "--since", i == 1 ? "45s" : "7d");

		if (i != 1)
			assert_same_advice(scraped, stored);
		assert_int_equal(
			number(named(at(scraped, "sizing"), "killed.service"), "oom_kills"), 1);
		assert_int_equal(
			number(at(named(at(scraped, "sizing"), "spiky.service"), "suggested"),
			       "memory_limit_bytes"),
			number(at(named(at(stored, "sizing"), "spiky.service"), "suggested"),
			       "memory_limit_bytes"));
	}
}

static void assert_refused(const char *url, int status, const char *cause)
{
	struct agent *report = cgtide_run(ARGS("report", "--prometheus", url));

	assert_contains(agent_stderr(report), cause);
	assert_int_equal(child_wait(report->child), status);
	assert_string_equal(agent_stdout(report), "");
}

static void errors_warnings_and_empty_answers_give_no_advice(void **state)
{
	int closed = free_port();
	int empty = start_prometheus(closed, "", NULL);
	int partial = start_prometheus(
		closed, text("remote_read: [{url: '%s', read_recent: true}]\n", url_of(closed)),
		NULL);

	await_answer(empty, "/-/ready", "is Ready");
	await_answer(partial, "/-/ready", "is Ready");
	assert_refused(url_of(empty), 2, "it has no series of cgtide from");
	assert_refused(url_of(partial), 1, "its answer may be partial");
	assert_refused(text("%s/graph", url_of(empty)), 1, "status 404: this is no Prometheus API");
	assert_refused(url_of(closed), 1, "--prometheus: Could");
}

static void a_token_is_sent_and_never_shown(void **state)
{
	struct receiver *server = receiver_run("prometheus", "401");
	struct agent *report =
		cgtide_run(ARGS("report", "--prometheus", server->url, "--prometheus-token-file",
				app_file("token", "s3cret\r\n")));

	assert_string_equal(request_header(json_array_get(receiver_await_requests(server, 1), 0),
					   "authorization"),
			    "Bearer s3cret");
	assert_contains(agent_stderr(report), "status 401: check --prometheus-token-file");
	assert_null(strstr(agent_stderr(report), "s3cret"));
}

static void a_private_ca_is_trusted_only_when_it_is_given(void **state)
{
	const char *certificate = disk_path("cert.pem");
	const char *url;

	require(!child_wait(start_tool(
		"/dev/null", ARGS("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes",
				  "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1",
				  "-keyout", disk_path("key.pem"), "-out", certificate))));
	url = text("https://127.0.0.1:%d",
		   start_prometheus(
			   free_port(), "",
			   text("--web.config.file=%s",
				app_file("web.yml",
					 text("tls_server_config: {cert_file: %s, key_file: %s}\n",
					      certificate, disk_path("key.pem"))))));
	assert_refused(url, 1, "certificate");
	assert_null(strstr(agent_stderr(cgtide_run(ARGS("report", "--prometheus", url,
							"--prometheus-ca-file", certificate))),
			   "certificate"));
}

static void write_fleet(FILE *out)
{
	static const char *const families[] = { "observed_seconds_total",
						"memory_working_set_peak_bytes",
						"memory_needed_peak_bytes",
						"memory_needed_bytes",
						"cpu_cores",
						"memory_limit_bytes" };
	long long now_ms = wall_us() / MS;

	for (long long hours = 160; hours > 0; hours -= 79) {
		for (int i = 0; i < 10000; i++) {
			for (size_t j = 0; j < COUNT_OF(families); j++)
				fprintf(out,
					"cgtide_%s{instance=\"n%d\",kind=\"container\",namespace=\"team-%d\",workload=\"w%d\","
					"pod=\"w%d-6f7d9c\",container=\"app\"} %lld %lld\n",
					families[j], i % 200, i % 50, i, i,
					j ? 1000000 : (200 - hours) * 3600,
					now_ms - hours * 3600000);
			if (i < 200)
				fprintf(out, "cgtide_agent_omitted_rows{instance=\"n%d\"} 0 %lld\n",
					i, now_ms - hours * 3600000);
		}
	}
}

static void ten_thousand_workloads_over_a_week_fit(void **state)
{
	int port = start_victoria(NULL);
	char *body = NULL;
	size_t size;
	FILE *out = open_memstream(&body, &size);
	struct agent *report;
	int fd;

	write_fleet(out);
	fclose(out);
	fd = loopback_connect(port);
	dprintf(fd, "POST /api/v1/import/prometheus HTTP/1.0\r\nContent-Length: %zu\r\n\r\n%s",
		size, body);
	free(body);
	require(read(fd, scratch(64), 64) > 0);
	http_get(port, "/internal/force_flush");
	await_answer(
		port,
		"/api/v1/query?nocache=1&query=sum(count_over_time(cgtide_memory_limit_bytes[7d]))",
		"\"30000\"");
	report = cgtide_run(ARGS("report", "--prometheus", url_of(port), "--format", "json",
				 "--table", "sizing"));
	assert_int_equal(child_wait(report->child), 0);
	assert_int_equal(
		json_array_size(at(keep(json_loads(agent_stdout(report), 0, NULL)), "sizing")),
		10000);
	if (!cgtide_is_sanitized())
		assert_between(report->child->usage.ru_maxrss * 1024, 0, 256 * MIB);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(its_advice_is_that_of_the_history),
		TEST(errors_warnings_and_empty_answers_give_no_advice),
		TEST(a_token_is_sent_and_never_shown),
		TEST(a_private_ca_is_trusted_only_when_it_is_given),
		TEST(ten_thousand_workloads_over_a_week_fit),
	};

	return harness_main(tests);
}
