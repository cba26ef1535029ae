// SPDX-License-Identifier: Apache-2.0
#include "peaks.h"

json_t *closing_sample(struct agent *agent, const char *cgroup)
{
	if (!child_has_ended(agent->child)) {
		usleep(50 * MS);
		agent_stop(agent);
	}
	return only_event(agent, "sample", cgroup);
}

struct summit summit_of(const char *cgroup)
{
	return (struct summit){ kernel_working_set(cgroup), kernel_anon_shmem(cgroup) };
}

void assert_summit(const json_t *event, struct summit summit, int cpus)
{
	int64_t tolerance = MAX(summit.working_set / 50, (cpus + 1) * MIB);

	assert_near(number(event, "memory_working_set_peak_bytes"), summit.working_set, tolerance);
	assert_near(number(event, "memory_anon_shmem_peak_bytes"), summit.anon_shmem, tolerance);
}

void assert_peak(const json_t *event, struct summit summit, int cpus)
{
	assert_summit(event, summit, cpus);
	assert_between(number(event, "memory_working_set_bytes"), 0, 16 * MIB);
}

const char *container(int number)
{
	return cgroup_make(text(POD "/%064x", number));
}

json_t *between_samples(struct agent *agent, struct worker *worker, const char *cgroup,
			const char *commands)
{
	int64_t resumed_us;
	json_t *sample;

	agent_fresh_sample(agent, cgroup);
	kill(agent->child->pid, SIGSTOP);
	worker_do(worker, commands);
	resumed_us = wall_us();
	kill(agent->child->pid, SIGCONT);
	do
		sample = agent_await(agent, "sample", cgroup);
	while (time_of(sample) < resumed_us);
	return sample;
}
