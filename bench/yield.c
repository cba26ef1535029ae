// SPDX-License-Identifier: Apache-2.0
/* What the agent gives for its cost: bursts that it catches, and records that it spares. */
#include "bench.h"

#define BURSTS 40
#define BURST_MIB 64
#define RECORDING_S 120

static int count_caught(struct agent *agent)
{
	int caught = 0;

	agent_stop(agent);
	for (int i = 0; i < BURSTS; i++) {
		int64_t most = 0;
		json_t *event;

		for_each_event(event,
			       events_of(agent, "usage", text("%s/burst-%d", cgroup_root(), i)))
			most = MAX(most, number(event, has(event, "memory_working_set_peak_bytes") ?
							       "memory_working_set_peak_bytes" :
							       "memory_working_set_bytes"));
		caught += most >= BURST_MIB * MIB * 9 / 10;
	}
	return caught;
}

void bench_bursts(void **state)
{
	static const char *const names[] = { "cgtide at 5 s", "poller at 1 s", "poller at 100 ms" };
	struct agent *agents[COUNT_OF(names)];
	struct worker *workers[BURSTS];

	for (int i = 0; i < BURSTS; i++)
		workers[i] = worker_start(cgroup_make(text("burst-%d", i)));
	agents[0] = agent_watch("bpf", NULL);
	agents[1] = agent_watch("cgroupfs", ARGS("--period", "1s"));
	agents[2] = agent_watch("cgroupfs", ARGS("--period", "100ms"));
	/* The pauses vary, so that the bursts do not fall in step with a poller. */
	for (int i = 0; i < BURSTS; i++)
		worker_do(workers[i],
			  text("sleep %d; anon %d; sleep 50; free", 100 + i * 37 % 100, BURST_MIB));
	usleep(100 * MS);
	for (size_t i = 0; i < COUNT_OF(names); i++)
		report(count_caught(agents[i]), "bursts caught", names[i], text("of %d", BURSTS));
}

/* What a service of each kind does in second @second. */
static const char *deed(int service, int second)
{
	switch (service % 10) {
	case 0: /* steady requests */
		return "spin 40";
	case 1: /* a heap that fills and is collected */
		return second % 7 == 6 ? "free" : "anon 4";
	case 2: /* a batch now and then */
		return (second + service) % 40 < 8 ? "anon 8; spin 250" : "free";
	case 3: /* a leak */
		return second % 10 ? "" : "anon 6";
	default:
		return "";
	}
}

void bench_events(void **state)
{
	struct worker *services[40];
	size_t samples, events;
	struct agent *agent;

	for (size_t i = 0; i < COUNT_OF(services); i++) {
		const char *cgroup = cgroup_make(text("service-%zu", i));

		worker_do(worker_start(cgroup), "anon 20");
		services[i] = worker_start(cgroup);
	}
	agent = agent_watch("bpf", ARGS("--samples"));
	for (int second = 0; second < RECORDING_S; second++) {
		int64_t end_us = now_us() + SEC;

		for (size_t i = 0; i < COUNT_OF(services); i++)
			worker_tell(services[i], deed((int)i, second));
		if (second % 20 == 10) {
			struct worker *job = worker_start(cgroup_make("job"));

			worker_do(job, "anon 30; spin 100");
			worker_end(job);
			cgroup_remove(cgroup_make("job"));
		}
		usleep(MAX(end_us - now_us(), 0));
	}
	agent_stop(agent);
	samples = json_array_size(events_of(agent, "sample", NULL));
	events = json_array_size(agent->events) - samples;
	report((double)samples, "records in two minutes", "one a cgroup and period", "records");
	report((double)events, "records in two minutes", "cgtide", "records");
}
