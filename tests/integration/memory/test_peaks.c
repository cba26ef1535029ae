// SPDX-License-Identifier: Apache-2.0
/* Memory between samples. */
#include "integration/harness/peaks.h"
#include "integration/harness/reclaim.h"

/* A burst that is freed at once should add its size to what the cgroup had. */
static void assert_burst_is_seen(const char *commands)
{
	struct agent *agent = agent_watch("bpf", UNSAMPLED);
	const char *cgroup = cgroup_make("burst");
	struct worker *worker = worker_start(cgroup);
	struct summit summit = summit_of(cgroup);

	summit.working_set += 100 * MIB;
	summit.anon_shmem += 100 * MIB;
	worker_do(worker, commands);
	assert_peak(closing_sample(agent, cgroup), summit, 1);
}

static void an_anonymous_burst(void **state)
{
	assert_burst_is_seen("anon 100; free");
}

static void a_burst_of_huge_pages(void **state)
{
	const char *mode = slurp("/sys/kernel/mm/transparent_hugepage/enabled");
	int64_t before;

	if (!mode || strstr(mode, "[never]"))
		harness_skip("transparent huge pages are off");
	before = number_in("/proc/vmstat", "thp_fault_alloc");
	assert_burst_is_seen("huge 100; free");
	assert_between(number_in("/proc/vmstat", "thp_fault_alloc") - before, 40, INT64_MAX);
}

static void a_burst_written_to_tmpfs(void **state)
{
	assert_burst_is_seen(text("write 100 %s; unlink %s", tmpfs_path("f"), tmpfs_path("f")));
}

static void two_processes_at_once(void **state)
{
	struct agent *agent = agent_watch("bpf", UNSAMPLED);
	const char *cgroup = cgroup_make("burst");
	struct worker *one = worker_start(cgroup);
	struct worker *two = worker_start(cgroup);
	struct summit summit;

	pin_self(0);
	worker_tell(one, "pin 0; anon 50");
	worker_do(two, "pin 1; anon 50");
	worker_await(one);
	summit = summit_of(cgroup);
	worker_do(one, "free");
	worker_do(two, "free");
	assert_between(summit.working_set, 100 * MIB, 104 * MIB);
	assert_peak(closing_sample(agent, cgroup), summit, 2);
}

/* The usage hardly moves here, so its own peak would show nothing. */
static void a_burst_in_a_cgroup_full_of_cache(void **state)
{
	const char *cgroup = cgroup_make("full");
	struct worker *worker = worker_start(cgroup);
	struct summit summit;
	struct agent *agent;

	cgroup_limit_memory(cgroup, 160 * MIB);
	for (int i = 0; i < 4; i++) {
		const char *file = disk_path(text("cache-%d", i));

		worker_do(worker, text("write 48 %s; sync 0 %s", file, file));
	}
	assert_between(kernel_usage(cgroup), 150 * MIB, 160 * MIB);
	agent = agent_watch("bpf", UNSAMPLED);
	worker_do(worker, "anon 100");
	summit = summit_of(cgroup);
	worker_do(worker, "free");
	assert_between(summit.working_set, 100 * MIB, 110 * MIB);
	assert_peak(closing_sample(agent, cgroup), summit, 1);
}

static void a_smaller_burst_after_a_larger_one(void **state)
{
	struct agent *agent = agent_watch("bpf", ARGS("--period", "300ms", "--samples"));
	const char *cgroup = cgroup_make("twice");
	struct worker *worker = worker_start(cgroup);
	struct summit rest = summit_of(cgroup);
	const int sizes_mib[] = { 100, 40 };

	for (size_t i = 0; i < COUNT_OF(sizes_mib); i++) {
		struct summit summit = { rest.working_set + sizes_mib[i] * MIB,
					 rest.anon_shmem + sizes_mib[i] * MIB };
		json_t *usage;

		assert_peak(
			between_samples(agent, worker, cgroup, text("anon %d; free", sizes_mib[i])),
			summit, 1);
		usage = agent_await(agent, "usage", cgroup);
		assert_true(has_reason(usage, "spike"));
		assert_peak(usage, summit, 1);
		assert_peak(agent_fresh_sample(agent, cgroup), rest, 1);
	}
	agent_stop(agent);
}

static void a_burst_nears_the_limit_and_reaches_its_bucket(void **state)
{
	struct agent *agent = agent_watch("bpf", ARGS("--period", "300ms", "--samples",
						      "--memory-buckets", "32Mi,64Mi,128Mi,256Mi"));
	const char *cgroup = cgroup_make("tight");
	struct worker *worker = worker_start(cgroup);

	cgroup_limit_memory(cgroup, 108 * MIB);
	between_samples(agent, worker, cgroup, "anon 100; free");
	assert_true(has_reason(agent_await(agent, "usage", cgroup), "near_limit"));
	assert_string_equal(dump(agent_await(agent, "memory_bucket", cgroup), "buckets"),
			    "[33554432,67108864,134217728]");
	agent_stop(agent);
}

static void writing_to_disk_is_no_peak(void **state)
{
	struct agent *agent = agent_watch("bpf", UNSAMPLED);
	const char *cgroup = cgroup_make("writer");

	worker_do(worker_start(cgroup), text("write 1024 %s", disk_path("large")));
	assert_near(number(closing_sample(agent, cgroup), "memory_working_set_peak_bytes"), 0,
		    1024 * MIB / 20);
}

static void a_pod_has_the_peak_of_the_sum(void **state)
{
	struct agent *agent = agent_watch("bpf", UNSAMPLED);
	struct worker *one = worker_start(container('a'));
	struct worker *two = worker_start(container('b'));
	const char *pod = cgroup_make(POD);
	struct summit summit;

	worker_do(one, "anon 100; free");
	worker_do(two, "anon 100");
	summit = summit_of(pod);
	worker_do(two, "free");
	assert_between(summit.working_set, 100 * MIB, 104 * MIB);
	assert_peak(closing_sample(agent, pod), summit, 1);
	assert_string_equal(string(closing_sample(agent, pod), "kind"), "pod");
	assert_peak(closing_sample(agent, container('a')), summit, 1);
}

static void a_restarted_containers_cache_invents_no_peak(void **state)
{
	struct agent *agent = agent_watch("bpf", UNSAMPLED);
	struct worker *worker = worker_start(container('a'));
	const char *pod = cgroup_make(POD);
	struct summit summit;

	worker_do(worker, text("write 100 %s", disk_path("log")));
	worker_end(worker);
	cgroup_remove(container('a'));
	worker = worker_start(container('b'));
	worker_do(worker, "anon 20");
	summit = summit_of(pod);
	worker_do(worker, "free");
	assert_between(kernel_usage(pod), 96 * MIB, INT64_MAX);
	assert_between(summit.working_set, 20 * MIB, 28 * MIB);
	assert_peak(closing_sample(agent, pod), summit, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(an_anonymous_burst),
		TEST(a_burst_of_huge_pages),
		TEST(a_burst_written_to_tmpfs),
		TEST(two_processes_at_once),
		CACHE_TEST(a_burst_in_a_cgroup_full_of_cache),
		TEST(a_smaller_burst_after_a_larger_one),
		TEST(a_burst_nears_the_limit_and_reaches_its_bucket),
		CACHE_TEST(writing_to_disk_is_no_peak),
		TEST(a_pod_has_the_peak_of_the_sum),
		CACHE_TEST(a_restarted_containers_cache_invents_no_peak),
	};

	return harness_main(tests);
}
