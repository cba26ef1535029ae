// SPDX-License-Identifier: Apache-2.0
/* Memory figures against the kernel's files. */
#include "integration/harness/agent.h"
#include "integration/harness/reclaim.h"

#define FAST ARGS("--period", "100ms", "--samples")

#define STREAM_MIB 256

static int64_t tolerance(int64_t bytes)
{
	return MAX(bytes / 100, MIB);
}

/* Returns the working set. */
static int64_t assert_equals_kernel(struct agent *agent, const char *cgroup)
{
	json_t *sample = agent_fresh_sample(agent, cgroup);
	int64_t working_set = kernel_working_set(cgroup);
	int64_t anon_shmem = kernel_anon_shmem(cgroup);
	int64_t usage = kernel_usage(cgroup);

	assert_near(number(sample, "memory_working_set_bytes"), working_set,
		    tolerance(working_set));
	assert_near(number(sample, "memory_anon_shmem_bytes"), anon_shmem, tolerance(anon_shmem));
	assert_near(number(sample, "memory_usage_bytes"), usage, tolerance(usage));
	return number(sample, "memory_working_set_bytes");
}

static void anonymous_memory(void **source)
{
	struct agent *agent = agent_watch(*source, FAST);
	const char *cgroup = cgroup_make("parent/anon");
	struct worker *worker = worker_start(cgroup);

	worker_do(worker, "anon 64");
	assert_between(assert_equals_kernel(agent, cgroup), 64 * MIB, 68 * MIB);
	assert_between(assert_equals_kernel(agent, cgroup_make("parent")), 64 * MIB, 68 * MIB);
	worker_do(worker, "free");
	assert_between(assert_equals_kernel(agent, cgroup), 0, 4 * MIB);
	agent_stop(agent);
}

static void files_in_tmpfs_of_a_cgroup_older_than_the_run(void **source)
{
	const char *cgroup = cgroup_make("tmpfs");
	struct worker *worker = worker_start(cgroup);
	struct agent *agent;

	worker_do(worker, text("write 48 %s", tmpfs_path("file")));
	worker_end(worker);
	agent = agent_watch(*source, FAST);
	assert_between(assert_equals_kernel(agent, cgroup), 48 * MIB, 52 * MIB);
	unlink(tmpfs_path("file"));
	assert_between(assert_equals_kernel(agent, cgroup), 0, 4 * MIB);
	agent_stop(agent);
}

static void a_streamed_file_and_its_reclaim_while_idle(void **source)
{
	const char *file = disk_path("large");
	struct worker *worker = worker_start(cgroup_make("writer"));
	const char *cgroup = cgroup_make("parent/reader");
	const char *parent = cgroup_make("parent");
	struct agent *agent;
	int64_t settled;
	json_t *event;

	worker_do(worker, text("write %d %s; sync 1 %s", STREAM_MIB, file, file));
	worker = worker_start(cgroup);
	worker_do(worker, "anon 32");
	agent = agent_watch(*source, ARGS("--period", "50ms", "--samples"));
	worker_do(worker, text("read %s", file));
	settled = assert_equals_kernel(agent, cgroup);
	assert_equals_kernel(agent, parent);
	assert_between(kernel_stat(cgroup, "inactive_file"), STREAM_MIB * MIB * 9 / 10, INT64_MAX);

	for_each_event(event, events_of(agent, "sample", cgroup)) {
		bool watched = has(event, "memory_working_set_peak_bytes");

		assert_int_equal(watched, strcmp(*source, "bpf") == 0);
		assert_between(number(event, watched ? "memory_working_set_peak_bytes" :
						       "memory_working_set_bytes"),
			       0, settled + 3 * MIB);
	}
	for_each_event(event, events_of(agent, "usage", cgroup))
		assert_false(has_reason(event, "spike"));

	/* The second read makes it active, and so part of the working set, unless MGLRU is on. */
	worker_do(worker, text("read %s", file));
	assert_equals_kernel(agent, cgroup);
	worker_freeze(worker);
	cgroup_reclaim(cgroup);
	assert_between(kernel_usage(cgroup), 0, 48 * MIB);
	assert_between(assert_equals_kernel(agent, cgroup), 32 * MIB, 48 * MIB);
	agent_stop(agent);
}

static void the_cache_of_a_removed_child_stays_out(void **source)
{
	struct agent *agent = agent_watch(*source, FAST);
	const char *child = cgroup_make("parent/child");
	struct worker *worker = worker_start(child);
	const char *parent = cgroup_make("parent");

	worker_do(worker, text("write 64 %s; sync 0 %s", disk_path("log"), disk_path("log")));
	worker_end(worker);
	/* A poller misses a cgroup that is gone within a period. */
	agent_await(agent, "sample", child);
	cgroup_remove(child);
	agent_await(agent, "cgroup_exit", child);
	assert_between(assert_equals_kernel(agent, parent), 0, 8 * MIB);
	assert_between(kernel_usage(parent), 60 * MIB, INT64_MAX);
	agent_stop(agent);
}

static void a_subtree_too_large_to_walk(void **state)
{
	struct agent *agent = agent_watch("bpf", FAST);
	const char *parent = cgroup_make("parent");
	struct worker *worker = worker_start(cgroup_make("parent/busy"));

	for (int i = 0; i < 40; i++)
		cgroup_make_bare(text("%s/%d", parent, i));
	worker_do(worker, text("anon 20; write 30 %s", disk_path("log")));
	flush_statistics();
	assert_between(assert_equals_kernel(agent, parent), 20 * MIB, 26 * MIB);
	agent_stop(agent);
}

static void the_limit_is_the_tightest_above(void **source)
{
	struct agent *agent = agent_watch(*source, FAST);
	const char *inner = cgroup_make("outer/inner");
	json_t *sample;

	cgroup_limit_memory(cgroup_make("outer"), 200 * MIB);
	cgroup_limit_memory(inner, 300 * MIB);
	sample = agent_fresh_sample(agent, inner);
	assert_int_equal(number(sample, "memory_limit_bytes"), 200 * MIB);
	assert_false(has(sample, "cpu_limit_cores"));
	cgroup_limit_memory(inner, 100 * MIB);
	assert_int_equal(number(agent_fresh_sample(agent, inner), "memory_limit_bytes"), 100 * MIB);
	agent_stop(agent);
}

static void a_limit_of_zero_is_a_limit(void **source)
{
	struct agent *agent = agent_watch(*source, FAST);
	const char *cgroup = cgroup_make("closed");

	cgroup_limit_memory(cgroup, 0);
	assert_int_equal(number(agent_fresh_sample(agent, cgroup), "memory_limit_bytes"), 0);
	agent_stop(agent);
}

static void a_sample_has_the_kernels_lifetime_peak(void **source)
{
	const char *cgroup = cgroup_make("earlier");
	struct agent *agent;
	json_t *sample;

	worker_do(worker_start(cgroup), "anon 50; free");
	agent = agent_watch(*source, FAST);
	sample = agent_fresh_sample(agent, cgroup);
	/* v2 has no file for it before 5.19. */
	if (strcmp(*source, "bpf") == 0 || cgroups_are_v1() || kernel_is_from("5.19"))
		assert_between(number(sample, "memory_usage_peak_bytes"), 50 * MIB, 54 * MIB);
	else
		assert_false(has(sample, "memory_usage_peak_bytes"));
	agent_stop(agent);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		EACH_SOURCE_TEST(anonymous_memory),
		EACH_SOURCE_TEST(files_in_tmpfs_of_a_cgroup_older_than_the_run),
		EACH_SOURCE_CACHE_TEST(a_streamed_file_and_its_reclaim_while_idle),
		EACH_SOURCE_CACHE_TEST(the_cache_of_a_removed_child_stays_out),
		CACHE_TEST(a_subtree_too_large_to_walk),
		EACH_SOURCE_TEST(the_limit_is_the_tightest_above),
		EACH_SOURCE_TEST(a_limit_of_zero_is_a_limit),
		EACH_SOURCE_TEST(a_sample_has_the_kernels_lifetime_peak),
	};

	return harness_main(tests);
}
