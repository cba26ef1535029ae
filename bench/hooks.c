// SPDX-License-Identifier: Apache-2.0
/* What the hooks cost the workloads. Each runs on CPU 1, and all else on CPU 0. */
#include <fcntl.h>
#include <math.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>

#include "bench.h"
#include "programs.h"

#define BATCHES 5
#define TURNS 20
#define RING_MAX 200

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

/* Interference only ever adds time, so a round counts the quickest batch of all its turns. */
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

/* One turn. @least_ns starts a round as zeroes. */
static void measure_all(struct load *const *loads, size_t count, double *least_ns)
{
	for (size_t i = 0; i < count; i++) {
		double each_ns = load_measure(loads[i]);

		if (!least_ns[i] || each_ns < least_ns[i])
			least_ns[i] = each_ns;
	}
}

/* The same, while the programs of a contender are attached. */
static void measure_under(struct programs *programs, struct load *const *loads, size_t count,
			  double *least_ns)
{
	programs_attach(programs);
	measure_all(loads, count, least_ns);
	programs_detach(programs);
}

void bench_switch_hook(void **state)
{
	static const char *const groups[] = { "switch, one cgroup", "switch, two cgroups",
					      "switch, 200 cgroups" };
	static const char *const names[] = { "cgtide", "cpudist", "runqlat" };
	struct series above[COUNT_OF(groups)][COUNT_OF(names)] = {};
	struct programs *tools[COUNT_OF(names)], *empty = programs_empty(ARGS("sched_switch"));
	struct load *loads[COUNT_OF(groups)];

	pin_self(0);
	loads[0] = ring_start(2, false);
	loads[1] = ring_start(2, true);
	loads[2] = ring_start(RING_MAX, true);
	tools[0] = programs_take(agent_watch("bpf", NULL)->child);
	for (size_t tool = 1; tool < COUNT_OF(names); tool++)
		tools[tool] = programs_take(start_tool("/dev/null", ARGS(names[tool])));

	for (int round = 0; round < rounds(15); round++) {
		double each_ns[COUNT_OF(names)][COUNT_OF(groups)] = {};
		double empty_ns[COUNT_OF(groups)] = {};

		for (int turn = 0; turn < TURNS; turn++) {
			measure_under(empty, loads, COUNT_OF(loads), empty_ns);
			for (size_t tool = 0; tool < COUNT_OF(names); tool++)
				measure_under(tools[tool], loads, COUNT_OF(loads), each_ns[tool]);
		}
		for (size_t tool = 0; tool < COUNT_OF(names); tool++) {
			for (size_t i = 0; i < COUNT_OF(groups); i++)
				series_add(&above[i][tool], each_ns[tool][i] - empty_ns[i]);
		}
	}
	for (size_t i = 0; i < COUNT_OF(groups); i++) {
		for (size_t tool = 0; tool < COUNT_OF(names); tool++)
			series_report(&above[i][tool], groups[i], names[tool],
				      "ns above an empty program");
	}
}

#define WORKLOADS 3

/* Adds to each workload's series how much longer it took in @each_ns than in @alone_ns. */
static void add_slowdowns(struct series *percent, const double *each_ns, const double *alone_ns)
{
	for (size_t i = 0; i < WORKLOADS; i++)
		series_add(&percent[i], (each_ns[i] / alone_ns[i] - 1) * 100);
}

static void add_medians(struct series *medians, struct series *turns)
{
	for (size_t i = 0; i < WORKLOADS; i++)
		series_add(&medians[i], quantile(turns[i].values, turns[i].count, 0.5));
}

/*
 * With the whole agent, since waking it is part of the cost. Starting it takes so long that the
 * machine's speed drifts within a round, so each turn is compared with its neighbour.
 */
void bench_slowdown(void **state)
{
	static const char *const groups[] = { "pipe ping-pong", "page faults", "fork and exec" };
	struct series alone[WORKLOADS] = {}, ours[WORKLOADS] = {}, least[WORKLOADS] = {};
	struct programs *empty = programs_empty(ARGS("sched_switch", "mm_lru_insertion"));
	struct load *loads[WORKLOADS];

	pin_self(0);
	loads[0] = ring_start(2, true);
	loads[1] = load_start(cgroup_make("pod/faults"), fault_pages, NULL);
	loads[2] = load_start(cgroup_make("pod/forks"), fork_and_exec, NULL);
	for (int round = 0; round < rounds(15); round++) {
		struct series our_turns[WORKLOADS] = {}, empty_turns[WORKLOADS] = {};

		for (int turn = 0; turn < 2 * TURNS; turn++) {
			double ours_ns[WORKLOADS] = {}, alone_ns[WORKLOADS] = {};
			struct child *agent = agent_watch("bpf", NULL)->child;
			double empty_ns[WORKLOADS] = {};

			/* As long as dismiss() waits, so that every turn follows the same rest. */
			usleep(REST_US);
			measure_all(loads, WORKLOADS, ours_ns);
			dismiss(agent);
			measure_all(loads, WORKLOADS, alone_ns);
			usleep(REST_US);
			measure_under(empty, loads, WORKLOADS, empty_ns);
			add_slowdowns(our_turns, ours_ns, alone_ns);
			add_slowdowns(empty_turns, empty_ns, alone_ns);
			for (size_t i = 0; !turn && i < WORKLOADS; i++)
				series_add(&alone[i], alone_ns[i]);
		}
		add_medians(ours, our_turns);
		add_medians(least, empty_turns);
	}
	for (size_t i = 0; i < WORKLOADS; i++) {
		series_report(&alone[i], groups[i], "alone", "ns each");
		series_report(&ours[i], groups[i], "cgtide", "% slower");
		series_report(&least[i], groups[i], "empty programs", "% slower");
	}
}
