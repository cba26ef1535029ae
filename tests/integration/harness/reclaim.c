// SPDX-License-Identifier: Apache-2.0
#include "reclaim.h"

#include <fcntl.h>
#include <glob.h>

#include "cgroups.h"

#define ATTEMPTS 5

/* From Linux 6.5, and so not in Debian 12's headers. */
#define CACHESTAT_CALL 451

struct cache_counts {
	uint64_t cached, dirty, writeback, evicted, recently_evicted;
};

/* The machine's counters, in pages or objects. */
struct reclaim {
	int64_t for_limits; /* which the test may have set itself */
	int64_t touched;    /* dirty pages and slab, of which an eviction leaves no trace */
};

static struct reclaim before;
static jmp_buf again;

static struct reclaim reclaim_so_far(void)
{
	return (struct reclaim){
		.for_limits = number_in("/proc/vmstat", "pgsteal_direct"),
		.touched = number_in("/proc/vmstat", "nr_vmscan_immediate_reclaim") +
			   number_in("/proc/vmstat", "slabs_scanned"),
	};
}

/* DAMON's evictions are in none of the machine's counters, so each file has to be asked. */
static int64_t evicted_pages(void)
{
	const uint64_t whole_file[2] = {};
	int64_t pages = 0;
	glob_t files = {};

	glob(disk_path("*"), 0, NULL, &files);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		int fd = open(files.gl_pathv[i], O_RDONLY | O_NONBLOCK | O_CLOEXEC);
		struct cache_counts counts;

		if (fd < 0)
			continue;
		if (!syscall(CACHESTAT_CALL, fd, whole_file, &counts, 0))
			pages += (int64_t)counts.evicted;
		close(fd);
	}
	globfree(&files);
	return pages;
}

static void start_again_if_reclaimed(const char *failure)
{
	struct reclaim now = reclaim_so_far();
	int64_t for_limits = now.for_limits - before.for_limits;

	/* Older kernels leave reclaim for a cgroup out of that counter. */
	if (!for_limits && cgroups_have_memory_limits())
		return;
	if (evicted_pages() > for_limits || (!for_limits && now.touched > before.touched)) {
		print_message("starting again, since the host reclaimed memory, and then: %s\n",
			      failure);
		longjmp(again, 1);
	}
}

/* Returns false if the attempt does not count. */
static bool attempt(const struct cache_test *test, bool is_last)
{
	void *source = (void *)test->source;

	if (setjmp(again))
		return false;
	before = reclaim_so_far();
	if (!is_last)
		harness_before_failing(start_again_if_reclaimed);
	test->run(&source);
	return true;
}

void cache_test_run(void **state)
{
	/* A guest has no reclaimer but the test. */
	int left = getenv("TEST_GUEST") ? 1 : ATTEMPTS;

	while (!attempt(*state, --left == 0))
		require(!harness_teardown(NULL));
}
