// SPDX-License-Identifier: Apache-2.0
/* `cgtide report` on logs of constructed workloads, and both pages in Chromium. */
#include <zlib.h>

#include "integration/harness/logs.h"
#include "integration/harness/runs.h"

#define GIB (1024 * MIB)

static const char *column(const json_t *segment, const char *resource, const char *field)
{
	const char *list = "";
	json_t *row;

	for_each_event(row, at(segment, resource))
		list = text("%s%s ", list, has(row, field) ? dump(row, field) : "-");
	return list;
}

static const char *workspaces(void)
{
	begin_log();
	log_event("usage", 0, "'cgroup':'/','kind':'host'", log_use(9000, 60000, 60000, ""));
	log_event("usage", 0, log_pod("a", "java"), log_use(500, 500, 3000, ""));
	log_event("usage", 0, log_container("a", "ide"),
		  log_use(500, 500, 3000, ",'runtime':'java'"));
	log_event("usage", 0, log_pod("b", "java"), log_use(2500, 1024, 1024, ""));
	log_event("memory_bucket", 5, log_pod("c", "java"), "'used':21474836480");
	log_event("cpu_bucket", 5, log_pod("c", "java"), "'used':1.001");
	log_event("cgroup_exit", 9, log_pod("d", "go"), log_use(100, 0, 200, ""));
	log_event("usage", 0,
		  "'cgroup':'/s/db.service','kind':'service','unit':'db.service','runtime':'go'",
		  log_use(100, 1500, 1500, ""));
	log_event("usage", 0, "'cgroup':'/pods','kind':'cgroup'", log_use(100, 9000, 9000, ""));
	return end_log();
}

static void what_java_needs_compared_with_go(void **state)
{
	const char *log = workspaces();
	json_t *report = REPORT(log);
	json_t *java = named(at(report, "segments"), "java");

	assert_int_equal(json_array_size(at(report, "workloads")), 5);
	assert_int_equal(number(java, "workloads"), 3);
	assert_string_equal(column(java, "memory", "reached"), "3 2 1 1 1 - ");
	assert_string_equal(column(java, "memory", "fits"), "1 0 1 0 0 1 ");
	assert_string_equal(column(java, "cpu", "reached"), "3 2 1 0 0 0 - ");
	assert_string_equal(column(named(at(report, "segments"), "go"), "memory", "fits"),
			    "1 1 0 0 0 0 ");
	assert_int_equal(number(named(at(report, "workloads"), "dev/a"), "memory_fits_bytes"),
			 4 * GIB);
	assert_int_equal(
		number(named(at(REPORT(log, "--by", "team"), "segments"), "t-go"), "workloads"), 1);
	assert_contains(agent_stderr(cgtide_run(ARGS("report", log, "--by", "taem"))),
			"named taem");
	assert_int_equal(json_array_size(at(REPORT(log, "--namespace", "dev"), "workloads")), 4);
}

static void advice_weighs_time_and_not_events(void **state)
{
	const char *asked = ",'memory_request_bytes':1073741824,'memory_limit_bytes':2147483648";
	json_t *sizing;
	json_t *web;

	begin_log();
	/* Two hours at 100 MiB in 13 heartbeats, then 100 seconds at 400 MiB in 20 events. */
	for (int i = 0; i <= 12; i++)
		log_event("usage", i * 600, log_container("web-1", "web"),
			  log_use(200, 100, 100, asked));
	for (int i = 1; i <= 20; i++) {
		log_event("sample", 7200 + i * 5, log_container("web-1", "web"),
			  log_use(1000, 400, 500, asked));
		log_event("usage", 7200 + i * 5, log_container("web-1", "web"),
			  log_use(1000, 400, 500, asked));
	}
	log_event("usage", 7000, log_container("new-1", "new"), log_use(100, 10, 10, ""));
	for (int i = 0; i < 10; i++)
		log_event("cgroup_exit", i, log_container(text("job-%d", i), "job"),
			  log_use(100, 0, 128,
				  ",'duration_us':5000000,'memory_limit_bytes':134217728"));
	log_event("agent", 7300, "", "'state':'stopped'");
	sizing = at(REPORT(end_log()), "sizing");

	web = named(sizing, "dev/web/app");
	assert_int_equal(number(web, "observed_us"), 7305 * SEC);
	assert_string_equal(dump(web, "suggested"),
			    "{\"cpu_request_cores\":0.2,\"memory_request_bytes\":104857600,"
			    "\"memory_limit_bytes\":637534208}");
	assert_int_equal(number(at(web, "present"), "memory_limit_bytes"), 2 * GIB);
	assert_string_equal(dump(web, "flags"), "[]");
	assert_false(has(named(sizing, "dev/new/app"), "suggested"));
	assert_int_equal(number(named(sizing, "dev/new/app"), "observed_us"), 305 * SEC);
	assert_string_equal(dump(named(sizing, "dev/job/app"), "flags"), "[\"peak_cut_off\"]");
	assert_int_equal(
		number(at(named(sizing, "dev/job/app"), "suggested"), "memory_limit_bytes"),
		192 * MIB);
}

static const char *a_kill(const char *name)
{
	const char *row =
		text("'cgroup':'/c','kind':'container','container':'%1$s','runtime':'%1$s'", name);

	begin_log();
	log_event("usage", 0, row, log_use(100, 50, 50, ""));
	log_event("usage", 50, row, log_use(100, 90, 120, ""));
	log_event("oom_kill", 60, row,
		  log_use(100, 128, 128,
			  text(",'comm':'%s','constraint':'cgroup','memory_shmem_bytes':9", name)));
	return end_log();
}

static void an_incident_has_what_led_up_to_it(void **state)
{
	const char *log = a_kill("=cmd|`x`!A0;+1");
	json_t *incident = json_array_get(at(REPORT(log), "incidents"), 0);

	assert_int_equal(number(incident, "memory_shmem_bytes"), 9);
	assert_string_equal(column(incident, "before", "earlier_us"), "60000000 10000000 ");
	assert_contains(agent_stdout(cgtide_run(ARGS("report", log))),
			"10s earlier: 90.0MiB, peak 120.0MiB\n");
	assert_contains(agent_stdout(cgtide_run(
				ARGS("report", log, "--format", "csv", "--table", "incidents"))),
			"\",\"'=cmd|'x'!A0;'+1\",\"n1\",");
}

static void a_kill_counts_for_the_row_above_it(void **state)
{
	const char *log;
	json_t *report;

	begin_log();
	log_event("usage", 0, log_pod("a", "go"), log_use(10, 50, 50, ",'cpu_peak_cores':0.24"));
	log_event("oom_kill", 60, log_container("a", "a"),
		  log_use(100, 128, 128, ",'constraint':'cgroup'"));
	log_event("cgroup_exit", 70, log_pod("a", "go"), log_use(10, 0, 900, ""));
	log = end_log();
	report = REPORT(log, "--kind", "pod");
	assert_int_equal(json_array_size(at(report, "sizing")), 1);
	assert_int_equal(number(named(at(report, "sizing"), "dev/a"), "oom_kills"), 1);
	assert_string_equal(dump(named(at(report, "sizing"), "dev/a"), "cpu_peak_cores"), "0.24");
	assert_string_equal(
		column(json_array_get(at(report, "incidents"), 0), "before", "earlier_us"),
		"60000000 ");
	assert_contains(
		agent_stdout(cgtide_run(ARGS("top", "--replay", log, "--kind", "pod"))),
		" 900M      -    1          -         -        -      -  dev/a (exited)\n\n");
	assert_int_equal(
		child_wait(cgtide_run(ARGS("top", "--replay", log, "--at", "03:10"))->child), 2);
}

static void many_replicas_for_a_moment_are_too_little(void **state)
{
	begin_log();
	for (int i = 0; i < 1000; i++)
		log_event("cgroup_exit", 5, log_container(text("%d", i), "web"),
			  log_use(10, 1, 1, ",'duration_us':5000000,'workload_kind':'Deployment'"));
	assert_false(has(named(at(REPORT(end_log()), "sizing"), "dev/web/app"), "suggested"));
}

static void logs_as_people_collect_them(void **state)
{
	const char *plain = workspaces();
	json_t *expected = REPORT(plain);
	char *rest = (char *)text("%s", slurp(plain));
	gzFile packed = gzopen(disk_path("packed"), "w");
	struct agent *agent;
	json_t *report;

	require(packed);
	gzputs(packed, "\xef\xbb\xbf"
		       "cgtide: warning: x\r\n{\"msg\":1}\r\n{\"schema\":1,\"ev\r\n");
	while (*rest)
		gzprintf(packed, "[pod/cgtide-x/cgtide] 2026-01-01T00:00:00Z %s\r\n",
			 strsep(&rest, "\n"));
	gzclose(packed);
	agent = cgtide_launch(&(struct launch){ .input = disk_path("packed") },
			      ARGS("report", "--format", "json", "-", plain));
	assert_int_equal(child_wait(agent->child), 0);
	report = keep(json_loads(agent_stdout(agent), 0, NULL));
	assert_true(json_equal(at(report, "segments"), at(expected, "segments")));
	assert_true(json_equal(at(report, "sizing"), at(expected, "sizing")));
	assert_int_equal(number(report, "duplicates"), 9);
	assert_contains(agent_stderr(agent), "stdin: line 3 skipped: the line is cut off");
	assert_contains(agent_stderr(agent), "lines skipped: 1 cut off, 2 foreign");

	require(!truncate(disk_path("packed"), 300));
	assert_contains(agent_stderr(cgtide_run(ARGS("report", disk_path("packed")))),
			"the compressed data is cut off");
	assert_int_equal(child_wait(cgtide_run(ARGS("report", app_file("x", "hello\n")))->child),
			 2);
	assert_int_equal(child_wait(cgtide_run(ARGS("report", plain, "--html", plain))->child), 2);
}

static int64_t memory_for(int events)
{
	const char *rows[] = { log_container("a", "a"), log_container("b", "b") };
	const char *uses[] = { log_use(100, 50, 60, ""), log_use(300, 70, 80, ""),
			       log_use(900, 20, 90, "") };
	struct agent *agent;

	begin_log();
	for (int i = 0; i < events; i++)
		log_event("sample", i / 2 * 5, rows[i % 2], uses[i % 3]);
	agent = cgtide_launch(
		&(struct launch){ .environment = ARGS("ASAN_OPTIONS=quarantine_size_mb=1") },
		ARGS("report", end_log(), "--html", disk_path("page")));
	assert_int_equal(child_wait(agent->child), 0);
	return agent->child->usage.ru_maxrss * 1024;
}

/* The slack is for the table of recent ids, of which the smaller log touches only half. */
static void memory_does_not_grow_with_the_log(void **state)
{
	int64_t small = memory_for(20000);

	assert_between(memory_for(200000) - small, -MIB, 5 * MIB);
}

static int64_t memory_for_processes(int count)
{
	struct agent *agent;

	begin_log();
	for (int i = 0; i < count; i++) {
		char row[128];

		snprintf(row, sizeof(row),
			 "'cgroup':'/cron','kind':'process','comm':'job','pid':%d", i + 1);
		log_event("usage", i, row,
			  "'interval_us':1000000,'cpu_delta_us':1,'memory_working_set_bytes':1");
		log_event("process_exit", i, row, "");
	}
	agent = cgtide_launch(
		&(struct launch){ .environment = ARGS("ASAN_OPTIONS=quarantine_size_mb=1") },
		ARGS("report", end_log()));
	assert_int_equal(child_wait(agent->child), 0);
	return agent->child->usage.ru_maxrss * 1024;
}

static void ended_processes_take_no_memory(void **state)
{
	int64_t small = memory_for_processes(10000);

	assert_between(memory_for_processes(50000) - small, -MIB, 5 * MIB);
}

static int64_t memory_for_pods(int count)
{
	struct agent *agent;

	begin_log();
	for (int i = 0; i < 2 * count; i++) {
		char row[256];

		snprintf(
			row, sizeof(row),
			"'cgroup':'/pods/%1$036d%2$s','kind':'%3$s','namespace':'ci','pod':'job-%1$d',"
			"'pod_uid':'%1$036d','container':'%2$s'",
			i / 2, i % 2 ? "" : "/app", i % 2 ? "pod" : "container");
		log_event("cgroup_exit", i, row,
			  "'interval_us':1000000,'cpu_delta_us':1,'memory_working_set_bytes':1");
	}
	agent = cgtide_launch(
		&(struct launch){ .environment = ARGS("ASAN_OPTIONS=quarantine_size_mb=1") },
		ARGS("report", end_log(), "--format", "json"));
	assert_int_equal(child_wait(agent->child), 0);
	return agent->child->usage.ru_maxrss * 1024;
}

/* Each is a row of two tables, whose JSON is over half as long. */
static void an_ended_pod_takes_under_two_kibibytes(void **state)
{
	int64_t small = memory_for_pods(2500);

	assert_between((memory_for_pods(25000) - small) / (25000 - 2500), 100, 2048);
}

static int64_t data_limit;

static void limit_data(void)
{
	setrlimit(RLIMIT_DATA, &(struct rlimit){ data_limit, data_limit });
}

static void a_report_is_whole_or_fails(void **state)
{
	int failures = 0;
	const char *whole;
	const char *log;

	begin_log();
	for (int i = 0; i < 5000; i++)
		log_event("usage", i, log_pod(text("job-%d", i), "go"), log_use(100, 50, 60, ""));
	log = end_log();
	whole = agent_stdout(cgtide_run(ARGS("report", log, "--format", "json")));
	cgtide_do_without_sanitizers();
	for (data_limit = 8 * MIB; data_limit <= 24 * MIB; data_limit += MIB) {
		struct agent *agent = cgtide_launch(&(struct launch){ .prepare = limit_data },
						    ARGS("report", log, "--format", "json"));

		if (child_wait(agent->child)) {
			assert_contains(agent_stderr(agent), "memory");
			failures++;
		} else {
			assert_true(strcmp(agent_stdout(agent), whole) == 0);
		}
	}
	assert_between(failures, 1, INT64_MAX);
}

static void both_pages_draw_and_keep_a_name_as_text(void **state)
{
	const char *page = disk_path("page.html");

	cgtide_run(ARGS("report", a_kill("<script>document.title=`owned`</script><img src=x>"),
			"--html", page));
	assert_contains(dom_of(page), "<td>&lt;script&gt;document.title='owned'&lt;/script&gt;");
	assert_contains(slurp(disk_path("chromium.log")), "It needs at least ");

	app_file("app/<img src=x>.py", "a = b'a' * (5 << 20)\n");
	run_report(&(struct run_setup){ .directory = disk_path("app") },
		   ARGS("--deps", "--objects", "--generations", "--html", page, "/usr/bin/python3",
			"-c", "__import__('<img src=x>')"));
	assert_contains(dom_of(page), "%;\">&lt;img src=x&gt;<b>5.");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(what_java_needs_compared_with_go),
		TEST(advice_weighs_time_and_not_events),
		TEST(an_incident_has_what_led_up_to_it),
		TEST(a_kill_counts_for_the_row_above_it),
		TEST(many_replicas_for_a_moment_are_too_little),
		TEST(logs_as_people_collect_them),
		TEST(memory_does_not_grow_with_the_log),
		TEST(ended_processes_take_no_memory),
		TEST(an_ended_pod_takes_under_two_kibibytes),
		TEST(a_report_is_whole_or_fails),
		TEST(both_pages_draw_and_keep_a_name_as_text),
	};

	return harness_main(tests);
}
