// SPDX-License-Identifier: Apache-2.0
/* The host's row, swap and hugetlb pages, which need a machine of their own. */
#include <sys/mount.h>
#include <sys/swap.h>

#include "integration/harness/peaks.h"

#define WITH_HOST(period) ARGS("--period", period, "--samples", "--cgroup", "/")

static void the_host_has_all_that_is_charged(void **source)
{
	struct agent *agent;
	json_t *sample;
	int64_t before, after, tolerance;

	worker_do(worker_start(cgroup_make("anon")), "anon 64");
	agent = agent_watch(*source, WITH_HOST("100ms"));
	agent_await(agent, "sample", "/");
	before = kernel_host_working_set();
	sample = agent_fresh_sample(agent, "/");
	after = kernel_host_working_set();
	tolerance = MAX(before / 100, MIB);
	assert_string_equal(string(sample, "kind"), "host");
	assert_between(number(sample, "memory_working_set_bytes"), MIN(before, after) - tolerance,
		       MAX(before, after) + tolerance);
	assert_int_equal(has(sample, "memory_working_set_peak_bytes"), strcmp(*source, "bpf") == 0);
	assert_false(has(sample, "memory_usage_peak_bytes"));
	assert_false(has(sample, "memory_limit_bytes"));
	agent_stop(agent);
}

static void the_host_has_a_peak(void **state)
{
	struct worker *in_root = worker_start("");
	struct worker *service = worker_start(cgroup_make("service"));
	struct agent *agent = agent_watch("bpf", WITH_HOST("1h"));
	struct summit summit;

	worker_do(service, text("write 100 %s", disk_path("one")));
	worker_do(in_root, text("write 100 %s; anon 150; free", disk_path("two")));
	worker_do(in_root, "anon 100");
	worker_do(service, "anon 60; pipes 40");
	summit = (struct summit){ kernel_host_working_set(), kernel_anon_shmem("") };
	worker_do(in_root, "free");
	worker_do(service, "free");
	assert_summit(closing_sample(agent, "/"), summit, 1);
	assert_between(number(closing_sample(agent, "/"), "memory_working_set_bytes"), 0,
		       summit.working_set - 190 * MIB);
}

static void the_host_is_no_smaller_than_a_service(void **source)
{
	const char *service = cgroup_make("service");
	struct agent *agent;
	int64_t before, after;
	json_t *host;

	worker_do(worker_start(service), "holes 100; pipes 100");
	agent = agent_watch(*source, WITH_HOST("100ms"));
	/* The agent and this test are on the host too, and take memory meanwhile. */
	before = kernel_host_working_set();
	host = agent_fresh_sample(agent, "/");
	after = kernel_host_working_set();
	assert_between(kernel_working_set(service), 190 * MIB, INT64_MAX);
	assert_between(number(host, "memory_working_set_bytes"), kernel_working_set(service),
		       INT64_MAX);
	assert_between(number(host, "memory_working_set_bytes"), MIN(before, after) - 2 * MIB,
		       MAX(before, after) + 2 * MIB);
	agent_stop(agent);
}

/* The kernel's own counter for the root goes wrong here. */
static void a_removed_top_level_cgroup_leaves_the_host_right(void **state)
{
	struct worker *in_root = worker_start("");
	struct worker *worker = worker_start(cgroup_make("job"));
	struct agent *agent = agent_watch("bpf", WITH_HOST("1h"));
	struct summit summit;

	worker_do(worker,
		  text("write 40 %s; write 40 %s", disk_path("kept"), disk_path("deleted")));
	worker_end(worker);
	require(cgroups_sweep());
	require(!unlink(disk_path("deleted")));
	worker_do(in_root, "anon 200");
	summit = (struct summit){ kernel_host_working_set(), kernel_anon_shmem("") };
	worker_do(in_root, "free");
	assert_summit(closing_sample(agent, "/"), summit, 2);
}

static void stop_swapping(void *path)
{
	swapoff(path);
}

static void a_service_that_is_mostly_in_swap(void **source)
{
	const char *file = disk_path("swap");
	const char *cgroup = cgroup_make("service");
	struct agent *agent = agent_watch(*source, WITH_HOST("100ms"));
	struct worker *worker = worker_start(cgroup);
	int64_t swap;

	worker_do(worker, text("write 64 %s; sync 1 %s", file, file));
	require(!child_wait(start_tool("/dev/null", ARGS("mkswap", file))) && !swapon(file, 0));
	at_teardown(stop_swapping, (void *)file);
	require(cgroups_are_v1() ? spit(cgroup_file(cgroup, "memory.swappiness"), "60") :
				   spit(cgroup_file(cgroup_root(), "memory.swap.max"), "max"));
	worker_do(worker, "swapped 40");
	/* v1 counts a page only once it has left the swap cache. */
	if (cgroups_are_v1())
		cgroup_reclaim(cgroup);
	swap = cgroups_are_v1() ? kernel_stat(cgroup, "swap") :
				  number_in(cgroup_file(cgroup, "memory.swap.current"), "");
	assert_between(swap, 36 * MIB, 42 * MIB);
	flush_statistics();
	assert_near(number(agent_fresh_sample(agent, cgroup), "memory_swap_bytes"), swap, MIB);
	assert_near(number(agent_fresh_sample(agent, "/"), "memory_swap_bytes"), swap, MIB);
	worker_end(worker);
	agent_stop(agent);
}

#define POOL "/proc/sys/vm/nr_hugepages"

static void empty_pool(void *unused)
{
	spit(POOL, "0");
}

static void assert_hugetlb_is_reported(const char *source, const char *cgroup,
				       struct worker *worker)
{
	struct agent *agent = agent_watch(source, WITH_HOST("100ms"));
	json_t *sample;

	require(spit(POOL, "20"));
	at_teardown(empty_pool, NULL);
	worker_do(worker, "hugetlb 32");
	flush_statistics();
	sample = agent_fresh_sample(agent, cgroup);
	assert_int_equal(number(sample, "memory_hugetlb_bytes"), 32 * MIB);
	assert_between(number(sample, "memory_kernel_bytes"), 0, 2 * MIB);
	assert_int_equal(number(agent_fresh_sample(agent, "/"), "memory_hugetlb_bytes"), 32 * MIB);
	worker_end(worker);
	agent_stop(agent);
}

static void disable_hugetlb(void *unused)
{
	spit(cgroup_file(cgroup_root(), "cgroup.subtree_control"), "-hugetlb");
	spit(cgroup_file("", "cgroup.subtree_control"), "-hugetlb");
}

static void hugetlb_pages_by_their_controller(void **source)
{
	const char *cgroup = cgroup_make("database");

	if (!cgroups_are_v1()) {
		at_teardown(disable_hugetlb, NULL);
		require(spit(cgroup_file("", "cgroup.subtree_control"), "+hugetlb") &&
			spit(cgroup_file(cgroup_root(), "cgroup.subtree_control"), "+hugetlb"));
	}
	assert_hugetlb_is_reported(*source, cgroup, worker_start(cgroup));
}

static void remount_cgroups(void *options)
{
	require(!mount(NULL, cgroup_file("", ""), NULL, MS_REMOUNT, options));
}

/* As systemd mounts them. Before 6.13 the kernel then charges the pages, but keeps no count. */
static void hugetlb_pages_without_their_controller(void **source)
{
	const char *cgroup = cgroup_make("database");
	struct worker *worker = worker_start(cgroup);
	struct agent *agent;
	json_t *sample;

	if (kernel_is_from("6.7")) {
		remount_cgroups("memory_hugetlb_accounting");
		at_teardown(remount_cgroups, "");
	}
	if (kernel_is_from("6.13")) {
		assert_hugetlb_is_reported(*source, cgroup, worker);
		return;
	}
	require(spit(POOL, "20"));
	at_teardown(empty_pool, NULL);
	worker_do(worker, "hugetlb 32");
	agent = agent_watch(*source, WITH_HOST("100ms"));
	sample = agent_fresh_sample(agent, cgroup);
	assert_false(has(sample, "memory_hugetlb_bytes"));
	assert_between(number(sample, "memory_kernel_bytes"), 0, 2 * MIB);
	agent_stop(agent);
	assert_contains(agent_stdout(cgtide_run(ARGS("doctor"))), "enable the hugetlb controller");
	worker_end(worker);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		EACH_SOURCE_TEST(the_host_has_all_that_is_charged),
		TEST(the_host_has_a_peak),
		TEST(a_removed_top_level_cgroup_leaves_the_host_right),
		EACH_SOURCE_TEST(the_host_is_no_smaller_than_a_service),
		EACH_SOURCE_TEST(a_service_that_is_mostly_in_swap),
		EACH_SOURCE_TEST(hugetlb_pages_by_their_controller),
		/* These two come last, since they are of v2. */
		EACH_SOURCE_TEST(hugetlb_pages_without_their_controller),
	};

	harness_require_guest();
	return harness_run(tests, COUNT_OF(tests) - (cgroups_are_v1() ? 2 : 0));
}
