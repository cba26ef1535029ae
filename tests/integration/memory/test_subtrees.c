// SPDX-License-Identifier: Apache-2.0
/* Peaks of subtrees that have too many memory cgroups to walk. */
#include <fcntl.h>

#include "integration/harness/peaks.h"
#include "integration/harness/reclaim.h"

#define RESTARTS 40

/* Returns a parent of many empty cgroups, which only a guest makes in full. */
static const char *large_subtree(void)
{
	const char *parent = cgroup_make("large");

	cgroup_make("large/first");
	for (int i = 0; i < (getenv("TEST_GUEST") ? scaled(1000) : 200); i++)
		cgroup_make_bare(text("%s/%d", parent, i));
	return parent;
}

static struct worker *member(const char *name)
{
	return worker_start(cgroup_make(text("large/%s", name)));
}

/* Each container leaves a log, whose pages keep its removed cgroup from going. */
static void restart_often(void)
{
	for (int i = 0; i < RESTARTS; i++) {
		struct worker *worker = worker_start(container(i));
		const char *log = disk_path(text("log-%d", i));

		worker_do(worker, text("write 3 %s; sync 0 %s", log, log));
		worker_end(worker);
		cgroup_remove(container(i));
	}
}

/* The burst fits only once the kernel has reclaimed most of the logs. */
static void assert_burst_of_pod_is_seen(struct agent *agent)
{
	struct worker *worker = worker_start(container(RESTARTS));
	const char *pod = cgroup_make(POD);
	struct summit summit;
	json_t *event;

	/* The logs are half as large again, since a host may reclaim idle cache. */
	assert_between(kernel_usage(pod), RESTARTS * MIB * 2, INT64_MAX);
	cgroup_limit_memory(pod, 240 * MIB);
	worker_do(worker, "anon 220");
	summit = summit_of(pod);
	/* On 5.10 the pod's file stays up to 32 pages behind for each removed cgroup. */
	summit.working_set = MAX(summit.working_set, kernel_working_set(container(RESTARTS)));
	assert_between(summit.working_set, 220 * MIB, 232 * MIB);
	worker_end(worker);
	cgroup_remove(container(RESTARTS));
	cgroup_remove(pod);

	assert_peak(agent_await(agent, "sample", pod), summit, 1);
	assert_string_equal(dump(agent_await(agent, "memory_bucket", pod), "buckets"),
			    "[134217728,268435456]");
	event = agent_await(agent, "cgroup_exit", pod);
	assert_string_equal(string(event, "kind"), "pod");
	assert_peak(event, summit, 1);
	agent_stop(agent);
}

#define BUCKETED ARGS("--period", "1h", "--samples", "--memory-buckets", "128Mi,256Mi,512Mi")

static void a_pod_that_restarts_often(void **state)
{
	struct agent *agent = agent_watch("bpf", BUCKETED);

	restart_often();
	assert_burst_of_pod_is_seen(agent);
}

static void a_pod_that_restarted_often_before_the_run(void **state)
{
	restart_often();
	assert_burst_of_pod_is_seen(agent_watch("bpf", BUCKETED));
}

static void a_burst_is_a_spike_near_the_limit(void **state)
{
	const char *parent = large_subtree();
	struct worker *worker = member("busy");
	int64_t limit = kernel_working_set(parent) + 108 * MIB;
	struct agent *agent;
	json_t *usage;

	cgroup_limit_memory(parent, limit);
	agent = cgtide_launch(&(struct launch){}, ARGS("watch", "--source", "bpf", "--period",
						       "300ms", "--samples", "--cgroup", parent));
	between_samples(agent, worker, parent, "anon 104; free");
	usage = agent_await(agent, "usage", parent);
	assert_true(has_reason(usage, "spike") && has_reason(usage, "near_limit"));
	assert_summit(agent_fresh_sample(agent, parent), summit_of(parent), 1);
	agent_stop(agent);
}

/* Watches @parent alone, which spares a guest the printing of a thousand rows. */
static struct agent *watch_only(const char *parent)
{
	struct agent *agent =
		cgtide_launch(&(struct launch){}, ARGS("watch", "--source", "bpf", "--period", "1h",
						       "--samples", "--cgroup", parent));

	agent_await(agent, "agent", NULL);
	return agent;
}

/* After @agent has seen other things, a burst by @worker is the peak, no more and no less. */
static void assert_last_burst_is_the_peak(struct agent *agent, const char *parent,
					  struct worker *worker, const char *burst)
{
	struct summit summit;

	worker_do(worker, burst);
	summit = summit_of(parent);
	worker_do(worker, "free");
	assert_summit(closing_sample(agent, parent), summit, 1);
}

static void bursts_in_turn_do_not_add_up(void **state)
{
	const char *parent = large_subtree();
	struct agent *agent = watch_only(parent);
	struct worker *last = member("last");

	worker_do(last, text("write 200 %s", disk_path("cache")));
	worker_do(member("small"), "pin 0; anon 80; free");
	worker_do(member("huge"), "pin 1; huge 80; free");
	worker_do(member("pipes"), "pipes 80; free");
	worker_do(member("tmpfs"), text("write 80 %s", tmpfs_path("file")));
	require(!unlink(tmpfs_path("file")));
	assert_last_burst_is_the_peak(agent, parent, last, "anon 100");
}

static void bursts_at_once_do(void **state)
{
	const char *parent = large_subtree();
	struct agent *agent = watch_only(parent);
	struct worker *one = member("one");
	struct worker *two = member("two");
	struct summit summit;

	worker_tell(one, "pin 0; anon 60");
	worker_do(two, "pin 1; anon 60");
	worker_await(one);
	summit = summit_of(parent);
	worker_do(one, "free");
	worker_do(two, "free");
	assert_summit(closing_sample(agent, parent), summit, 2);
}

static void cache_that_others_delete_hides_no_burst(void **state)
{
	const char *parent = large_subtree();
	struct worker *gone = member("gone");
	struct agent *agent;

	worker_do(member("asleep"), text("write 60 %s", disk_path("one")));
	worker_do(gone, text("write 60 %s", disk_path("two")));
	agent = watch_only(parent);
	worker_end(gone);
	cgroup_remove(cgroup_make("large/gone"));
	require(!unlink(disk_path("one")) && !unlink(disk_path("two")));
	assert_last_burst_is_the_peak(agent, parent, member("last"), "anon 100");
}

/* None of them writes enough to be looked at for its own sake. */
static void many_small_logs_are_no_peak(void **state)
{
	const char *parent = large_subtree();
	struct worker *workers[100];
	struct agent *agent;
	int64_t summit;

	for (size_t i = 0; i < COUNT_OF(workers); i++)
		workers[i] = member(text("%zu", i));
	agent = watch_only(parent);
	for (size_t i = 0; i < COUNT_OF(workers); i++)
		worker_do(workers[i], text("log 192 %s", disk_path(text("log-%zu", i))));
	worker_do(workers[0], "anon 20");
	/* Not from memory.stat, which on 5.10 lacks the last pages of each log. */
	summit = kernel_usage(parent) - (int64_t)COUNT_OF(workers) * 192 * 1024;
	worker_do(workers[0], "free");
	assert_near(number(closing_sample(agent, parent), "memory_working_set_peak_bytes"), summit,
		    2 * MIB);
}

static void keep_reading_statistics(void)
{
	const char *path = cgroup_file("", "memory.stat");
	char first;
	int fd;

	if (child_fork()->pid)
		return;
	fd = open(path, O_RDONLY | O_CLOEXEC);
	while (pread(fd, &first, 1, 0) == 1)
		continue;
	_exit(1);
}

/* After a flush that races with the only busy cgroup, the kernel skips flushes for two seconds. */
static void cache_that_the_statistics_lack_is_no_peak(void **state)
{
	const char *parent = large_subtree();
	struct worker *writer = member("writer");
	struct agent *agent =
		cgtide_launch(&(struct launch){}, ARGS("watch", "--source", "bpf", "--period",
						       "100ms", "--samples", "--cgroup", parent));
	int64_t summit;

	keep_reading_statistics();
	for (int i = 0; i < 4; i++) {
		flush_statistics();
		between_samples(agent, writer, parent,
				text("write 32 %s", disk_path(text("log-%d", i))));
	}
	agent_fresh_sample(agent, parent);
	summit = kernel_working_set(parent);
	agent_stop(agent);
	assert_near(highest(events_of(agent, "sample", parent), "memory_working_set_peak_bytes"),
		    summit, 2 * MIB);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CACHE_TEST(a_pod_that_restarts_often),
		CACHE_TEST(a_pod_that_restarted_often_before_the_run),
		TEST(a_burst_is_a_spike_near_the_limit),
		CACHE_TEST(bursts_in_turn_do_not_add_up),
		TEST(bursts_at_once_do),
		CACHE_TEST(cache_that_others_delete_hides_no_burst),
		CACHE_TEST(many_small_logs_are_no_peak),
		CACHE_TEST(cache_that_the_statistics_lack_is_no_peak),
	};

	return harness_main(tests);
}
