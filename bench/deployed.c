// SPDX-License-Identifier: Apache-2.0
/* The agent as the chart runs it: with a history, on a busy node, and scraped. */
#include <sys/stat.h>

#include "integration/harness/history.h"
#include "integration/harness/net.h"
#include "node.h"

#define PERIOD_US (500 * MS)
#define SCRAPE_PERIODS 6
#define WARM_UP_PERIODS 24
#define ROUND_PERIODS 24
#define DEFAULT_PERIOD_US (5 * SEC)

static struct agent *start_as_chart(int port, int64_t period_us, const char *history_size)
{
	/* The chart's 30 minutes, in as many periods. */
	return agent_watch("bpf", ARGS("--state-dir", state_dir(), "--history-size", history_size,
				       "--listen", text("127.0.0.1:%d", port), "--period",
				       text("%lldms", period_us / MS), "--memory-delta-min", "32Mi",
				       "--cpu-delta", "250m", "--heartbeat",
				       text("%lldms", 360 * period_us / MS)));
}

static void scrape(int fd)
{
	static char buffer[1 << 20];

	dprintf(fd, "GET /metrics HTTP/1.0\r\n\r\n");
	while (read(fd, buffer, sizeof(buffer)) > 0)
		continue;
}

static struct child *start_scraper(int port)
{
	struct child *child = child_fork();

	for (int64_t due_us = now_us(); !child->pid; due_us += SCRAPE_PERIODS * PERIOD_US) {
		usleep(MAX(due_us - now_us(), 0));
		scrape(loopback_connect(port));
	}
	return child;
}

/* Side by side, so that each has the caches that the other leaves. */
static void contest(int rows, struct child *agent, struct child *poller)
{
	const char *group = text("as deployed, %d cgroups", rows);
	struct series ours = {}, theirs = {}, ratios = {};

	node_run(WARM_UP_PERIODS, PERIOD_US);
	for (int round = 0; round < rounds(5); round++) {
		double our_ms = cpu_ms(agent);
		double their_ms = cpu_ms(poller);

		node_run(ROUND_PERIODS, PERIOD_US);
		our_ms = (cpu_ms(agent) - our_ms) / ROUND_PERIODS;
		their_ms = (cpu_ms(poller) - their_ms) / ROUND_PERIODS;
		series_add(&ours, our_ms);
		series_add(&theirs, their_ms);
		series_add(&ratios, their_ms / our_ms);
	}
	require(!child_has_ended(agent) && !child_has_ended(poller));
	series_report(&ours, group, "cgtide", "ms of CPU a period");
	series_report(&theirs, group, "minimal poller", "ms of CPU a period");
	series_report(&ratios, text("ratio, %d cgroups", rows), "poller to cgtide", "times");
}

static void deploy(int rows)
{
	int port = free_port();
	struct child *agent;

	node_populate(rows, PERIOD_US);
	agent = start_as_chart(port, PERIOD_US, "256Mi")->child;
	usleep(PERIOD_US / 4);
	start_scraper(port);
	usleep(PERIOD_US / 4);
	contest(rows, agent, start_minimal_poller(rows, PERIOD_US));
}

void bench_deployed_300(void **state)
{
	deploy(300);
}

void bench_deployed_1000(void **state)
{
	deploy(1000);
}

/* Of its resident memory, which the kernel keeps track of between our looks. */
static double mib_below_peak(const struct child *agent)
{
	const char *status = text("/proc/%d/status", agent->pid);

	return (double)(number_in(status, "VmHWM:") - number_in(status, "VmRSS:")) / 1024;
}

/* With a history that is full, so that it also folds and drops. */
void bench_soak(void **state)
{
	int port = free_port();

	fill_history("16", "1000", NULL);
	node_populate(1000, PERIOD_US);
	for (int start = 1; start <= 3; start++) {
		struct agent *agent = start_as_chart(port, PERIOD_US, "16Mi");
		struct child *scraper = start_scraper(port);

		for (int storms = 0; storms <= 3; storms++) {
			churn(storms ? 1000 : 0);
			node_run(2 * SCRAPE_PERIODS, PERIOD_US);
			report(footprint_mib(agent->child),
			       text("memory as deployed, run %d", start),
			       text("after %d jobs", 1000 * storms), "MiB");
		}
		report(footprint_mib(agent->child) + mib_below_peak(agent->child),
		       text("memory as deployed, run %d", start), "at its peak", "MiB");
		dismiss(scraper);
		agent_stop_lossy(agent);
	}
}

static double kib_of(const char *path)
{
	struct stat status;

	require(!stat(path, &status));
	return (double)status.st_size / 1024;
}

/* An empty ATOPACCT keeps atop from turning the kernel's process accounting on. */
void bench_atop(void **state)
{
	static const char *const names[] = { "cgtide", "atop" };
	const int periods = 24;
	struct child *children[2];
	double each_ms[2], kib[2];

	node_populate(300, DEFAULT_PERIOD_US);
	children[0] = node_record(DEFAULT_PERIOD_US, "256Mi")->child;
	usleep(DEFAULT_PERIOD_US / 2);
	children[1] = start_tool("/dev/null",
				 ARGS("env", "ATOPACCT=", "atop", "-w", disk_path("atop"), "5"));
	node_run(4, DEFAULT_PERIOD_US);
	kib[0] = (double)bytes_of_blocks() / 1024;
	kib[1] = kib_of(disk_path("atop"));
	for (size_t i = 0; i < 2; i++)
		each_ms[i] = cpu_ms(children[i]);
	node_run(periods, DEFAULT_PERIOD_US);
	kib[0] = (double)bytes_of_blocks() / 1024 - kib[0];
	kib[1] = kib_of(disk_path("atop")) - kib[1];
	for (size_t i = 0; i < 2; i++) {
		report((cpu_ms(children[i]) - each_ms[i]) / periods, "recording 300 cgroups",
		       names[i], "ms of CPU a period");
		report(kib[i] / periods, "recording 300 cgroups", names[i], "KiB a period");
	}
}

#define SCRAPED_PERIOD_US (4 * SEC)

static double serving_ms(const struct child *agent)
{
	/* The count is exact only while the thread sleeps. */
	usleep(REST_US);
	return strtod(slurp(thread_file(agent, "metrics", "schedstat")), NULL) / 1e6;
}

/*
 * Of the serving thread alone, since periods go on during a long scrape. A guest's clock counts
 * instructions, at 4 ns each.
 */
static double cost_of_scrape(const struct child *agent, int port)
{
	double before_ms = serving_ms(agent);

	scrape(loopback_connect(port));
	return (serving_ms(agent) - before_ms) / (getenv("TEST_GUEST") ? 4 : 1);
}

/*
 * With empty cgroups, of which only a guest makes 10,000. The first scrape reads every row's files,
 * and those after the rows have come to rest read none.
 */
void bench_scrape_scale(void **state)
{
	bool guest = getenv("TEST_GUEST");
	const char *unit = guest ? "million instructions" : "ms of CPU";
	int made = 0;

	for (int count = 100; count <= (guest ? 10000 : 1000); count *= 10) {
		const char *rows = text("%d rows", count);
		int port = free_port();
		struct series resting = {};
		struct child *agent;

		while (made < count)
			cgroup_make_bare(text("%s/%d", cgroup_root(), made++));
		agent = agent_watch("bpf", ARGS("--listen", text("127.0.0.1:%d", port),
						"--max-series", "1000000", "--period",
						text("%lldms", SCRAPED_PERIOD_US / MS)))
				->child;
		await_ready(port);
		report(cost_of_scrape(agent, port), "the first scrape", rows, unit);
		for (int round = -2; round < 3; round++) {
			double cost;

			usleep(SCRAPED_PERIOD_US);
			cost = cost_of_scrape(agent, port);
			if (round >= 0)
				series_add(&resting, cost);
		}
		series_report(&resting, "a scrape at rest", rows, unit);
		dismiss(agent);
	}
}
