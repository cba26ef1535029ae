// SPDX-License-Identifier: Apache-2.0
#include "logs.h"

#include <time.h>

static FILE *out;
static int run, seq;

static void close_log(void *unused)
{
	if (out)
		fclose(out);
	out = NULL;
}

void begin_log(void)
{
	out = fopen(disk_path("log"), "we");
	require(out);
	at_teardown(close_log, NULL);
	run = seq = 0;
}

void log_restart(void)
{
	run++;
}

const char *end_log(void)
{
	close_log(NULL);
	return disk_path("log");
}

void log_event(const char *type, int second, const char *row, const char *fields)
{
	time_t time = 1767225600 + second;
	char stamp[32];

	strftime(stamp, sizeof(stamp), "%FT%TZ", gmtime(&time));
	seq++;
	fprintf(out,
		"{\"schema\":1,\"event\":\"%s\",\"id\":\"id-%d\",\"seq\":%d,\"run_id\":\"r%d\","
		"\"node\":\"n1\",\"time\":\"%s\"",
		type, seq, seq, run, stamp);
	for (int part = 0; part < 2; part++) {
		const char *c = part ? fields : row;

		fputs(*c ? "," : "", out);
		for (; *c; c++)
			fputc(*c == '`' ? '\'' : *c == '\'' ? '"' : *c, out);
	}
	fputs("}\n", out);
}

const char *log_pod(const char *name, const char *runtime)
{
	return text("'cgroup':'/pods/%1$s','kind':'pod','namespace':'dev','pod':'%1$s',"
		    "'pod_uid':'%1$s','runtime':'%2$s','labels':{'team':'t-%2$s'}",
		    name, runtime);
}

const char *log_container(const char *name, const char *workload)
{
	return text("'cgroup':'/pods/%1$s/c','kind':'container','namespace':'dev','pod':'%1$s',"
		    "'pod_uid':'%1$s','container':'app','workload':'%2$s'",
		    name, workload);
}

const char *log_use(int millicores, int64_t mib, int64_t peak_mib, const char *more)
{
	return text("'interval_us':5000000,'cpu_delta_us':%d,'memory_working_set_bytes':%lld,"
		    "'memory_working_set_peak_bytes':%lld%s",
		    millicores * 5000, mib * MIB, peak_mib * MIB, more);
}

json_t *report_of(const char *const *arguments)
{
	struct agent *agent = cgtide_run(arguments);
	json_t *report = keep(json_loads(agent_stdout(agent), 0, NULL));

	if (child_wait(agent->child) || !report)
		fail_with("no report: %s", agent_stderr(agent));
	return report;
}

const char *dom_of(const char *page)
{
	const char *profile = text("--user-data-dir=%s", disk_path("profile"));
	const char *dom;

	/* Chromium refuses to start as root with its sandbox. */
	assert_int_equal(child_wait(start_tool(
				 "/dev/null",
				 ARGS("chromium", "--headless", "--disable-gpu", "--disable-quic",
				      "--no-first-run", "--disable-background-networking",
				      "--disable-component-update", "--disable-sync", profile,
				      "--host-resolver-rules=MAP * ~NOTFOUND",
				      "--enable-logging=stderr", "--dump-dom",
				      text("file://%s", page), geteuid() ? NULL : "--no-sandbox"))),
			 0);
	dom = slurp(disk_path("chromium.log"));
	assert_null(strstr(dom, ":CONSOLE"));
	assert_null(strstr(dom, "<title>owned"));
	assert_null(strstr(dom, "<img"));
	/* Every other page has a chart. */
	if (!strstr(dom, "<title>cgtide compare"))
		assert_contains(dom,
				"style=\"display: block; box-sizing: border-box; height: 260px");
	return dom;
}
