// SPDX-License-Identifier: Apache-2.0
/* --stacks: what is held, what is left alone, and what a tenant's files can cost. */
#include <sys/stat.h>

#include "integration/harness/logs.h"
#include "integration/harness/runs.h"

#define STACKS ARGS("--stacks", "--period", "1s")

static const char *limited(const char *name)
{
	const char *cgroup = cgroup_make(name);

	cgroup_limit_memory(cgroup, 200 * MIB);
	return cgroup;
}

/* In thousandths of all that @stacks hold. */
static int64_t share_in(const json_t *stacks, const char *function)
{
	int64_t whole = 0;
	json_t *stack;

	for_each_event(stack, stacks)
		whole += number(stack, "bytes");
	return held_in(stacks, function) * 1000 / MAX(whole, 1);
}

static void assert_holders(const json_t *stacks)
{
	assert_near(share_in(stacks, "hold_most"), 600, 50);
	assert_near(share_in(stacks, "hold_some"), 300, 50);
	assert_near(share_in(stacks, "hold_little"), 100, 50);
	assert_between(share_in(stacks, "churn"), 0, 10);
}

static void what_is_held_is_blamed_and_what_is_freed_is_not(void **state)
{
	json_t *report = run_report(&(struct run_setup){},
				    ARGS("--stacks", test_program("holders-c"), "600"));
	int64_t held = 0;
	json_t *stack;

	assert_holders(at(report, "stacks"));
	for_each_event(stack, at(report, "stacks"))
		held += number(stack, "bytes");
	assert_near(held, 600 * MIB, 75 * MIB);
	assert_int_equal(number(report, "process_count"), 1);
	assert_contains(dump(json_array_get(at(report, "stacks"), 0), "frames"),
			"holders.c\",\"line\":");
}

static json_t *kill_of(struct agent *agent, const char *name, const char *command)
{
	const char *cgroup = limited(name);
	struct worker *worker = worker_start(cgroup);

	/* The agent follows a cgroup once it has heard of it. */
	agent_await(agent, "usage", cgroup);
	worker_tell(worker, text("shell exec %s", command));
	assert_int_equal(child_wait(worker->child), 128 + SIGKILL);
	cgroup_remove(cgroup);
	return agent_await(agent, "oom_kill", cgroup);
}

static const char *holders(void)
{
	return text("%s 1 kill", test_program("holders-c"));
}

static void a_victim_that_is_gone_has_its_stacks(void **state)
{
	struct agent *agent = agent_watch("bpf", STACKS);
	json_t *kill = kill_of(agent, "job", holders());
	const char *folded = disk_path("folded");

	assert_between(share_in(at(kill, "stacks"), "hold_most"), 500, 700);
	assert_near(number(json_array_get(at(kill, "stacks"), 0), "bytes"), 120 * MIB, 25 * MIB);
	agent_stop_lossy(agent);
	assert_contains(
		string(json_array_get(
			       at(WHY("--replay", agent->out_path, "--folded", folded), "findings"),
			       0),
		       "summary"),
		"% in take (programs/holders.c:");
	assert_contains(slurp(folded), ";hold_most (programs/holders.c:");
}

static void a_spike_has_the_stacks_of_its_peak(void **state)
{
	struct agent *agent = agent_watch("bpf", ARGS("--stacks", "--period", "200ms"));
	const char *cgroup = cgroup_make("service");
	struct worker *worker = worker_start(cgroup);
	json_t *usage;

	agent_await(agent, "usage", cgroup);
	/* Held, so that no sample can fall within the spike. */
	kill(agent->child->pid, SIGSTOP);
	worker_do(worker, "anon 100; free");
	kill(agent->child->pid, SIGCONT);
	while (!has_reason(usage = agent_await(agent, "usage", cgroup), "spike"))
		continue;
	assert_between(share_in(at(usage, "stacks"), "do_anon") +
			       share_in(at(usage, "stacks"), "allocate"),
		       950, 2000);
	assert_near(number(json_array_get(at(usage, "stacks"), 0), "bytes"), 100 * MIB, 12 * MIB);
	agent_stop_lossy(agent);
}

static void rows_that_are_left_out_are_not_read(void **state)
{
	struct agent *agent =
		agent_watch("bpf", ARGS("--stacks", "--period", "1s", "--exclude", "*/secret"));
	const char *pod = limited("pod");
	struct worker *open = worker_start(cgroup_make("pod/open"));
	json_t *stack;
	json_t *kill;

	agent_await(agent, "usage", pod);
	worker_do(worker_start_as(cgroup_make("pod/secret"), "secret"), "anon 60");
	worker_tell(open, "creep 200 1");
	kill = agent_await(agent, "oom_kill", NULL);
	assert_between(json_array_size(at(kill, "stacks")), 1, 10);
	for_each_event(stack, at(kill, "stacks"))
		assert_string_not_equal(string(stack, "comm"), "secret");
	agent_stop_lossy(agent);
}

static void pages_of_another_cgroup_are_not_sampled(void **state)
{
	struct agent *agent = agent_watch("bpf", STACKS);
	const char *other = limited("other");
	const char *own = limited("own");
	struct worker *worker = worker_start(own);
	json_t *stacks;

	worker_start(other);
	agent_await(agent, "usage", own);
	worker_do(worker, text("foreign 150 %s", cgroup_file(other, "")));
	assert_between(kernel_usage(other), 150 * MIB, 200 * MIB);
	worker_tell(worker, "creep 300 1");
	stacks = at(agent_await(agent, "oom_kill", own), "stacks");
	assert_between(share_in(stacks, "do_creep"), 950, 1000);
	/* It has a few pages of its own too, which it copies after its fork. */
	assert_between(share_in(stacks, "do_foreign"), 0, 10);
	agent_stop_lossy(agent);
}

/* Its program is at a path that exists only in its own root, where a link leads to that root. */
static void a_program_in_another_root(void **state)
{
	struct agent *agent = agent_watch("bpf", STACKS);
	const char *root = disk_path("root");
	json_t *kill;

	require(!mkdir(root, 0755));
	require(!child_wait(start_tool(
		"/dev/null",
		ARGS("sh", "-c",
		     text("mkdir %1$s/app && cp %2$s %1$s/app/server && "
			  "for file in /lib*/ld-linux*.so.? /lib/*/libc.so.6; do mkdir -p %1$s${file%%/*} && cp $file %1$s$file; done",
			  root, test_program("holders-c"))))));
	kill = kill_of(agent, "container", text("chroot %s /app/server 1 kill", root));
	assert_between(share_in(at(kill, "stacks"), "hold_most"), 500, 700);
	assert_between(share_in(at(kill, "stacks"), "__libc_start_main"), 950, 1000);
	agent_stop_lossy(agent);
}

static pid_t helper_of(const struct agent *agent)
{
	pid_t pid = agent->child->pid;

	return (pid_t)number_in(text("/proc/%d/task/%d/children", pid, pid), "");
}

static void the_helper_is_confined_and_its_death_costs_only_stacks(void **state)
{
	struct agent *agent = agent_watch("bpf", STACKS);
	pid_t helper = helper_of(agent);
	const char *status = text("/proc/%d/status", helper);

	assert_int_equal(number_in(status, "Seccomp:"), 2);
	assert_contains(slurp(status), "CapPrm:\t0000000000000000");
	assert_int_not_equal(access(text("/proc/%d/fd/3", helper), F_OK), 0);
	require(helper > 1 && !kill(helper, SIGKILL));
	kill_of(agent, "first", holders());
	assert_between(share_in(at(kill_of(agent, "second", holders()), "stacks"), "hold_most"),
		       500, 700);
	agent_stop_lossy(agent);
	assert_between(highest(events_of(agent, "agent", NULL), "lost_stacks"), 1, INT64_MAX);
}

static void a_helper_that_hangs_holds_no_kill_back(void **state)
{
	struct agent *agent = agent_watch("bpf", STACKS);
	pid_t helper = helper_of(agent);

	require(helper > 1 && !kill(helper, SIGSTOP));
	assert_false(has(kill_of(agent, "job", holders()), "stacks"));
	kill(helper, SIGCONT);
	agent_stop_lossy(agent);
}

/* The helper takes nothing, so without a cap the samples that wait for it would take 64 MiB. */
static void a_storm_costs_stacks_and_no_more_memory_than_the_cap(void **state)
{
	struct agent *agent = agent_watch("bpf", STACKS);
	const char *status = text("/proc/%d/status", agent->child->pid);
	const char *cgroup = limited("storm");
	struct worker *worker = worker_start(cgroup);
	pid_t helper = helper_of(agent);
	int64_t before_kib;

	agent_await(agent, "usage", cgroup);
	before_kib = number_in(status, "RssAnon:");
	require(helper > 1 && !kill(helper, SIGSTOP));
	for (int i = 0; i < 8; i++) {
		worker_do(worker, "storm 128");
		assert_between(number_in(status, "RssAnon:") - before_kib, -1024, 24 * 1024);
	}
	worker_tell(worker, "storm 100000000");
	kill_of(agent, "job", holders());
	worker_end(worker);
	agent_stop_lossy(agent);
	assert_between(highest(events_of(agent, "agent", NULL), "lost_stacks"), 1000, INT64_MAX);
}

static bool has_hook(const struct agent *agent, const char *tracepoint)
{
	for (int fd = 0; fd < 256; fd++) {
		const char *info = slurp(text("/proc/%d/fdinfo/%d", agent->child->pid, fd));

		if (info && strstr(info, text("tp_name:\t%s\n", tracepoint)))
			return true;
	}
	return false;
}

static void without_the_option_there_is_no_hook_and_no_helper(void **state)
{
	struct agent *with = agent_watch("bpf", STACKS);
	struct agent *without = agent_watch("bpf", ARGS("--period", "1s"));
	pid_t pid = without->child->pid;

	assert_true(has_hook(with, "mm_page_alloc") && has_hook(with, "mm_page_free"));
	assert_false(has_hook(without, "mm_page_alloc") || has_hook(without, "mm_page_free"));
	assert_string_equal(slurp(text("/proc/%d/task/%d/children", pid, pid)), "");
}

/* The loader needs no sections, so it runs. */
static void a_program_with_broken_sections_keeps_its_object_and_offset(void **state)
{
	struct agent *agent = agent_watch("bpf", STACKS);
	const char *broken = disk_path("broken");
	json_t *frame;
	FILE *file;

	require(!child_wait(
		start_tool("/dev/null", ARGS("cp", test_program("holders-c"), broken))));
	file = fopen(broken, "r+e");
	require(file && !fseek(file, -2400, SEEK_END));
	for (int i = 0; i < 2400; i++)
		fputc(i * 37 + i / 7, file);
	fclose(file);
	frame = json_array_get(
		at(json_array_get(at(kill_of(agent, "job", text("%s 1 kill", broken)), "stacks"),
				  0),
		   "frames"),
		0);
	assert_string_equal(string(frame, "object"), "broken");
	assert_true(has(frame, "offset"));
	agent_stop_lossy(agent);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(what_is_held_is_blamed_and_what_is_freed_is_not),
		TEST(a_victim_that_is_gone_has_its_stacks),
		TEST(a_spike_has_the_stacks_of_its_peak),
		TEST(rows_that_are_left_out_are_not_read),
		TEST(pages_of_another_cgroup_are_not_sampled),
		TEST(a_program_in_another_root),
		TEST(the_helper_is_confined_and_its_death_costs_only_stacks),
		TEST(a_helper_that_hangs_holds_no_kill_back),
		TEST(a_storm_costs_stacks_and_no_more_memory_than_the_cap),
		TEST(without_the_option_there_is_no_hook_and_no_helper),
		TEST(a_program_with_broken_sections_keeps_its_object_and_offset),
	};

	return harness_main(tests);
}
