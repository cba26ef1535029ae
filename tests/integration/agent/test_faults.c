// SPDX-License-Identifier: Apache-2.0
/* Missing privileges, signals, and readers that leave or stall. */
#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "integration/harness/agent.h"

static void keep_only_bpf_and_perfmon(void)
{
	/* Linux 5.10 charges maps to this limit, and raising it takes another capability. */
	setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ RLIM_INFINITY, RLIM_INFINITY });
	for (int capability = 0; capability < 64; capability++) {
		if (capability != CAP_BPF && capability != CAP_PERFMON)
			prctl(PR_CAPBSET_DROP, capability);
	}
}

static void refuse_programs(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_bpf, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[0])),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, BPF_PROG_LOAD, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		  &(struct sock_fprog){ COUNT_OF(code), code }))
		_exit(98);
}

static void without_privileges(void **state)
{
	assert_falls_back(become_nobody, "no permission to load BPF", "CAP_BPF and CAP_PERFMON");
}

static void when_programs_are_refused(void **state)
{
	assert_falls_back(refuse_programs, "refused the BPF programs", "seccomp");
}

static void two_capabilities_are_enough(void **state)
{
	const char *cgroup = cgroup_make("row");
	struct agent *agent =
		cgtide_launch(&(struct launch){ .prepare = keep_only_bpf_and_perfmon },
			      ARGS("watch", "--source", "bpf", "--cgroup", cgroup, "--processes"));

	agent_await(agent, "agent", NULL);
	assert_contains(slurp(text("/proc/%d/status", agent->child->pid)),
			"CapBnd:\t000000c000000000");
	worker_do(worker_start(cgroup), "anon 20; free");
	usleep(50 * MS);
	agent_stop(agent);
	assert_near(highest(events_of(agent, "usage", cgroup), "memory_working_set_peak_bytes"),
		    20 * MIB, 2 * MIB);
}

static void signals_flush_and_exit_with_zero(void **source)
{
	const int signals[] = { SIGTERM, SIGINT };
	const char *cgroup = cgroup_make("row");

	for (size_t i = 0; i < COUNT_OF(signals); i++) {
		struct agent *agent = agent_watch(*source, ARGS("--period", "1h"));

		usleep(60 * MS);
		kill(agent->child->pid, signals[i]);
		assert_int_equal(child_wait(agent->child), 0);
		agent_stop(agent);
		only_event(agent, "usage", cgroup);
	}
}

static void close_descriptor(void *fd)
{
	close(*(int *)fd);
}

/* Starts a watch into a pipe, of which it returns the other end. */
static int *watch_into_pipe(struct agent **agent, const char *const *arguments)
{
	int *ends = scratch(2 * sizeof(*ends));

	require(pipe2(ends, O_CLOEXEC) == 0);
	at_teardown(close_descriptor, ends);
	*agent = cgtide_launch(&(struct launch){ .stdout_fd = ends[1] }, arguments);
	close(ends[1]);
	return ends;
}

/* There is nothing more to write for an hour, so the agent has to notice by itself. */
static void a_closed_pipe_ends_it_quietly(void **state)
{
	struct agent *agent;
	int *reader = watch_into_pipe(
		&agent, ARGS("watch", "--period", "1h", "--cgroup", cgroup_make("row")));
	char first;

	require(read(*reader, &first, 1) == 1);
	close(*reader);
	*reader = -1;
	assert_int_equal(child_wait(agent->child), 0);
	assert_string_equal(agent_stderr(agent), "");
}

static void a_full_disk_is_an_error(void **state)
{
	struct agent *agent =
		cgtide_run(ARGS("watch", "--source", "cgroupfs", "--output", "/dev/full"));

	assert_int_equal(child_wait(agent->child), 1);
	assert_string_equal(agent_stderr(agent),
			    "cgtide: cannot write to /dev/full: No space left on device\n");
}

/* Many samples a period, into a pipe that nobody reads. Returns once that is full. */
static int *stall(struct agent **agent)
{
	int64_t deadline = now_us() + PATIENCE_US;
	int waiting = 0;
	int *reader;

	for (int i = 0; i < 40; i++)
		cgroup_make(text("row-%d", i));
	reader = watch_into_pipe(agent,
				 ARGS("watch", "--period", "50ms", "--samples", "--cgroup",
				      text("%s/*", cgroup_root()), "--output-buffer", "256Ki"));
	while (waiting < 32768) {
		require(ioctl(*reader, FIONREAD, &waiting) == 0 && now_us() < deadline);
		usleep(10 * MS);
	}
	return reader;
}

static void copy_to_log(struct agent *agent, int reader)
{
	FILE *log = fopen(agent->out_path, "ae");
	char buffer[65536];
	ssize_t length;

	require(log);
	while ((length = read(reader, buffer, sizeof(buffer))) > 0)
		fwrite(buffer, 1, length, log);
	fclose(log);
}

static void a_stalled_reader_costs_only_counted_samples(void **state)
{
	const char *cgroup = cgroup_make("victim");
	struct agent *agent;
	int *reader = stall(&agent);
	const char *status = text("/proc/%d/status", agent->child->pid);
	struct worker *worker = worker_start(cgroup);
	int64_t anon_kib;
	json_t *last;

	usleep(1500 * MS);
	anon_kib = number_in(status, "RssAnon:");
	cgroup_limit_memory(cgroup, 16 * MIB);
	worker_tell(worker, "anon 64");
	child_wait(worker->child);
	usleep(2 * SEC);
	if (!cgtide_is_sanitized())
		assert_between(number_in(status, "RssAnon:"), 0, anon_kib + 512);

	kill(agent->child->pid, SIGTERM);
	usleep(100 * MS);
	copy_to_log(agent, *reader);
	agent_stop_lossy(agent);
	last = json_array_get(agent->events, json_array_size(agent->events) - 1);
	assert_between(number(last, "lost_events"), 400, INT64_MAX);
	only_event(agent, "oom_kill", cgroup);
}

static void a_reader_that_never_returns_cannot_keep_it_alive(void **state)
{
	struct agent *agent;
	int *reader = stall(&agent);

	usleep(500 * MS);
	kill(agent->child->pid, SIGTERM);
	assert_int_equal(child_wait(agent->child), 0);
	assert_contains(agent_stderr(agent), "the output is not being read");
	copy_to_log(agent, *reader);
	assert_int_equal(strrchr(agent_stdout(agent), '}')[1], '\n');
	assert_int_equal(strrchr(agent_stdout(agent), '\n')[1], '\0');
}

static void two_instances_side_by_side(void **state)
{
	struct agent *agents[] = { agent_watch("bpf", ARGS("--period", "70ms")),
				   agent_watch("bpf", ARGS("--period", "1h")) };
	const char *cgroup = cgroup_make("job");
	struct worker *worker = worker_start(cgroup);

	worker_do(worker, "spin 200; anon 30; free");
	worker_end(worker);
	cgroup_remove(cgroup);
	for (size_t i = 0; i < COUNT_OF(agents); i++) {
		json_t *exit = agent_await(agents[i], "cgroup_exit", cgroup);

		assert_near(number(exit, "cpu_usage_us"), kernel_cpu_us(cgroup_root()), MS);
		assert_near(number(exit, "memory_working_set_peak_bytes"), 30 * MIB, 2 * MIB);
		agent_stop(agents[i]);
	}
}

static void nothing_is_left_after_kill_9(void **state)
{
	static const struct {
		const char *key;
		int (*open)(__u32 id);
	} kinds[] = { { "prog_id:", bpf_prog_get_fd_by_id },
		      { "map_id:", bpf_map_get_fd_by_id },
		      { "link_id:", bpf_link_get_fd_by_id } };
	struct agent *agent = agent_watch("bpf", ARGS("--processes"));
	int64_t deadline = now_us() + PATIENCE_US;
	const char *info = "";
	int objects = 0;

	for (int fd = 0; fd < 128; fd++) {
		const char *more = slurp(text("/proc/%d/fdinfo/%d", agent->child->pid, fd));

		info = text("%s%s", info, more ? more : "");
	}
	kill(agent->child->pid, SIGKILL);
	child_wait(agent->child);

	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		for (const char *at = info; (at = strstr(at, kinds[i].key)); objects++) {
			int fd;

			at += strlen(kinds[i].key);
			while ((fd = kinds[i].open(strtoul(at, NULL, 10))) >= 0) {
				close(fd);
				require(now_us() < deadline);
				usleep(50 * MS);
			}
			assert_int_equal(fd, -ENOENT);
		}
	}
	assert_between(objects, 30, INT64_MAX);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(without_privileges),
		TEST(when_programs_are_refused),
		TEST(two_capabilities_are_enough),
		EACH_SOURCE_TEST(signals_flush_and_exit_with_zero),
		TEST(a_closed_pipe_ends_it_quietly),
		TEST(a_full_disk_is_an_error),
		TEST(a_stalled_reader_costs_only_counted_samples),
		TEST(a_reader_that_never_returns_cannot_keep_it_alive),
		TEST(two_instances_side_by_side),
		TEST(nothing_is_left_after_kill_9),
	};

	return harness_main(tests);
}
