// SPDX-License-Identifier: Apache-2.0
/* `cgtide run` on any program: totals, statuses and generations, by both methods. */
#include <fcntl.h>
#include <linux/capability.h>

#include "integration/harness/reclaim.h"
#include "integration/harness/runs.h"

#define EACH_METHOD_TEST(test) SOURCE_TEST(test, "bpf"), SOURCE_TEST(test, "proc")
#define SHELL(method, ...) ARGS("--method", method, "--", "sh", "-c", text(__VA_ARGS__))
#define FED(commands) (&(struct run_setup){ .input = commands "\n" })

static void assert_peak(const json_t *report, int64_t mib)
{
	assert_near(number(report, "memory_anon_shmem_peak_bytes"), mib * MIB, 3 * MIB);
	assert_near(number(report, "memory_working_set_peak_bytes"), mib * MIB, 6 * MIB);
}

static void three_children_at_once_and_in_turn(void **method)
{
	/* They hold it for longer than the longest pause between two samples. */
	const char *all_there = text("until [ $(wc -l <%s) = 3 ]; do sleep 0.1; done; sleep 2",
				     app_file("ready", ""));
	json_t *report = run_report(
		NULL,
		SHELL(*method, "for i in 1 2 3; do (echo anon 100; %s) | %s >>%s & done; wait",
		      all_there, workload_path(), disk_path("ready")));

	assert_string_equal(string(report, "method"), *method);
	assert_near(number(report, "memory_anon_shmem_peak_bytes"), 301 * MIB, 4 * MIB);
	for (size_t i = 0; i < 3; i++) {
		const json_t *process = json_array_get(at(report, "processes"), i);

		assert_string_equal(string(process, "comm"), "workload");
		assert_near(number(process, "rss_peak_bytes"), 100 * MIB, 2 * MIB);
	}
	assert_peak(run_report(NULL, SHELL(*method, "for i in 1 2 3; do echo anon 100 | %s; done",
					   workload_path())),
		    100);
}

static void shared_memory_counts_once_and_cache_not_at_all(void **method)
{
	const char *const *arguments = ARGS("--method", *method, workload_path());

	assert_peak(run_report(FED("anon 60; copies 3 300; borrower 300"), arguments), 60);
	assert_peak(run_report(&(struct run_setup){ .input = text("anon 20; write 100 %s\n",
								  disk_path("file")) },
			       arguments),
		    20);
}

static const char *workload_as_launcher(void)
{
	require(!symlink(workload_path(), disk_path("npm")));
	return text("%s start", disk_path("npm"));
}

/* Node starts a program by forking, and until exec() that child looks like a second launcher. */
static void a_launcher_is_left_out_once_while_it_forks(void **method)
{
	json_t *report = run_report(
		FED("anon 60\ncopies 1 2500; borrower 300"),
		SHELL(*method, "%s | (read -r grown; echo 'anon 40; sleep 2000' | %s; cat)",
		      workload_as_launcher(), workload_path()));

	assert_near(number(report, "launcher_bytes"), 60 * MIB, MIB);
	assert_peak(report, 40);
}

/* This one is so large that the kernel frees its pages over several samples. */
static void a_launcher_is_left_out_while_it_exits(void **method)
{
	assert_peak(run_report(FED("anon 600; sleep 1500"),
			       SHELL(*method, "%s; echo 'anon 20; sleep 3500' | %s",
				     workload_as_launcher(), workload_path())),
		    20);
}

static void a_burst_and_the_final_size(void **method)
{
	json_t *report = run_report(FED("anon 80; free; sleep 100; anon 20; sleep 400"),
				    ARGS("--method", *method, workload_path()));

	assert_peak(report, 80);
	assert_near(number(report, "memory_anon_shmem_bytes"), 20 * MIB, MIB);
}

static void cpu_time_is_the_kernels(void **method)
{
	struct run *run = run_finish(run_start(
		NULL, SHELL(*method, "echo threads 2 300 | %1$s; (echo spin 300 | %1$s &) | cat",
			    workload_path())));
	const struct rusage *all = &run->agent->child->usage;

	assert_between(number(run->report, "cpu_usage_us"), 890 * MS,
		       (all->ru_utime.tv_sec + all->ru_stime.tv_sec) * SEC + all->ru_utime.tv_usec +
			       all->ru_stime.tv_usec + 310 * MS);
}

static void streams_and_statuses_pass_through(void **method)
{
	struct run *run = run_finish(run_start(
		FED("in"), SHELL(*method, "cat; echo err >&2; grep SigIgn /proc/$$/status;"
					  "ls -l /proc/$$/fd >&2; exit 7")));

	assert_int_equal(run->status, 7);
	assert_contains(agent_stdout(run->agent), "in\nSigIgn:");
	assert_int_equal(
		strtoull(strchr(agent_stdout(run->agent), '\t'), NULL, 16) >> (SIGPIPE - 1) & 1, 0);
	assert_contains(agent_stderr(run->agent), "err\ntotal");
	assert_null(strstr(agent_stderr(run->agent), "anon_inode"));
	assert_null(strstr(agent_stderr(run->agent), run->json_path));

	run = run_finish(run_start(NULL, ARGS("--method", *method, "--deps", "/no/such")));
	assert_int_equal(run->status, 127);
	assert_contains(agent_stderr(run->agent), "cannot run /no/such: No such file");
	assert_int_equal(run_finish(run_start(NULL, ARGS("--method", *method, "/")))->status, 126);
	run = run_finish(run_start(NULL, SHELL(*method, "ulimit -c 0; kill -SEGV $$")));
	assert_int_equal(run->status, 128 + SIGSEGV);
	assert_int_equal(number(run->report, "signal"), SIGSEGV);
}

static void await_output(const struct run *run)
{
	for (int64_t deadline = now_us() + PATIENCE_US; !*agent_stdout(run->agent); usleep(5 * MS))
		require(now_us() < deadline);
}

static void a_signal_is_passed_on_and_ends_the_repeats(void **method)
{
	struct run *run = run_start(NULL, ARGS("--repeat", "3", "--deps", "--method", *method, "sh",
					       "-c", "echo; exec sleep 100"));

	await_output(run);
	kill(run->agent->child->pid, SIGTERM);
	assert_int_equal(run_finish(run)->status, 128 + SIGTERM);
	assert_string_equal(agent_stdout(run->agent), "\n");
}

static void the_callers_limit_holds(void **method)
{
	struct run *run;

	cgtide_do_without_sanitizers();
	run = run_finish(
		run_start(&(struct run_setup){ .input = "anon 400\n", .limit_bytes = 150 * MIB },
			  ARGS("--method", *method, workload_path())));
	assert_int_equal(run->status, 128 + SIGKILL);
	assert_between(number(run->report, "memory_anon_shmem_peak_bytes"), 100 * MIB, 151 * MIB);
	if (strcmp(*method, "bpf") == 0)
		assert_between(number(run->report, "oom_kills"), 1, 1);
}

static void only_cgtide_is_spared_by_the_oom_killer(void **state)
{
	const char *capabilities =
		strstr(slurp("/proc/self/status"), "CapEff:") + strlen("CapEff:");
	bool may = strtoull(capabilities, NULL, 16) & 1ULL << CAP_SYS_RESOURCE;
	const char *own = slurp("/proc/self/oom_score_adj");
	const char *scores = "cat /proc/self/oom_score_adj /proc/$PPID/oom_score_adj";
	const char *each = text("%s%s", own, may ? "-1000\n" : own);
	struct run *run;

	run = run_finish(
		run_start(NULL, ARGS("--method", "proc", "--repeat", "2", "sh", "-c", scores)));
	assert_string_equal(agent_stdout(run->agent), text("%s%s", each, each));
	run = run_finish(
		run_start(NULL, ARGS("--method", "proc", "--load", scores, "sleep", "100")));
	assert_string_equal(agent_stdout(run->agent), each);
}

static void a_daemon_is_counted_and_left_alone(void **method)
{
	const char *flag = app_file("flag", "");
	struct run *run = run_finish(
		run_start(NULL, SHELL(*method,
				      "(printf 'anon 30\\nsleep 100000\\n' | setsid %1$s >%2$s &); "
				      "until [ -s %2$s ]; do sleep 0.1; done; sleep 0.3",
				      workload_path(), flag)));

	assert_int_equal(run->status, 0);
	assert_int_equal(number(run->report, "left_running"), 1);
	assert_peak(run->report, 30);
	assert_int_equal(number_in(cgroup_file(run->cgroup, "cgroup.procs"), ""),
			 number(json_array_get(at(run->report, "processes"), 0), "pid"));
}

static void a_server_under_load(void **method)
{
	const char *load = text("sleep 100 & echo anon 90 | %s", workload_path());
	struct run *run;

	run = run_finish(run_start(FED("anon 20; sleep 100000"),
				   ARGS("--method", *method, "--load", load, workload_path())));
	assert_int_equal(run->status, 0);
	assert_peak(run->report, 20);
	assert_string_equal(slurp(cgroup_file(run->cgroup, "cgroup.procs")), "");

	run = run_finish(run_start(NULL, ARGS("--method", *method, "--load", "exit 5",
					      "--load-wait", "100ms", "sleep", "100")));
	assert_int_equal(run->status, 5);
	run = run_finish(run_start(NULL, ARGS("--method", *method, "--load", "sleep 100", "true")));
	assert_int_equal(run->status, 1);
	assert_contains(agent_stderr(run->agent), "true ended before the load did");

	run = run_start(NULL, ARGS("--method", *method, "--load", "sleep 100", "sh", "-c",
				   "trap '' HUP; echo; while :; do :; done"));
	await_output(run);
	kill(run->agent->child->pid, SIGHUP);
	assert_int_equal(run_finish(run)->status, 128 + SIGHUP);
}

static void repeats_give_medians_and_spread(void **state)
{
	const char *count = app_file("count", "");
	json_t *report =
		run_report(NULL, ARGS("--repeat", "3", "sh", "-c",
				      text("echo >>%1$s; set -- 0 50 10 20; shift $(wc -l <%1$s); "
					   "echo anon $1 | %2$s",
					   count, workload_path())));
	const json_t *range = at(report, "spread.memory_anon_shmem_peak_bytes");

	assert_int_equal(number(report, "runs"), 3);
	assert_peak(report, 20);
	assert_near(json_integer_value(json_array_get(range, 0)), 10 * MIB, 2 * MIB);
	assert_near(json_integer_value(json_array_get(range, 1)), 50 * MIB, 2 * MIB);
}

static void another_user_gets_proc(void **state)
{
	const struct run_setup nobody = { .as_nobody = true };
	struct run *run = run_start(&nobody, ARGS("--method", "bpf", "true"));

	assert_int_equal(child_wait(run->agent->child), 125);
	assert_contains(agent_stderr(run->agent), "CAP_BPF");
	assert_string_equal(string(run_report(&nobody, ARGS("true")), "method"), "proc");
}

static void four_generations(void **state)
{
	static const int64_t alive_mib[] = { 16, 0, 8, 16 };
	json_t *report = run_report(FED("anon 16; sleep 1000; anon 16; sleep 1000; huge 16; "
					"sleep 1000; anon 16; drop 1 16; drop 2 8"),
				    ARGS("--generations", "--method", "bpf", workload_path()));
	size_t count = 0;
	json_t *span;

	for_each_event(span, at(report, "generations.spans")) {
		if (number(span, "born_bytes") < MIB)
			continue;
		require(count < 4);
		assert_near(number(span, "born_bytes"), 16 * MIB, MIB / 2);
		assert_near(number(span, "alive_bytes"), alive_mib[count++] * MIB, MIB / 2);
	}
	assert_int_equal(count, 4);
	assert_true(json_is_false(at(report, "generations.steady_growth")));
}

/* Where small pages are larger than 4 KiB, a huge one has more than 1,024 of them. */
static void huge_pages_of_any_size_count_whole(void **state)
{
	int64_t before = number_in("/proc/vmstat", "thp_fault_alloc");
	json_t *report = run_report(FED("huge 128; drop 0 64"),
				    ARGS("--generations", "--method", "bpf", workload_path()));

	assert_between(number_in("/proc/vmstat", "thp_fault_alloc") - before, 4, INT64_MAX);
	assert_near(number(at(report, "generations"), "alive_bytes"), 64 * MIB, 2 * MIB);
	assert_near(number(report, "memory_anon_shmem_peak_bytes"), 128 * MIB, 3 * MIB);
}

/* Whoever is reading its /proc files as it exits is left to free its memory. */
static void memory_freed_by_an_onlooker_was_alive(void **state)
{
	struct run *run = run_start(FED("anon 64; sleep 200"),
				    ARGS("--generations", "--method", "bpf", "sh", "-c",
					 text("echo $$; exec %s", workload_path())));
	const char *path;
	char sizes[64];

	await_output(run);
	path = text("/proc/%ld/smaps_rollup", strtol(agent_stdout(run->agent), NULL, 10));
	while (!child_has_ended(run->agent->child)) {
		int fd = open(path, O_RDONLY | O_CLOEXEC);

		while (pread(fd, sizes, sizeof(sizes), 0) > 0)
			continue;
		close(fd);
	}
	assert_near(number(at(run_finish(run)->report, "generations"), "alive_bytes"), 64 * MIB,
		    MIB);
}

/* From 7.0, one that is preempted in the hook for freed pages keeps the others from it. */
static void memory_freed_by_competing_processes_is_dead(void **state)
{
	const char *steps = "";
	json_t *report;

	for (int i = 0; i < 8; i++)
		steps = text("%sanon 16; free; ", steps);
	pin_self(1);
	report = run_report(NULL, ARGS("--generations", "--method", "bpf", "sh", "-c",
				       text("for i in 1 2 3 4; do echo '%s' | $0 & done; wait; "
					    "echo anon 4 | $0",
					    steps),
				       workload_path()));
	assert_near(number(at(report, "generations"), "alive_bytes"), 4 * MIB, MIB / 2);
}

static json_t *generations_of(const char *step)
{
	const char *steps = "";

	for (int i = 0; i < 15; i++)
		steps = text("%s%s; sleep 60\n", steps, step);
	return run_report(&(struct run_setup){ .input = steps },
			  ARGS("--generations", "--method", "bpf", workload_path()));
}

static void a_leak_stands_out_from_churn(void **state)
{
	json_t *leak = generations_of("anon 2");

	assert_true(json_is_true(at(leak, "generations.steady_growth")));
	assert_near(number(at(leak, "generations"), "alive_bytes"), 30 * MIB, MIB);
	assert_near(number(leak, "memory_slope_bytes_per_s") * number(leak, "duration_us") / SEC,
		    30 * MIB, 10 * MIB);
	assert_true(json_is_false(at(generations_of("free; anon 2"), "generations.steady_growth")));
}

static void wrong_usage_runs_nothing(void **state)
{
	const char *mark = disk_path("mark");
	const char *const *cases[] = {
		ARGS("run"),
		ARGS("run", "--repeat", "0", "touch", mark),
		ARGS("run", "--cut-off", "0.3", "touch", mark),
		ARGS("run", "--json", disk_path("new"), "--html", "/no/such/file", "touch", mark),
		ARGS("run", "--json", "-", "--metrics", "-", "touch", mark),
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_int_equal(child_wait(cgtide_run(cases[i])->child), 125);
	assert_true(access(mark, F_OK) && access(disk_path("new"), F_OK));
	assert_int_equal(child_wait(cgtide_run(ARGS("run", "--method", "proc", "--json",
						    "/dev/full", "true"))
					    ->child),
			 125);
	assert_string_equal(agent_stdout(cgtide_run(ARGS("run", "--method", "proc", "echo", "-h"))),
			    "-h\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		EACH_METHOD_TEST(three_children_at_once_and_in_turn),
		SOURCE_CACHE_TEST(shared_memory_counts_once_and_cache_not_at_all, "bpf"),
		SOURCE_TEST(shared_memory_counts_once_and_cache_not_at_all, "proc"),
		EACH_METHOD_TEST(a_launcher_is_left_out_once_while_it_forks),
		SOURCE_TEST(a_launcher_is_left_out_while_it_exits, "bpf"),
		EACH_METHOD_TEST(a_burst_and_the_final_size),
		EACH_METHOD_TEST(cpu_time_is_the_kernels),
		EACH_METHOD_TEST(streams_and_statuses_pass_through),
		EACH_METHOD_TEST(a_signal_is_passed_on_and_ends_the_repeats),
		EACH_METHOD_TEST(the_callers_limit_holds),
		TEST(only_cgtide_is_spared_by_the_oom_killer),
		EACH_METHOD_TEST(a_daemon_is_counted_and_left_alone),
		EACH_METHOD_TEST(a_server_under_load),
		TEST(repeats_give_medians_and_spread),
		TEST(another_user_gets_proc),
		TEST(four_generations),
		TEST(huge_pages_of_any_size_count_whole),
		TEST(memory_freed_by_an_onlooker_was_alive),
		TEST(memory_freed_by_competing_processes_is_dead),
		TEST(a_leak_stands_out_from_churn),
		TEST(wrong_usage_runs_nothing),
	};

	return harness_main(tests);
}
