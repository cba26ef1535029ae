// SPDX-License-Identifier: Apache-2.0
#include "bench.h"

#include <glob.h>

int rounds(int usual)
{
	const char *setting = getenv("BENCH_ROUNDS");

	return setting && *setting ? (int)MIN(MAX(strtol(setting, NULL, 10), 1), ROUNDS_MAX) :
				     usual;
}

const char *baseline(void)
{
	const char *path = getenv("BENCH_BASELINE");

	return path && *path ? path : NULL;
}

struct child *start_baseline(const char *const *options)
{
	const char *ours = text("%s", getenv("TEST_BINARY"));
	struct agent *agent;

	require(!setenv("TEST_BINARY", baseline(), 1));
	agent = agent_watch("bpf", options);
	require(!setenv("TEST_BINARY", ours, 1));
	return agent->child;
}

void series_add(struct series *series, double value)
{
	require(series->count < ROUNDS_MAX);
	series->values[series->count++] = value;
}

static int compare(const void *one, const void *other)
{
	return (*(const double *)one > *(const double *)other) -
	       (*(const double *)one < *(const double *)other);
}

double quantile(double *values, size_t count, double fraction)
{
	qsort(values, count, sizeof(*values), compare);
	return values[(size_t)((double)(count - 1) * fraction + 0.5)];
}

double series_report(struct series *series, const char *group, const char *name, const char *unit)
{
	double median = quantile(series->values, series->count, 0.5);

	printf("=\t%s\t%s\t%.2f\t%.2f\t%.2f\t%s\n", group, name, median,
	       quantile(series->values, series->count, 0.25),
	       quantile(series->values, series->count, 0.75), unit);
	fflush(stdout);
	return median;
}

void report(double value, const char *group, const char *name, const char *unit)
{
	series_report(&(struct series){ { value }, 1 }, group, name, unit);
}

const char *thread_file(const struct child *child, const char *name, const char *file)
{
	const char *path = NULL;
	glob_t found;

	require(!glob(text("/proc/%d/task/*", child->pid), 0, NULL, &found));
	for (size_t i = 0; i < found.gl_pathc; i++) {
		if (strcmp(slurp(text("%s/comm", found.gl_pathv[i])), text("%s\n", name)) == 0)
			path = text("%s/%s", found.gl_pathv[i], file);
	}
	globfree(&found);
	require(path);
	return path;
}

void dismiss(struct child *child)
{
	kill(child->pid, SIGKILL);
	child_wait(child);
	/* Maps and programs are freed on a work queue, which must not share the next turn. */
	usleep(REST_US);
}

int main(void)
{
	/* The first two take a child's peak memory, which counts what we had at the fork. */
	const struct CMUnitTest benches[] = {
		TEST(bench_report),	  TEST(bench_history_reads), TEST(bench_switch_hook),
		TEST(bench_slowdown),	  TEST(bench_period),	     TEST(bench_scale),
		TEST(bench_footprint),	  TEST(bench_saturation),    TEST(bench_bursts),
		TEST(bench_events),	  TEST(bench_history_size),  TEST(bench_history_writes),
		TEST(bench_deployed_300), TEST(bench_deployed_1000), TEST(bench_soak),
		TEST(bench_atop),	  TEST(bench_scrape_scale),  TEST(bench_reading_scale),
		TEST(bench_stacks),	  TEST(bench_replay_kills),
	};

	return harness_main(benches);
}
