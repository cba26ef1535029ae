// SPDX-License-Identifier: Apache-2.0
/* Memory that causes no event on the LRU lists: its bursts, and the kernel's own counts of it. */
#include "integration/harness/peaks.h"
#include "integration/harness/reclaim.h"

#define FAST ARGS("--period", "100ms", "--samples")

static void await_working_set_below(const char *cgroup, int64_t bytes)
{
	int64_t deadline_us = now_us() + PATIENCE_US;

	while (kernel_working_set(cgroup) > bytes) {
		require(now_us() < deadline_us);
		usleep(10 * MS);
	}
}

/*
 * The workload itself notes its usage, just before it frees the burst. An earlier, larger one keeps
 * the kernel's own peak from telling of it.
 */
static json_t *assert_burst_is_seen(const char *take, const char *give_back, int64_t least_mib)
{
	const char *cgroup = cgroup_make("burst");
	const char *usage =
		cgroup_file(cgroup, cgroups_are_v1() ? "memory.usage_in_bytes" : "memory.current");
	struct worker *worker = worker_start(cgroup);
	struct agent *agent;
	int64_t summit;
	json_t *sample;

	worker_do(worker, "huge 250; free");
	agent = agent_watch("bpf", UNSAMPLED);
	worker_do(worker, text("%s; copy %s %s; %s", take, usage, tmpfs_path("usage"), give_back));
	summit = number_in(tmpfs_path("usage"), "");
	assert_between(summit, least_mib * MIB, 240 * MIB);
	await_working_set_below(cgroup, summit / 4);
	sample = closing_sample(agent, cgroup);
	assert_near(number(sample, "memory_working_set_peak_bytes"), summit, summit / 20);
	return sample;
}

static void assert_kernel_burst_is_seen(const char *take, const char *give_back, int64_t least_mib)
{
	json_t *sample = assert_burst_is_seen(take, give_back, least_mib);

	assert_between(number(sample, "memory_anon_shmem_peak_bytes"), 0, 2 * MIB);
}

/* The peak can lack one tick's growth, so that must not depend on the machine's speed. */
static void a_burst_of_locked_memory(void **state)
{
	json_t *sample = assert_burst_is_seen("locked 200 2", "free", 200);

	assert_near(number(sample, "memory_anon_shmem_peak_bytes"), 200 * MIB, 4 * MIB);
}

static void a_burst_of_locked_memory_at_full_speed(void **state)
{
	assert_burst_is_seen("populated 200", "free", 200);
}

static void a_burst_of_pipe_buffers(void **state)
{
	assert_kernel_burst_is_seen("pipes 197", "free", 197);
}

/* However fast it is, a burst that beats the kernel's own peak of the usage is exact. */
static void a_first_burst_is_exact(void **state)
{
	struct agent *agent = agent_watch("bpf", UNSAMPLED);
	const char *cgroup = cgroup_make("burst");
	json_t *sample;

	worker_do(worker_start(cgroup), "pipes 30; free");
	sample = closing_sample(agent, cgroup);
	assert_between(number(sample, "memory_usage_peak_bytes"), 30 * MIB, 33 * MIB);
	assert_near(number(sample, "memory_working_set_peak_bytes"),
		    number(sample, "memory_usage_peak_bytes"), MIB / 4);
}

static void a_burst_of_page_tables(void **state)
{
	assert_kernel_burst_is_seen("tables 50", "free", 50);
}

static void a_burst_of_slab(void **state)
{
	const char *directory = disk_path("empty");

	assert_kernel_burst_is_seen(text("dentries 50000 %s", directory),
				    text("rmdir %s", directory), 20);
}

static void a_burst_of_tcp_buffers(void **state)
{
	assert_kernel_burst_is_seen("sockets 60", "free", 60);
}

/* As when packets arrive: no task of the cgroup runs until the one that closes its sockets. */
static void tcp_buffers_that_fill_while_it_sleeps(void **state)
{
	assert_kernel_burst_is_seen(text("sockets 60 %s", cgroup_file(cgroup_make("sender"), "")),
				    "free", 60);
}

static void partly_freed_huge_pages_are_not_the_kernels(void **source)
{
	struct agent *agent = agent_watch(*source, FAST);
	const char *cgroup = cgroup_make("holes");
	json_t *sample;

	worker_do(worker_start(cgroup), "holes 100");
	assert_between(kernel_usage(cgroup), 90 * MIB, INT64_MAX);
	assert_between(kernel_memory(cgroup), 0, 2 * MIB);
	sample = agent_fresh_sample(agent, cgroup);
	assert_near(number(sample, "memory_kernel_bytes"), kernel_memory(cgroup), MIB / 4);
	agent_stop(agent);
}

static void reclaimable_slab_is_told_apart(void **source)
{
	struct agent *agent = agent_watch(*source, FAST);
	const char *cgroup = cgroup_make("parent/slab");
	json_t *sample;

	worker_do(worker_start(cgroup),
		  text("sockets 10; pipes 10; dentries 20000 %s", disk_path("empty")));
	assert_between(kernel_memory(cgroup), 18 * MIB, INT64_MAX);
	flush_statistics();
	sample = agent_fresh_sample(agent, cgroup_make("parent"));
	assert_near(number(sample, "memory_kernel_bytes"), kernel_memory(cgroup), MIB);
	/* v1 has no file for it. A dentry takes 192 bytes, and its long name 512. */
	if (!cgroups_are_v1())
		assert_near(number(sample, "memory_slab_reclaimable_bytes"),
			    kernel_stat(cgroup, "slab_reclaimable"), MIB / 2);
	else if (strcmp(*source, "bpf") == 0)
		assert_near(number(sample, "memory_slab_reclaimable_bytes"), 20000LL * (192 + 512),
			    MIB);
	else
		assert_false(has(sample, "memory_slab_reclaimable_bytes"));
	agent_stop(agent);
}

static void a_kill_for_page_tables_says_so(void **state)
{
	struct agent *agent = agent_watch("bpf", UNSAMPLED);
	const char *cgroup = cgroup_make("tables");
	struct worker *worker = worker_start(cgroup);
	json_t *kill;

	cgroup_limit_memory(cgroup, 40 * MIB);
	worker_tell(worker, "tables 100");
	kill = agent_await(agent, "oom_kill", cgroup);
	/* v2 does not count them before 5.11, and a figure without them would mislead. */
	if (cgroups_are_v1() || kernel_is_from("5.11"))
		assert_near(number(kill, "memory_kernel_bytes"), 40 * MIB, 2 * MIB);
	else
		assert_false(has(kill, "memory_kernel_bytes"));
	agent_stop(agent);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_burst_of_locked_memory),
		TEST(a_burst_of_locked_memory_at_full_speed),
		TEST(a_burst_of_pipe_buffers),
		TEST(a_first_burst_is_exact),
		TEST(a_burst_of_page_tables),
		CACHE_TEST(a_burst_of_slab),
		EACH_SOURCE_TEST(partly_freed_huge_pages_are_not_the_kernels),
		EACH_SOURCE_CACHE_TEST(reclaimable_slab_is_told_apart),
		TEST(a_kill_for_page_tables_says_so),
		/* These two come last: v1 keeps sockets out of the usage. */
		TEST(a_burst_of_tcp_buffers),
		TEST(tcp_buffers_that_fill_while_it_sleeps),
	};

	return harness_run(tests, COUNT_OF(tests) - (cgroups_are_v1() ? 2 : 0));
}
