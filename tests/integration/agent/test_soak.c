// SPDX-License-Identifier: Apache-2.0
/*
 * Everything at once, for TEST_SOAK_ROUNDS rounds, with the agent under ASan and UBSan: a finding
 * or a leak is on its stderr and in its status.
 */
#include <glob.h>

#include "integration/harness/wires.h"

#define JOBS 40
#define FORKS 300

static size_t descriptors_of(const struct agent *agent)
{
	glob_t found;
	size_t count;

	require(!glob(text("/proc/%d/fd/*", agent->child->pid), 0, NULL, &found));
	count = found.gl_pathc;
	globfree(&found);
	return count;
}

/* In a process of its own, so that the test's descriptors and memory do not grow either. */
static void play_round(int round, int port)
{
	struct child *player = child_fork();

	if (player->pid) {
		assert_int_equal(child_wait(player), 0);
		return;
	}
	for (int job = 0; job < JOBS; job++) {
		const char *cgroup = cgroup_make(text("job-%d-%d", round, job));
		struct worker *worker = worker_start(cgroup);

		if (job == 0) {
			cgroup_limit_memory(cgroup, 16 * MIB);
			worker_tell(worker, "anon 40");
		} else {
			worker_tell(worker, text("anon 2; forks %d; exit 0", job == 1 ? FORKS : 0));
		}
		child_wait(worker->child);
		cgroup_remove(cgroup);
	}
	_exit(http_get(port, "/metrics").status != 200);
}

static void churn_forks_kills_and_a_flapping_receiver(void **state)
{
	const char *setting = getenv("TEST_SOAK_ROUNDS");
	const int rounds = setting && *setting ? (int)strtol(setting, NULL, 10) : 10;
	struct receiver *receiver = receiver_run("ndjson", "200 200 503 200 reset 200 lost loop");
	int port = free_port();
	size_t descriptors = 0;
	struct agent *agent;
	json_t *last;

	cgtide_use_build("TEST_SANITIZED_BINARY");
	agent = agent_watch("bpf", ARGS("--period", "100ms", "--processes", "--http", receiver->url,
					"--state-dir", disk_path("state"), "--listen",
					text("127.0.0.1:%d", port)));
	for (int round = 0; round < rounds; round++) {
		play_round(round, port);
		if (round == 1)
			descriptors = descriptors_of(agent);
	}
	receiver_start(receiver, "200");
	agent_await(agent, "cgroup_exit",
		    text("%s/job-%d-%d", cgroup_root(), rounds - 1, JOBS - 1));
	await_delivery(receiver, agent->events);
	/* A connection each way and a file may be open at either moment. */
	assert_near(descriptors_of(agent), descriptors, 3);
	agent_stop_lossy(agent);

	assert_null(strstr(agent_stderr(agent), "Sanitizer"));
	last = json_array_get(agent->events, json_array_size(agent->events) - 1);
	assert_int_equal(number(last, "lost_events") + number(last, "lost_deliveries"), 0);
	assert_int_equal(count_missing(receiver, agent->events), 0);
	assert_int_equal(json_array_size(events_of(agent, "cgroup_exit", NULL)), rounds * JOBS);
	assert_int_equal(json_array_size(events_of(agent, "oom_kill", NULL)), rounds);
	assert_int_equal(json_array_size(events_of(agent, "process_exit", NULL)),
			 rounds * (JOBS + FORKS));
}

int main(void)
{
	const struct CMUnitTest tests[] = { TEST(churn_forks_kills_and_a_flapping_receiver) };

	return harness_main(tests);
}
