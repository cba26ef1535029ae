// SPDX-License-Identifier: Apache-2.0
/* What the agent's own process costs: time for each period, memory, and time to start. */
#include "integration/harness/saturation.h"
#include "node.h"

/* Long enough for the caches to cool, as they do in the default five seconds. */
#define PERIOD_US (500 * MS)
#define PERIODS 4
#define BUSY_MS 400
#define CGROUPS 1000

static const char *row(int index)
{
	return text("%s/%d", cgroup_root(), index);
}

/* Each with a process that has used some memory and then sleeps. */
static void populate(void)
{
	for (int i = 0; i < CGROUPS; i++) {
		struct worker *worker = worker_start(cgroup_make(text("%d", i)));

		worker_do(worker, "anon 1");
	}
}

static struct child *start_poller(void)
{
	return start_minimal_poller(CGROUPS, PERIOD_US);
}

static struct child *start_agent(const char *source)
{
	return agent_watch(source, ARGS("--period", text("%lldms", PERIOD_US / MS)))->child;
}

static struct child *start_bpf(void)
{
	return start_agent("bpf");
}

static struct child *start_bpf_and_wait(void)
{
	struct child *agent = start_bpf();

	/* For three seconds every row counts as just changed, and has more of it read. */
	usleep(3 * SEC);
	return agent;
}

static struct child *start_baseline_and_wait(void)
{
	struct child *agent = start_baseline(ARGS("--period", text("%lldms", PERIOD_US / MS)));

	usleep(3 * SEC);
	return agent;
}

static struct child *start_recording(void)
{
	struct child *agent = node_record(PERIOD_US, "256Mi")->child;

	usleep(3 * SEC);
	return agent;
}

static struct child *start_cgroupfs(void)
{
	return start_agent("cgroupfs");
}

static struct child *start_cgtop(void)
{
	return start_tool("/dev/null",
			  ARGS("systemd-cgtop", "--batch", "--iterations=0", "--depth=32",
			       text("--delay=%lldms", PERIOD_US / MS), cgroup_root()));
}

/* From the middle of one period to another's. */
static double ms_a_period(struct child *child)
{
	double before_ms;
	double each_ms;

	/* The first period announces every row, which in a guest can take several. */
	usleep(PERIOD_US + PERIOD_US / 2);
	do {
		before_ms = cpu_ms(child);
		usleep(PERIOD_US);
	} while (cpu_ms(child) - before_ms > BUSY_MS);
	before_ms = cpu_ms(child);
	usleep(PERIODS * PERIOD_US);
	each_ms = (cpu_ms(child) - before_ms) / PERIODS;
	require(!child_has_ended(child));
	dismiss(child);
	return each_ms;
}

void bench_period(void **state)
{
	static const struct {
		const char *name;
		struct child *(*start)(void);
	} tools[] = { { "cgtide", start_recording },
		      { "cgtide, no history", start_bpf_and_wait },
		      { "minimal poller", start_poller },
		      { "--source cgroupfs", start_cgroupfs },
		      { "systemd-cgtop", start_cgtop },
		      { "baseline, no history", start_baseline_and_wait } };
	const size_t count = COUNT_OF(tools) - !baseline();
	struct series each_ms[COUNT_OF(tools)] = {};

	allow_many_files();
	populate();
	for (int round = 0; round < rounds(5); round++) {
		for (size_t i = 0; i < count; i++)
			series_add(&each_ms[i], ms_a_period(tools[i].start()));
	}
	for (size_t i = 0; i < count; i++)
		series_report(&each_ms[i], "period, 1000 cgroups", tools[i].name, "ms of CPU");
}

/* Only a guest makes 10,000 cgroups. Its clock counts instructions, at 4 ns each. */
void bench_scale(void **state)
{
	bool guest = getenv("TEST_GUEST");
	int made = 0;

	for (int count = 100; count <= (guest ? 10000 : 1000); count *= 10) {
		struct series cost = {};

		while (made < count)
			cgroup_make_bare(row(made++));
		for (int round = 0; round < rounds(3); round++)
			series_add(&cost, ms_a_period(start_bpf()) / (guest ? 4 : 1));
		series_report(&cost, "period, empty cgroups", text("%d", count),
			      guest ? "million instructions" : "ms of CPU");
	}
}

double footprint_mib(const struct child *child)
{
	const char *smaps = slurp(text("/proc/%d/smaps", child->pid));
	bool is_map = false;
	int64_t bytes = 0;

	for (const char *line = smaps; *line; line = strchr(line, '\n') + 1) {
		if (line[strcspn(line, "-:")] == '-')
			is_map = memmem(line, strcspn(line, "\n"), "bpf-map", strlen("bpf-map"));
		else if (!is_map && !strncmp(line, "Private_Dirty:", strlen("Private_Dirty:")))
			bytes += strtoll(line + strlen("Private_Dirty:"), NULL, 10) * 1024;
	}
	for (int fd = 0; fd < 256; fd++) {
		const char *path = text("/proc/%d/fdinfo/%d", child->pid, fd);
		const char *info = slurp(path);

		if (info && strstr(info, "map_type:"))
			bytes += number_in(path, "memlock:");
	}
	return (double)bytes / MIB;
}

void churn(int count)
{
	static int jobs;

	for (int i = 0; i < count; i++) {
		const char *cgroup = cgroup_make(text("brief-%d", jobs++));
		struct worker *worker = worker_start(cgroup);

		worker_end(worker);
		close(worker->commands);
		close(worker->answers);
		worker->commands = worker->answers = -1;
		cgroup_remove(cgroup);
	}
	usleep(2 * PERIOD_US);
}

void bench_footprint(void **state)
{
	struct series start_ms = {};
	struct child *agent;

	allow_many_files();
	populate();
	for (int round = 0; round < rounds(9); round++) {
		int64_t start_us = now_us();

		agent = start_bpf();
		series_add(&start_ms, (double)(now_us() - start_us) / MS);
		dismiss(agent);
	}
	series_report(&start_ms, "start, 1000 cgroups", "to the first event", "ms");

	agent = start_bpf();
	usleep(3 * PERIOD_US);
	for (int jobs = 0; jobs <= 3000; jobs += 1000) {
		churn(jobs ? 1000 : 0);
		report(footprint_mib(agent), "memory, 1000 cgroups", text("after %d jobs", jobs),
		       "MiB");
	}
}

void bench_saturation(void **state)
{
	const int64_t requests[] = { chart_number("values.yaml", "requests:", "cpu: "), 10 };

	allow_many_files();
	saturate(1200);
	for (size_t i = 0; i < COUNT_OF(requests); i++) {
		struct saturated_run run = run_saturated(requests[i], 7);
		const char *group = text("saturated, %ldm", requests[i]);

		report((double)run.longest_probe_us / SEC, group, "longest /healthz", "s");
		report((double)run.ready_us / SEC, group, "until ready", "s");
		report((double)run.missed_periods, group, "missed", "periods");
	}
}
