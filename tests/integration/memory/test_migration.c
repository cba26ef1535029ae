// SPDX-License-Identifier: Apache-2.0
/* Memory that the kernel copies to other pages keeps its age and its stack. */
#include <fcntl.h>

#include "integration/harness/runs.h"

#define TRIES 8
#define FRAME_BITS ((1ULL << 55) - 1) /* of an entry in pagemap */
#define KHUGEPAGED_PAUSE "/sys/kernel/mm/transparent_hugepage/khugepaged/scan_sleep_millisecs"

/* A way to have the workload's first allocation moved, at least. */
struct way {
	const char *since; /* the first kernel that has it, and lets cgtide see it */
	const char *step;
	void (*from_outside)(pid_t workload, int mib); /* changes the machine, so needs a guest */
};

/* Compaction copies into gaps at higher addresses. This leaves gaps around the workload. */
static struct worker *filler;

static void compact(pid_t workload, int mib)
{
	worker_do(filler, "anon 250; fragment");
	require(spit("/proc/sys/vm/compact_memory", "1"));
}

static void restore_pause(void *milliseconds)
{
	spit(KHUGEPAGED_PAUSE, milliseconds);
}

static void hurry_khugepaged(pid_t workload, int mib)
{
	at_teardown(restore_pause, (void *)slurp(KHUGEPAGED_PAUSE));
	require(spit(KHUGEPAGED_PAUSE, "10"));
	await_content(text("/proc/%d/smaps", workload), text("AnonHugePages:  %8d kB", mib * 1024));
}

static const struct way by_mbind = { "5.13", "migrate" };
static const struct way by_madvise = { "6.1", "collapse 0" };
static const struct way by_compaction = { "5.10", "", compact };
static const struct way by_khugepaged = { "5.10", "collapsible 0", hurry_khugepaged };

/* Where the workload's mapping of just that size begins. */
static uint64_t find_mapping(pid_t workload, int mib)
{
	const char *line = slurp(text("/proc/%d/maps", workload));

	for (; line && *line; line = strchr(line, '\n') + 1) {
		char *dash;
		uint64_t start = strtoull(line, &dash, 16);

		if (strtoull(dash + 1, NULL, 16) - start == (uint64_t)mib * MIB)
			return start;
	}
	fail_with("the workload has no mapping of %d MiB", mib);
}

/* The frames of that mapping's pages, once the workload has stopped itself. */
static const uint64_t *await_frames(pid_t workload, int mib)
{
	size_t size = mib * MIB / getpagesize() * sizeof(uint64_t);
	uint64_t *frames = scratch(size);
	off_t first;
	int fd;

	await_content(text("/proc/%d/status", workload), "T (stopped)");
	first = (off_t)(find_mapping(workload, mib) / getpagesize() * sizeof(uint64_t));
	fd = open(text("/proc/%d/pagemap", workload), O_RDONLY | O_CLOEXEC);
	require(pread(fd, frames, size, first) == (ssize_t)size);
	close(fd);
	return frames;
}

static bool most_differ(const uint64_t *from, const uint64_t *to, int mib)
{
	int64_t pages = mib * MIB / getpagesize();
	int64_t moved = 0;

	for (int64_t i = 0; i < pages; i++)
		moved += ((from[i] ^ to[i]) & FRAME_BITS) != 0;
	return moved > pages / 2;
}

/* Returns NULL if most of the pages stayed where they were. */
static json_t *try_move(const struct way *way, const char *option, int mib, const char *steps)
{
	struct run *run = run_start(&(struct run_setup){ steps },
				    ARGS(option, "--method", "bpf", "sh", "-c",
					 text("echo $$; exec %s", workload_path())));
	const uint64_t *frames;
	pid_t workload;
	bool has_moved;

	await_content(run->agent->out_path, "\n");
	workload = (pid_t)strtol(agent_stdout(run->agent), NULL, 10);
	frames = await_frames(workload, mib);
	kill(workload, SIGCONT);
	await_content(text("/proc/%d/status", workload), "T (stopped)");
	if (way->from_outside)
		way->from_outside(workload, mib);
	has_moved = most_differ(frames, await_frames(workload, mib), mib);
	kill(workload, SIGCONT);
	assert_int_equal(run_finish(run)->status, 0);
	return has_moved ? run->report : NULL;
}

/*
 * Runs the workload with @option. It takes @mib and does the steps @before, then those @after.
 * Compaction leaves the pages at the top of memory alone, so it may need another try.
 */
static json_t *report_with_move(const struct way *way, const char *option, int mib,
				const char *before, const char *after)
{
	const char *steps = text("anon %d; %s; raise %d; %s; raise %d; sleep 200; %s\n", mib,
				 before, SIGSTOP, way->step, SIGSTOP, after);

	for (int try = 0; try < TRIES; try++) {
		json_t *report;

		if (way->from_outside == compact) {
			filler = worker_start(cgroup_make(text("filler-%d", try)));
			worker_do(filler, "anon 250");
		}
		report = try_move(way, option, mib, steps);
		if (report)
			return report;
		print_message("starting again, since the kernel moved too few pages\n");
	}
	fail_with("the kernel did not move the workload's pages");
}

/* Only the oldest 6 MiB are freed. That shows in the sums up to each span, wherever it ends. */
static void memory_keeps_its_age(void **way)
{
	json_t *report = report_with_move(*way, "--generations", 16,
					  "sleep 500; huge 8; sleep 500; shared 12; sleep 500",
					  "drop 0 6; anon 20");
	int64_t born = 0, alive = 0;
	json_t *span;

	for_each_event(span, at(report, "generations.spans")) {
		born += number(span, "born_bytes");
		alive += number(span, "alive_bytes");
		assert_near(alive, MAX(born - 6 * MIB, 0), MIB / 2);
	}
	assert_near(born, 56 * MIB, MIB / 2);
}

/* The next page at a moved page's address is no copy of it. */
static void an_address_that_is_used_again_holds_new_memory(void **way)
{
	json_t *report = report_with_move(*way, "--generations", 16, "sleep 1000",
					  "free; sleep 1000; anon 16");
	json_t *spans = at(report, "generations.spans");

	assert_between(number(json_array_get(spans, 0), "alive_bytes"), 0, MIB / 2);
	assert_near(number(at(report, "generations"), "alive_bytes"), 16 * MIB, MIB / 2);
}

static void memory_keeps_its_stack_until_it_is_freed(void **way)
{
	json_t *report = report_with_move(*way, "--stacks", 120, "", "drop 0 60; creep 90 0");
	json_t *stacks = at(report, "stacks");

	assert_near(held_in(stacks, "allocate"), 60 * MIB, 10 * MIB);
	assert_near(held_in(stacks, "do_creep"), 90 * MIB, 12 * MIB);
	/* A copy is no allocation of the code that asked for it. */
	assert_int_equal(held_in(stacks, "do_migrate") + held_in(stacks, "do_collapse"), 0);
}

/* A huge page stays whole when half is given back, so one address can have two pages. */
static const char *renewals(void)
{
	const char *steps = "";

	for (int i = 0; i < 8; i++)
		steps = text("%srenew 0; collapse 0; ", steps);
	return steps;
}

static void a_heap_that_is_collapsed_again_and_again_does_not_grow(void **way)
{
	json_t *report =
		report_with_move(*way, "--stacks", 60, "", text("%screep 90 0", renewals()));
	json_t *stacks = at(report, "stacks");

	assert_near(held_in(stacks, "do_creep"), 90 * MIB, 12 * MIB);
	assert_between(held_in(stacks, "allocate") + held_in(stacks, "do_renew"), 20 * MIB,
		       70 * MIB);
}

static void such_a_heap_counts_once_among_the_generations(void **way)
{
	json_t *report = report_with_move(*way, "--generations", 16, "", renewals());

	assert_near(number(at(report, "generations"), "alive_bytes"), 16 * MIB, MIB / 2);
}

#define EACH_WAY_TEST(test)                                                                  \
	WAY_TEST(test, by_mbind), WAY_TEST(test, by_madvise), WAY_TEST(test, by_compaction), \
		WAY_TEST(test, by_khugepaged)
#define WAY_TEST(test, way)                                                       \
	{                                                                         \
#test " (" #way ")", test, NULL, harness_teardown, (void *)&(way) \
	}

static bool applies(const struct CMUnitTest *test)
{
	const struct way *way = test->initial_state;

	return kernel_is_from(way->since) && (!way->from_outside || getenv("TEST_GUEST")) &&
	       (test->test_func != memory_keeps_its_stack_until_it_is_freed ||
		kernel_is_from("5.15"));
}

int main(void)
{
	struct CMUnitTest tests[] = {
		EACH_WAY_TEST(memory_keeps_its_age),
		EACH_WAY_TEST(an_address_that_is_used_again_holds_new_memory),
		EACH_WAY_TEST(memory_keeps_its_stack_until_it_is_freed),
		WAY_TEST(a_heap_that_is_collapsed_again_and_again_does_not_grow, by_madvise),
		WAY_TEST(such_a_heap_counts_once_among_the_generations, by_madvise),
	};
	size_t count = 0;

	for (size_t i = 0; i < COUNT_OF(tests); i++) {
		if (applies(&tests[i]))
			tests[count++] = tests[i];
	}
	return harness_run(tests, count);
}
