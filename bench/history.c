// SPDX-License-Identifier: Apache-2.0
/* What the history costs: room, writes, CPU, and the time to read it. */
#include <sys/stat.h>
#include <time.h>

#include "integration/harness/history.h"
#include "node.h"
#include "victoria.h"

#define BLOCK_PERIODS 240
#define DEFAULT_PERIOD_US (5 * SEC)
#define DAY_S 86400.0

int64_t bytes_of_blocks(void)
{
	struct stat status;
	int64_t bytes = 0;

	for (size_t i = 0; block_path(i) && !stat(block_path(i), &status); i++)
		bytes += status.st_size;
	return bytes;
}

void bench_history_size(void **state)
{
	const int64_t period_us = 250 * MS;
	struct victoria_sizes victoria;
	const int periods = 2 * BLOCK_PERIODS - 4;
	struct agent *agent;
	double values;

	node_populate(300, period_us);
	agent = node_record(period_us, "256Mi");
	node_run(periods, period_us);
	agent_stop_lossy(agent);
	victoria = victoria_store(run_reader("history", ARGS("--events", "sample"))->out_path);
	values = (double)victoria.values;
	report((double)bytes_of_blocks() * 8 / values, "history, a value", "cgtide, with events",
	       "bits");
	report((double)victoria.data_bytes * 8 / values, "history, a value", "VictoriaMetrics",
	       "bits");
	report((double)(victoria.data_bytes + victoria.index_bytes) * 8 / values,
	       "history, a value", "with its index", "bits");
	report((double)bytes_of_blocks() / periods * DAY_S / 5 / MIB, "history, 300 rows",
	       "a day in full", "MiB");
}

/* As the kernel counts them: each time that it has to write a page again. */
static int64_t written_by_history_thread(const struct child *agent)
{
	return number_in(thread_file(agent, "history", "io"), "write_bytes:");
}

/* At the default period, since the kernel writes pages back by the clock. */
void bench_history_writes(void **state)
{
	struct agent *agent;
	int64_t written, kept;

	node_populate(300, DEFAULT_PERIOD_US);
	agent = node_record(DEFAULT_PERIOD_US, "256Mi");
	node_run(4, DEFAULT_PERIOD_US);
	written = written_by_history_thread(agent->child);
	kept = bytes_of_blocks();
	node_run(24, DEFAULT_PERIOD_US);
	report((double)(written_by_history_thread(agent->child) - written) /
		       (double)(bytes_of_blocks() - kept),
	       "history, 300 rows", "written", "times what is kept");
}

void fill_history(const char *mebibytes, const char *rows, const char *periods)
{
	require(!mkdir(state_dir(), 0700));
	for (struct child *child = start_tool(
		     "/dev/null", ARGS("fill-history", state_dir(), mebibytes, rows, periods));
	     !child_has_ended(child) || child_wait(child); usleep(100 * MS))
		require(!child->reaped);
}

/* The first second of the oldest block whose name ends in @stage, or of the newest of all. */
static double start_of(const char *stage)
{
	double start_s = 0;

	for (size_t i = 0; block_path(i); i++) {
		start_s = strtod(strchr(strrchr(block_path(i), '/'), '-') + 1, NULL);
		if (stage && strstr(block_path(i), stage))
			break;
	}
	return start_s;
}

static const char *moment(double seconds)
{
	time_t time = (time_t)seconds;
	char *stamp = scratch(32);

	strftime(stamp, 32, "%FT%TZ", gmtime(&time));
	return stamp;
}

static void time_reader(struct series *ms, int64_t *most_kib, const char *command,
			const char *const *options)
{
	int64_t start_us = now_us();
	struct agent *reader = run_reader(command, options);

	series_add(ms, (double)(now_us() - start_us) / MS);
	require(!child_wait(reader->child));
	*most_kib = MAX(*most_kib, reader->child->usage.ru_maxrss);
	unlink(reader->out_path);
}

void bench_history_reads(void **state)
{
	struct series moments = {}, days = {}, whys = {};
	double folded_s, full_s, end_s;
	int64_t most_kib = 0;

	fill_history("256", "300", NULL);
	folded_s = start_of(".folded");
	full_s = start_of(".full");
	end_s = start_of(NULL);
	report((end_s - full_s) / DAY_S, "history, 300 rows", "held in full", "days");
	report((full_s - folded_s) / DAY_S, "history, 300 rows", "and by the minute", "days");
	for (int round = 1; round <= rounds(15); round++) {
		double day_s = full_s + (end_s - full_s - DAY_S) * round / rounds(15);

		time_reader(&moments, &most_kib, "top",
			    ARGS("--at", moment(round % 3 ? day_s + 1000 :
							    folded_s + DAY_S + 997 * round)));
		time_reader(&days, &most_kib, "history",
			    ARGS("--pod", "service-10-*", "--since", moment(day_s), "--until",
				 moment(day_s + DAY_S)));
		time_reader(&whys, &most_kib, "why",
			    ARGS("--since", moment(day_s), "--until", moment(day_s + DAY_S)));
	}
	series_report(&whys, "history, a full store", "why, for a day", "ms");
	series_report(&moments, "history, a full store", "any moment", "ms");
	series_report(&days, "history, a full store", "one busy row for a day", "ms");
	report((double)most_kib / 1024, "history, a full store", "the most memory", "MiB");
}

/* An hour of each. */
void bench_reading_scale(void **state)
{
	for (int rows = 100; rows <= 10000; rows *= 10) {
		struct series queries = {}, whys = {};
		int64_t most_kib = 0;

		fill_history("4096", text("%d", rows), "720");
		for (int round = 0; round < rounds(5); round++) {
			time_reader(&queries, &most_kib, "history", ARGS("--pod", "service-10-*"));
			time_reader(&whys, &most_kib, "why",
				    ARGS("--since", moment(start_of(".full"))));
		}
		series_report(&queries, "a history query", text("%d rows", rows), "ms");
		series_report(&whys, "why", text("%d rows", rows), "ms");
		require(!child_wait(start_tool("/dev/null", ARGS("rm", "-r", state_dir()))));
	}
}

static void write_pods(const char *path, int count)
{
	FILE *log = fopen(path, "we");

	require(log);
	for (int i = 0; i < 2 * count; i++)
		fprintf(log,
			"{\"event\":\"cgroup_exit\",\"time\":\"2026-01-01T00:00:00Z\",\"node\":\"n%4$d\","
			"\"cgroup\":\"/kubepods/pod%1$036d%2$s\",\"kind\":\"%3$s\",\"namespace\":\"ci\","
			"\"pod\":\"job-%1$d\",\"pod_uid\":\"%1$036d\",\"container\":\"%2$s\","
			"\"interval_us\":1000000,\"cpu_delta_us\":1,\"memory_working_set_bytes\":%1$d}\n",
			i / 2, i % 2 ? "" : "/app", i % 2 ? "pod" : "container", i / 2 % 100);
	require(!fclose(log));
}

static double user_seconds(const struct child *child)
{
	return (double)child->usage.ru_utime.tv_sec + (double)child->usage.ru_utime.tv_usec / SEC;
}

void bench_report(void **state)
{
	for (int count = 25000; count <= 250000; count *= 10) {
		const char *name = text("%d ended pods", count);
		struct child *child;

		write_pods(disk_path("log"), count);
		child = cgtide_run(ARGS("report", disk_path("log"), "--format", "json"))->child;
		require(!child_wait(child));
		report(user_seconds(child), "report", name, "s of CPU");
		report((double)child->usage.ru_maxrss / 1024, "report", name, "MiB");
	}
}

/* A minute of pods that each have a row, and are killed once. */
static void write_kills(const char *path, int count)
{
	FILE *log = fopen(path, "we");

	require(log);
	for (int i = 0; i < 2 * count; i++)
		fprintf(log,
			"{\"event\":\"%s\",\"time\":\"2026-01-01T00:00:%09.6fZ\","
			"\"cgroup\":\"/kubepods/pod%d%s\",\"interval_us\":1000000,"
			"\"cpu_delta_us\":1,\"memory_working_set_bytes\":1024}\n",
			i % 2 ? "oom_kill" : "usage", 30.0 * i / count, i / 2, i % 2 ? "/app" : "");
	require(!fclose(log));
}

void bench_replay_kills(void **state)
{
	for (int count = 10000; count <= 100000; count *= 10) {
		struct agent *top;

		write_kills(disk_path("log"), count);
		top = cgtide_run(ARGS("top", "--replay", disk_path("log"), "--at", "00:01"));
		require(!child_wait(top->child));
		assert_contains(agent_stdout(top), "OOM kill");
		report(user_seconds(top->child), "top --replay", text("%d OOM kills", count),
		       "s of CPU");
	}
}
