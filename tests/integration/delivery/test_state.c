// SPDX-License-Identifier: Apache-2.0
/* The state directory: what it keeps, and what happens when it cannot. */
#include <fcntl.h>
#include <sqlite3.h>
#include <sys/stat.h>

#include "integration/harness/wires.h"

#define STATE "--state-dir", disk_path("state"), "--period", "50ms", "--samples"

static const char *database(void)
{
	return disk_path("state/state.db");
}

static int keep_value(void *answer, int count, char **values, char **names)
{
	*(const char **)answer = text("%s", values[0]);
	return 0;
}

/* The last value that @statements give. */
static const char *sql(const char *statements)
{
	const char *answer = "";
	sqlite3 *db;

	assert_int_equal(sqlite3_open(database(), &db), SQLITE_OK);
	if (sqlite3_exec(db, statements, keep_value, &answer, NULL))
		fail_with("%s", sqlite3_errmsg(db));
	sqlite3_close(db);
	return answer;
}

static const char *buckets_of_a_run(const char *source, const char *cgroup, const char *pid)
{
	struct agent *agent = agent_watch(source, ARGS(STATE, "--memory-buckets", "16Mi,32Mi,48Mi",
						       pid ? "--pid" : NULL, pid));
	const char *buckets = "";
	json_t *event;

	agent_fresh_sample(agent, cgroup);
	agent_fresh_sample(agent, cgroup);
	kill(agent->child->pid, SIGKILL);
	child_wait(agent->child);
	for_each_event(event, events_of(agent, "memory_bucket", cgroup))
		buckets =
			text("%s%zu", buckets, json_array_size(json_object_get(event, "buckets")));
	return buckets;
}

static void buckets_are_announced_once_a_boot(void **state)
{
	const char *cgroup = cgroup_make("row");
	struct worker *worker = worker_start(cgroup);
	const char *pid = text("%d", worker->child->pid);

	worker_do(worker, "anon 20");
	assert_string_equal(buckets_of_a_run("bpf", cgroup, NULL), "2");
	assert_string_equal(buckets_of_a_run("bpf", cgroup, NULL), "");
	assert_string_equal(buckets_of_a_run("cgroupfs", cgroup, NULL), "");
	worker_do(worker, "anon 20");
	assert_string_equal(buckets_of_a_run("bpf", cgroup, NULL), "3");
	sql("UPDATE identity SET boot_id = 'an earlier boot'");
	assert_string_equal(buckets_of_a_run("bpf", cgroup, NULL), "3");

	assert_string_equal(buckets_of_a_run("bpf", cgroup, pid), "3");
	assert_string_equal(buckets_of_a_run("bpf", cgroup, pid), "");
}

static void the_buckets_of_ended_rows_are_forgotten(void **state)
{
	const char *cgroups[] = { cgroup_make("while-running"), cgroup_make("while-stopped") };
	struct worker *workers[] = { worker_start(cgroups[0]), worker_start(cgroups[1]) };
	struct agent *agent = agent_watch("bpf", ARGS(STATE));

	agent_fresh_sample(agent, cgroups[0]);
	worker_end(workers[0]);
	cgroup_remove(cgroups[0]);
	agent_stop(agent);
	assert_string_equal(sql("SELECT count(*) FROM memos"), "1");
	worker_end(workers[1]);
	cgroup_remove(cgroups[1]);
	agent_stop(agent_watch("bpf", ARGS(STATE)));
	assert_string_equal(sql("SELECT count(*) FROM memos"), "0");
}

/* The file is a dump of what the first release stored. It must load in every later one. */
static void format_1_opens_whole(void **state)
{
	struct receiver *receiver = receiver_run("ndjson", "200");
	const char *stored;

	require(mkdir(disk_path("state"), 0700) == 0);
	sql(slurp("tests/integration/data/state-1.sql"));
	stored = sql("SELECT '[' || group_concat(event, ',') || ']' FROM outbox");
	agent_stop(agent_watch("cgroupfs",
			       ARGS(STATE, "--http", receiver->url, "--http-events", "oom_kill")));
	assert_string_equal(dump(receiver_items(receiver, false), NULL), stored);
	assert_int_equal(json_array_size(receiver_items(receiver, false)), 2);
	assert_string_equal(sql("SELECT count(*) FROM outbox"), "0");
}

static void a_second_agent_is_refused(void **state)
{
	struct agent *first = agent_watch("cgroupfs", ARGS(STATE));
	struct agent *second = cgtide_run(ARGS("watch", STATE));

	assert_int_equal(child_wait(second->child), 1);
	assert_contains(agent_stderr(second),
			text("another cgtide is using %s", disk_path("state")));
	assert_string_equal(agent_stdout(second), "");
	agent_stop(first);
}

static void a_full_outbox_drops_samples_first_and_oom_kills_last(void **state)
{
	struct receiver *down = receiver_new("ndjson");
	struct receiver *healthy = receiver_run("ndjson", "200");
	const char *cgroup = cgroup_make("row");
	struct agent *agent;
	int64_t sample_bytes;
	struct stat status;
	json_t *printed;

	require(spit(disk_path("config"), text("[receiver healthy]\nurl = %s\n", healthy->url)));
	agent = agent_watch("bpf", ARGS(STATE, "--http", down->url, "--outbox-size", "256Ki",
					"--config", disk_path("config")));
	cgroup_limit_memory(cgroup, 16 * MIB);
	worker_tell(worker_start(cgroup), "anon 50");
	agent_await(agent, "oom_kill", cgroup);
	/* Few rows, so that the healthy receiver may be most of a second behind. */
	for (int i = 0; i < 4; i++)
		cgroup_make(text("more-%d", i));
	for (int i = 0; i < 170; i++)
		agent_await(agent, "sample", cgroup);
	agent_stop_lossy(agent);
	printed = agent->events;
	assert_contains(agent_stderr(agent), "the outbox is full");
	assert_int_equal(count_missing(healthy, printed), 0);
	require(stat(database(), &status) == 0);
	/* Samples may fill five eighths of it. */
	assert_between(status.st_size, 160 * 1024L, 260 * 1024L);

	receiver_start(down, "200");
	agent_stop(agent_watch("cgroupfs",
			       ARGS(STATE, "--http", down->url, "--http-events", "agent")));
	assert_int_equal(count_missing(down, events_of(agent, "oom_kill", NULL)), 0);
	assert_int_equal(count_missing(down, events_of(agent, "usage", NULL)), 0);
	sample_bytes =
		(int64_t)strlen(dump(json_array_get(events_of(agent, "sample", cgroup), 0), NULL));
	assert_between(count_missing(down, printed), 300,
		       json_array_size(printed) - 96 * 1024L / sample_bytes);
	assert_between(highest(events_of(agent, "agent", NULL), "lost_deliveries"), 300,
		       count_missing(down, printed));
}

/* Rows that have just ended are reported last, so they are still on their way to the outbox. */
static void the_last_event_counts_what_the_last_samples_evict(void **state)
{
	struct receiver *down = receiver_new("ndjson");
	struct agent *agent;
	json_t *last;

	for (int i = 0; i < 300; i++)
		cgroup_make_bare(text("%s/%d", cgroup_root(), i));
	agent = agent_watch("bpf",
			    ARGS("--state-dir", disk_path("state"), "--period", "1h", "--samples",
				 "--http", down->url, "--outbox-size", "256Ki"));
	kill(agent->child->pid, SIGSTOP);
	for (int i = 0; i < 300; i++)
		cgroup_remove_bare(text("%s/%d", cgroup_root(), i));
	kill(agent->child->pid, SIGTERM);
	kill(agent->child->pid, SIGCONT);
	child_wait(agent->child);
	agent_stop_lossy(agent);
	last = json_array_get(agent->events, json_array_size(agent->events) - 1);

	receiver_start(down, "200");
	agent_stop(agent_watch("cgroupfs",
			       ARGS(STATE, "--http", down->url, "--http-events", "agent")));
	assert_between(count_missing(down, agent->events), 100, INT64_MAX);
	/* The last events need room too, which can cost a few database pages of samples. */
	assert_between(count_missing(down, agent->events) - number(last, "lost_deliveries"), 0, 30);
}

/* Monitoring and delivery go on, and the trouble is said and counted. */
static struct agent *assert_goes_on(void (*prepare)(void), const char *message)
{
	struct receiver *receiver = receiver_run("ndjson", "200");
	const char *cgroup = cgroup_make("row");
	struct agent *agent = cgtide_launch(&(struct launch){ .prepare = prepare },
					    ARGS("watch", STATE, "--source", "cgroupfs", "--cgroup",
						 cgroup, "--http", receiver->url));

	agent_fresh_sample(agent, cgroup);
	agent_stop_lossy(agent);
	assert_contains(agent_stderr(agent), message);
	assert_between(highest(events_of(agent, "agent", NULL), "store_errors"), 1, INT64_MAX);
	assert_int_equal(count_missing(receiver, agent->events), 0);
	return agent;
}

static void a_corrupt_database_is_set_aside(void **state)
{
	const char *junk = text("%05000d", 0);
	int fd;

	require(mkdir(disk_path("state"), 0700) == 0 && spit(database(), junk));
	assert_goes_on(NULL, "is corrupt");
	assert_string_equal(slurp(text("%s.corrupt", database())), junk);
	assert_string_equal(sql("PRAGMA user_version"), "1");

	/* Damage behind a sound header. */
	fd = open(database(), O_WRONLY | O_CLOEXEC);
	require(pwrite(fd, junk, strlen(junk), 16384) > 0);
	close(fd);
	assert_goes_on(NULL, "is corrupt");
}

static void a_newer_format_is_left_alone(void **state)
{
	agent_stop(agent_watch("cgroupfs", ARGS(STATE)));
	sql("PRAGMA user_version = 2");
	assert_goes_on(NULL, "a newer cgtide wrote it");
	assert_string_equal(sql("PRAGMA user_version"), "2");
}

static void a_directory_that_cannot_be_written(void **state)
{
	require(mkdir(disk_path("state"), 0755) == 0);
	assert_goes_on(become_nobody, "cannot keep state in");
	agent_stop(agent_watch("cgroupfs", ARGS(STATE)));
	assert_goes_on(become_nobody, "read-only");
}

static void what_waited_in_memory_is_saved_once_the_disk_is_back(void **state)
{
	struct receiver *receiver = receiver_new("ndjson");
	const char *cgroup = cgroup_make("row");
	struct agent *second;
	struct agent *first;

	worker_start(cgroup);
	require(spit(disk_path("state"), "a file in the way"));
	first = agent_watch("cgroupfs", ARGS(STATE, "--http", receiver->url));
	agent_await(first, "memory_bucket", cgroup);
	require(unlink(disk_path("state")) == 0);
	agent_stop_lossy(first);

	receiver_start(receiver, "200");
	second = agent_watch("cgroupfs", ARGS(STATE, "--http", receiver->url));
	agent_fresh_sample(second, cgroup);
	agent_stop(second);
	assert_int_equal(count_missing(receiver, first->events), 0);
	assert_int_equal(json_array_size(events_of(second, "memory_bucket", NULL)), 0);
}

static void a_backlog_goes_out_when_its_directory_appears(void **state)
{
	struct receiver *receiver = receiver_new("ndjson");
	struct agent *first = agent_watch("cgroupfs", ARGS(STATE, "--http", receiver->url));

	agent_stop_lossy(first);
	require(!rename(disk_path("state"), disk_path("real")) &&
		!symlink("later", disk_path("state")));
	receiver_start(receiver, "200");
	agent_watch("cgroupfs", ARGS(STATE, "--http", receiver->url, "--http-events", "oom_kill"));
	require(!rename(disk_path("real"), disk_path("later")));
	await_delivery(receiver, first->events);
}

/* A limit on the size of files stands in for the full disk that a guest has. */
static void a_disk_that_fills_and_empties(void **state)
{
	struct receiver *receiver = receiver_run("ndjson", "200");
	const char *cgroup = cgroup_make("row");
	int port = free_port();
	struct agent *agent = agent_watch("bpf", ARGS(STATE, "--http", receiver->url, "--listen",
						      text("127.0.0.1:%d", port)));
	struct rlimit limit = { 200000, RLIM_INFINITY };
	const char *page;

	require(prlimit(agent->child->pid, RLIMIT_FSIZE, &limit, NULL) == 0);
	page = await_metric(port, "cgtide_agent_losses_total{counter=\"store_errors\"}", 1);
	assert_true(metric_in(page, "cgtide_agent_store_healthy") == 0);
	agent_fresh_sample(agent, cgroup);
	await_delivery(receiver, agent->events);

	limit.rlim_cur = RLIM_INFINITY;
	require(prlimit(agent->child->pid, RLIMIT_FSIZE, &limit, NULL) == 0);
	await_metric(port, "cgtide_agent_store_healthy", 1);
	agent_stop_lossy(agent);
	assert_contains(agent_stderr(agent), "Monitoring goes on");
	assert_contains(agent_stderr(agent), "again");
	assert_int_equal(json_array_size(receiver_items(receiver, false)),
			 json_array_size(agent->events));
	assert_int_equal(count_missing(receiver, agent->events), 0);
	assert_string_equal(sql("SELECT count(*) FROM outbox"), "0");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(buckets_are_announced_once_a_boot),
		TEST(the_buckets_of_ended_rows_are_forgotten),
		TEST(format_1_opens_whole),
		TEST(a_second_agent_is_refused),
		TEST(a_full_outbox_drops_samples_first_and_oom_kills_last),
		TEST(the_last_event_counts_what_the_last_samples_evict),
		TEST(a_corrupt_database_is_set_aside),
		TEST(a_newer_format_is_left_alone),
		TEST(a_directory_that_cannot_be_written),
		TEST(what_waited_in_memory_is_saved_once_the_disk_is_back),
		TEST(a_backlog_goes_out_when_its_directory_appears),
		TEST(a_disk_that_fills_and_empties),
	};

	return harness_main(tests);
}
