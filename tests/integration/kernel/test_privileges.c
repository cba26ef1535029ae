// SPDX-License-Identifier: Apache-2.0
/* What the agent keeps of root's powers. */
#include <glob.h>
#include <linux/capability.h>
#include <sys/stat.h>

#include "integration/harness/wires.h"

#define CAP(name) (1LL << CAP_##name)

static int64_t capabilities_in(const char *status, const char *set)
{
	const char *line = strstr(slurp(status), set);

	require(line);
	return strtoll(line + strlen(set), NULL, 16);
}

/* What all its threads together are permitted. */
static int64_t capabilities_of(const struct agent *agent)
{
	int64_t all = 0;
	glob_t threads;

	require(!glob(text("/proc/%d/task/*/status", agent->child->pid), 0, NULL, &threads));
	for (size_t i = 0; i < threads.gl_pathc; i++) {
		all |= capabilities_in(threads.gl_pathv[i], "CapPrm:");
		assert_int_equal(number_in(threads.gl_pathv[i], "NoNewPrivs:"), 1);
	}
	globfree(&threads);
	return all;
}

static void only_reading_and_bpf_are_kept(void **source)
{
	int64_t kept =
		CAP(DAC_READ_SEARCH) | CAP(SYS_PTRACE) | (strcmp(*source, "bpf") ? 0 : CAP(BPF));
	struct agent *agent = agent_watch(*source, ARGS("--period", "50ms", "--samples"));
	const char *cgroup = cgroup_make("row");

	assert_int_equal(capabilities_of(agent),
			 kept & capabilities_in("/proc/self/status", "CapPrm:"));
	worker_do(worker_start(cgroup), "spin 20");
	assert_near(number(agent_fresh_sample(agent, cgroup), "cpu_usage_us"),
		    kernel_cpu_us(cgroup), MS);
	agent_stop(agent);
}

static void another_users_state_directory_is_still_written(void **state)
{
	const char *directory = disk_path("state");
	struct agent *agent;

	require(!mkdir(directory, 0700) && !chown(directory, 65534, 65534));
	agent = agent_watch("bpf", ARGS("--period", "50ms", "--state-dir", directory));
	worker_start(cgroup_make("row"));
	agent_await(agent, "memory_bucket", NULL);
	assert_int_equal(capabilities_of(agent) & ~(CAP(DAC_READ_SEARCH) | CAP(SYS_PTRACE)),
			 CAP(BPF) | CAP(DAC_OVERRIDE));
	agent_stop(agent);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		EACH_SOURCE_TEST(only_reading_and_bpf_are_kept),
		TEST(another_users_state_directory_is_still_written),
	};

	return harness_main(tests);
}
