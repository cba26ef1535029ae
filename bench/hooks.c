// SPDX-License-Identifier: Apache-2.0
/* What the hooks cost the workloads. Each runs on CPU 1, and all else on CPU 0. */
#include <fcntl.h>
#include <math.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>

#include "node.h"
#include "programs.h"
#include "stopwatch.h"

#define BATCHES 12
#define SWITCH_TURNS 9
#define SLOWDOWN_TURNS 31
#define RING_MAX 200
#define LOADS 3

/* Does one batch of work, and returns how many operations that was. */
typedef int batch_function(void *context);

static double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void pin(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	require(!sched_setaffinity(0, sizeof(set), &set));
}

/* A process that does batches when asked, and answers with nanoseconds for an operation. */
struct load {
	int orders[2];
	int answers[2];
};

/* Interference only ever adds time, so a turn counts its quickest batch. */
static double time_batches(batch_function *batch, void *context)
{
	double least_ns = INFINITY;

	for (size_t i = 0; i < BATCHES; i++) {
		double start_ns = now_ns();
		int operations = batch(context);
		double each_ns = (now_ns() - start_ns) / operations;

		least_ns = MIN(least_ns, each_ns);
	}
	return least_ns;
}

static struct load *load_start(const char *cgroup, batch_function *batch, void *context)
{
	struct load *load = scratch(sizeof(*load));
	struct child *child;
	char order;

	require(!pipe2(load->orders, O_CLOEXEC) && !pipe2(load->answers, O_CLOEXEC));
	child = child_fork();
	if (child->pid) {
		cgroup_move(cgroup, child->pid);
		return load;
	}
	pin(1);
	while (read(load->orders[0], &order, 1) == 1) {
		double each_ns = time_batches(batch, context);

		require(write(load->answers[1], &each_ns, sizeof(each_ns)) > 0);
	}
	_exit(0);
}

static double load_measure(const struct load *load)
{
	double each_ns = 0;

	require(write(load->orders[1], "", 1) == 1);
	require(read(load->answers[0], &each_ns, sizeof(each_ns)) > 0);
	return each_ns;
}

/* Processes that pass a byte round through pipes. Each hop is one switch. */
struct ring {
	int size;
	int pipes[RING_MAX][2];
};

static int pass_round(void *context)
{
	const struct ring *ring = context;
	char token = 0;
	int hops = 0;

	for (; hops < 400; hops += ring->size)
		require(write(ring->pipes[1][1], &token, 1) == 1 &&
			read(ring->pipes[0][0], &token, 1) == 1);
	return hops;
}

static struct load *ring_start(int size, bool apart)
{
	const char *first = cgroup_make(text("ring-%d-%d", size, apart));
	struct ring *ring = scratch(sizeof(*ring));
	char token;

	ring->size = size;
	for (int i = 0; i < size; i++)
		require(!pipe2(ring->pipes[i], O_CLOEXEC));
	for (int i = 1; i < size; i++) {
		struct child *child = child_fork();

		if (child->pid) {
			cgroup_move(apart ? cgroup_make(text("ring-%d-at-%d", size, i)) : first,
				    child->pid);
			continue;
		}
		pin(1);
		while (read(ring->pipes[i][0], &token, 1) == 1 &&
		       write(ring->pipes[(i + 1) % size][1], &token, 1) == 1)
			continue;
		_exit(0);
	}
	return load_start(first, pass_round, ring);
}

static int fault_pages(void *unused)
{
	const int pages = 1024;
	size_t size = (size_t)pages * getpagesize();
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	require(memory != MAP_FAILED);
	madvise(memory, size, MADV_NOHUGEPAGE);
	for (size_t offset = 0; offset < size; offset += getpagesize())
		((volatile char *)memory)[offset] = 1;
	munmap(memory, size);
	return pages;
}

static int fork_and_exec(void *unused)
{
	const int count = 2;

	for (int i = 0; i < count; i++) {
		pid_t pid = fork();

		if (!pid) {
			execl("/bin/true", "true", NULL);
			_exit(127);
		}
		require(waitpid(pid, NULL, 0) == pid);
	}
	return count;
}

static void measure_all(struct load *const *loads, size_t count, double *each_ns)
{
	for (size_t i = 0; i < count; i++)
		each_ns[i] = load_measure(loads[i]);
}

/* One turn, while the programs of a contender are attached. */
static void measure_under(struct programs *programs, struct load *const *loads, size_t count,
			  double *each_ns)
{
	programs_attach(programs);
	measure_all(loads, count, each_ns);
	programs_detach(programs);
}

static void add_medians(struct series *medians, struct series *turns, size_t count)
{
	for (size_t i = 0; i < count; i++)
		series_add(&medians[i], quantile(turns[i].values, turns[i].count, 0.5));
}

enum contender {
	OURS,
	CPUDIST,
	RUNQLAT,
	BASELINE,
	CONTENDERS
};

static const char *const tool_names[CONTENDERS] = { "cgtide", "cpudist", "runqlat", "baseline" };

static struct child *start_contender(enum contender tool)
{
	if (tool == OURS)
		return agent_watch("bpf", NULL)->child;
	if (tool == BASELINE)
		return start_baseline(NULL);
	return start_tool("/dev/null", ARGS(tool_names[tool]));
}

/* Rings, and as many @copies of each tool's programs, which add up to a difference above noise. */
struct contest {
	int copies;
	size_t count;
	const char *groups[LOADS];
	struct load *loads[LOADS];
	struct programs *empty;
	struct stopwatch *stopwatch; /* if set, there is one ring, and only its hooks are timed */
};

static void take_turn(const struct contest *contest, struct programs *programs, double *each_ns)
{
	struct stopwatch *stopwatch = contest->stopwatch;

	if (!stopwatch) {
		measure_under(programs, contest->loads, contest->count, each_ns);
		return;
	}
	programs_attach(stopwatch->before);
	programs_attach(programs);
	programs_attach(stopwatch->after);
	stopwatch_mark(stopwatch, 1);
	load_measure(contest->loads[0]);
	each_ns[0] = stopwatch_ns(stopwatch, 1);
	programs_detach(stopwatch->after);
	programs_detach(programs);
	programs_detach(stopwatch->before);
}

/* A machine's speed drifts by more than a hook costs, so each turn lies between two empty ones. */
static void add_round(struct series *medians, const struct contest *contest, struct programs *tool)
{
	double before_ns[LOADS], each_ns[LOADS] = {}, after_ns[LOADS] = {};
	struct series turns[LOADS] = {};

	take_turn(contest, contest->empty, after_ns);
	for (int turn = 0; turn < SWITCH_TURNS; turn++) {
		memcpy(before_ns, after_ns, sizeof(before_ns));
		take_turn(contest, tool, each_ns);
		take_turn(contest, contest->empty, after_ns);
		for (size_t i = 0; i < MIN(contest->count, LOADS); i++)
			series_add(&turns[i], (each_ns[i] - (before_ns[i] + after_ns[i]) / 2) /
						      contest->copies);
	}
	add_medians(medians, turns, contest->count);
}

static void hold_contest(struct contest *contest)
{
	const enum contender end = baseline() ? CONTENDERS : BASELINE;
	struct series above[CONTENDERS][LOADS] = {};
	struct programs *tools[CONTENDERS];

	contest->empty = programs_new();
	for (int copy = 0; copy < contest->copies; copy++)
		programs_add_empty(contest->empty, "sched_switch");
	for (enum contender tool = OURS; tool < end; tool++) {
		tools[tool] = programs_new();
		for (int copy = 0; copy < contest->copies; copy++)
			programs_take(tools[tool], start_contender(tool));
	}
	for (int round = 0; round < rounds(15); round++) {
		for (enum contender tool = OURS; tool < end; tool++)
			add_round(above[tool], contest, tools[tool]);
	}
	for (size_t i = 0; i < contest->count; i++) {
		for (enum contender tool = OURS; tool < end; tool++)
			series_report(&above[tool][i], contest->groups[i], tool_names[tool],
				      "ns above an empty program");
	}
}

void bench_switch_hook(void **state)
{
	pin_self(0);
	hold_contest(&(struct contest){ .copies = 8,
					.count = 2,
					.groups = { "switch, one cgroup", "switch, two cgroups" },
					.loads = { ring_start(2, false), ring_start(2, true) } });
	/* Here the cost is cache misses, which only the first copy would have. */
	for (int apart = 0; apart < 2; apart++)
		hold_contest(&(struct contest){
			.copies = 1,
			.count = 1,
			.groups = { apart ? "switch, 200 cgroups" : "switch, 200 tasks" },
			.loads = { ring_start(RING_MAX, apart) },
			.stopwatch = stopwatch_new() });
}

/* Adds to each workload's series how much longer it took in @each_ns than in @alone_ns. */
static void add_slowdowns(struct series *percent, const double *each_ns, const double *alone_ns)
{
	for (size_t i = 0; i < LOADS; i++)
		series_add(&percent[i], (each_ns[i] / alone_ns[i] - 1) * 100);
}

/* A turn under an agent that has just started, and then one without it. */
static void measure_agent(enum contender tool, struct load *const *loads, struct series *percent,
			  double *alone_ns)
{
	struct child *agent = start_contender(tool);
	double each_ns[LOADS];

	/* As long as dismiss() waits, so that every turn follows the same rest. */
	usleep(REST_US);
	measure_all(loads, LOADS, each_ns);
	dismiss(agent);
	measure_all(loads, LOADS, alone_ns);
	add_slowdowns(percent, each_ns, alone_ns);
}

/*
 * With the whole agent, since waking it is part of the cost. Starting it takes so long that the
 * machine's speed drifts within a round, so each turn is compared with its neighbour.
 */
void bench_slowdown(void **state)
{
	static const char *const groups[] = { "pipe ping-pong", "page faults", "fork and exec" };
	struct series alone[LOADS] = {}, ours[LOADS] = {}, theirs[LOADS] = {}, least[LOADS] = {};
	struct programs *empty = programs_new();
	struct load *loads[LOADS];

	programs_add_empty(empty, "sched_switch");
	programs_add_empty(empty, "mm_lru_insertion");
	pin_self(0);
	loads[0] = ring_start(2, true);
	loads[1] = load_start(cgroup_make("pod/faults"), fault_pages, NULL);
	loads[2] = load_start(cgroup_make("pod/forks"), fork_and_exec, NULL);
	for (int round = 0; round < rounds(15); round++) {
		struct series our_turns[LOADS] = {}, their_turns[LOADS] = {},
			      empty_turns[LOADS] = {};

		for (int turn = 0; turn < SLOWDOWN_TURNS; turn++) {
			double alone_ns[LOADS], empty_ns[LOADS];

			if (baseline())
				measure_agent(BASELINE, loads, their_turns, alone_ns);
			measure_agent(OURS, loads, our_turns, alone_ns);
			usleep(REST_US);
			measure_under(empty, loads, LOADS, empty_ns);
			add_slowdowns(empty_turns, empty_ns, alone_ns);
			for (size_t i = 0; !turn && i < LOADS; i++)
				series_add(&alone[i], alone_ns[i]);
		}
		add_medians(ours, our_turns, LOADS);
		add_medians(least, empty_turns, LOADS);
		if (baseline())
			add_medians(theirs, their_turns, LOADS);
	}
	for (size_t i = 0; i < LOADS; i++) {
		series_report(&alone[i], groups[i], "alone", "ns each");
		series_report(&ours[i], groups[i], "cgtide", "% slower");
		series_report(&least[i], groups[i], "empty programs", "% slower");
		if (baseline())
			series_report(&theirs[i], groups[i], "baseline", "% slower");
	}
}

/* Of the agent and its helper, without the hooks. */
static double percent_of_a_cpu(const char *const *options)
{
	const int periods = 20;
	struct agent *agent = agent_watch("bpf", options);
	struct child helper = {};
	double used_ms;

	node_run(4, SEC);
	helper.pid = (pid_t)strtol(slurp(text("/proc/%1$d/task/%1$d/children", agent->child->pid)),
				   NULL, 10);
	used_ms = cpu_ms(agent->child) + (helper.pid ? cpu_ms(&helper) : 0);
	node_run(periods, SEC);
	used_ms = cpu_ms(agent->child) + (helper.pid ? cpu_ms(&helper) : 0) - used_ms;
	agent_stop_lossy(agent);
	return used_ms / periods / 10;
}

static double faults_under_agent(const struct load *load, const char *const *options,
				 struct programs *more)
{
	struct agent *agent = agent_watch("bpf", options);
	double each_ns;

	programs_attach(more);
	usleep(REST_US);
	each_ns = load_measure(load);
	programs_detach(more);
	dismiss(agent->child);
	return each_ns;
}

/* No tool can tell what is still held without a hook on taking a page, and one on freeing it. */
void bench_stacks(void **state)
{
	struct load *load = load_start(cgroup_make("pod/faults"), fault_pages, NULL);
	struct programs *none = programs_new(), *empty = programs_new();
	struct series ours = {}, least = {};

	programs_add_empty(empty, "mm_page_alloc");
	programs_add_empty(empty, "mm_page_free");
	pin_self(0);
	for (int round = 0; round < rounds(9) * 5; round++) {
		double stacks_ns = faults_under_agent(load, ARGS("--stacks"), none);
		double alone_ns = faults_under_agent(load, NULL, none);

		series_add(&ours, (stacks_ns / alone_ns - 1) * 100);
		series_add(&least, (faults_under_agent(load, NULL, empty) / alone_ns - 1) * 100);
	}
	series_report(&ours, "page faults", "--stacks", "% slower than the agent alone");
	series_report(&least, "page faults", "two empty programs", "% slower than the agent alone");
	node_populate(300, SEC);
	report(percent_of_a_cpu(NULL), "a busy node", "cgtide", "% of a CPU");
	report(percent_of_a_cpu(ARGS("--stacks")), "a busy node", "--stacks", "% of a CPU");
}
