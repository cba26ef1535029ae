// SPDX-License-Identifier: Apache-2.0
/* All CPU time is charged once, to the right row. It takes a guest to know every task. */
#include "integration/harness/peaks.h"

#define JOBS 200

static int64_t runtime_ns(long tid)
{
	return number_in(text("/proc/%ld/schedstat", tid), "");
}

/* Adds up the tasks whose ids the file at @path lists. */
static int64_t sum_of_tasks_us(const char *path)
{
	const char *list = slurp(path);
	int64_t sum_ns = 0;
	char *end;

	require(list);
	for (long tid; (tid = strtol(list, &end, 10)); list = end)
		sum_ns += runtime_ns(tid);
	return sum_ns / 1000;
}

static int64_t root_tasks_us(void)
{
	return sum_of_tasks_us(cgroup_file("", cgroups_are_v1() ? "tasks" : "cgroup.threads"));
}

static int64_t children_us(const struct worker *parent)
{
	return sum_of_tasks_us(
		text("/proc/%d/task/%d/children", parent->child->pid, parent->child->pid));
}

static void return_to_root(void *unused)
{
	cgroup_move("", getpid());
}

/* Neither the test nor the agent may run in the root, where their time would blur the sums. */
static int step_aside(void **state)
{
	pin_self(0);
	cgroup_move(cgroup_make("test"), getpid());
	at_teardown(return_to_root, NULL);
	return 0;
}

static struct agent *watch_all(void)
{
	return agent_watch("bpf", ARGS("--period", "1h", "--samples", "--cgroup", "/", "--cgroup",
				       cgroup_root()));
}

static void assert_equals_kernel(struct agent *agent, const char *cgroup)
{
	int64_t kernel_us = kernel_cpu_us(cgroup);

	assert_near(number(closing_sample(agent, cgroup), "cpu_usage_us"), kernel_us,
		    MAX(kernel_us / 1000, 1));
}

/* The host's time since the agent began, less that of the one cgroup below it that runs. */
static int64_t root_row_us(struct agent *agent)
{
	return number(closing_sample(agent, "/"), "cpu_delta_us") -
	       number(closing_sample(agent, cgroup_root()), "cpu_delta_us");
}

/* On v1 a move is a write to each hierarchy, so only that of a sleeper has one right result. */
static void move_about(struct worker *worker, const char *const *cgroups)
{
	if (!cgroups_are_v1())
		worker_tell(worker, "spin 0");
	for (int i = 1; i <= 6; i++) {
		if (cgroups_are_v1())
			worker_do(worker, "spin 50");
		usleep(50 * MS);
		cgroup_move(cgroups[i % 2], worker->child->pid);
	}
	worker_freeze(worker);
}

/* A move that races with a booking can be off by a tick, which is 0.1% of four seconds. */
static void use_four_seconds_in_each(const char *const *cgroups)
{
	struct worker *workers[] = { worker_start(cgroups[0]), worker_start(cgroups[1]) };

	worker_tell(workers[0], "pin 0; spin 4000");
	worker_do(workers[1], "pin 1; spin 4000");
	worker_await(workers[0]);
	worker_end(workers[0]);
	worker_end(workers[1]);
}

static void a_mixed_load(void **state)
{
	struct worker *in_root = worker_start("");
	int64_t outer_us = -root_tasks_us();
	struct agent *agent = watch_all();
	int64_t inner_us = -root_tasks_us();
	const char *cgroups[] = { cgroup_make("here"), cgroup_make("there"), cgroup_make("idle"),
				  cgroup_make("forks"), cgroup_make("disk") };
	struct worker *mover = worker_start(cgroups[0]);
	struct worker *idle = worker_start(cgroups[2]);
	struct worker *forker = worker_start(cgroups[3]);
	struct worker *writer = worker_start(cgroups[4]);

	if (!cgroups_are_v1())
		use_four_seconds_in_each(cgroups);
	/* It shares a CPU with the root's task, and must not be charged for that. */
	worker_tell(idle, "pin 1; sleep 300; sleep 300; sleep 300");
	worker_tell(in_root, "pin 1; spin 1000");
	worker_tell(forker, text("forks %d", scaled(2000)));
	worker_tell(writer, text("write 50 %s; sync 1 %s", disk_path("file"), disk_path("file")));
	worker_do(mover, "pin 1");
	move_about(mover, cgroups);
	worker_await(idle);
	worker_await(in_root);
	worker_await(forker);
	worker_await(writer);

	inner_us += root_tasks_us();
	for (size_t i = 0; i < COUNT_OF(cgroups); i++)
		assert_equals_kernel(agent, cgroups[i]);
	outer_us += root_tasks_us();
	assert_between(inner_us, SEC, INT64_MAX);
	assert_between(root_row_us(agent), inner_us, outer_us);
}

/* Runs jobs from @shell, and returns what they used before they left its cgroup. */
static int64_t assert_jobs_equal_kernel(struct agent *agent, struct worker *shell)
{
	const char *parent = cgroup_make("jobs");
	int count = scaled(JOBS);

	cgroup_make("jobs/0");
	for (int i = 1; i < count; i++)
		cgroup_make_child(parent, text("%d", i));
	worker_do(shell, text("jobs %d %s%%d", count, cgroup_file(parent, "")));
	assert_equals_kernel(agent, parent);
	for (int i = 0; i < count; i++)
		assert_equals_kernel(agent, text("%s/%d", parent, i));
	return children_us(shell) - kernel_cpu_us(parent);
}

static void brief_jobs_from_a_shell_in_the_root(void **state)
{
	struct worker *shell = worker_start("");
	int64_t shell_us = -runtime_ns(shell->child->pid) / 1000;
	int64_t outer_us = -root_tasks_us();
	struct agent *agent = watch_all();
	int64_t jobs_us = assert_jobs_equal_kernel(agent, shell);

	shell_us += runtime_ns(shell->child->pid) / 1000;
	outer_us += root_tasks_us();
	assert_between(root_row_us(agent), shell_us + jobs_us, outer_us + jobs_us);
}

static void brief_jobs_from_a_shell_in_a_scope(void **state)
{
	struct agent *agent = watch_all();
	const char *scope = cgroup_make("init.scope");

	assert_jobs_equal_kernel(agent, worker_start(scope));
	assert_equals_kernel(agent, scope);
}

/*
 * The service is not empty, so the split is an estimate. It errs only for a job whose time the
 * kernel booked unseen just before the move, as at a wake-up, and then by that job's first slice.
 */
static void brief_jobs_that_join_a_service(void **state)
{
	struct agent *agent = watch_all();
	const char *scope = cgroup_make("init.scope");
	const char *service = cgroup_make("service");
	int64_t kernel_us;

	worker_start(service);
	worker_do(worker_start(scope), text("pin 1; jobs %d %s", JOBS, cgroup_file(service, "")));
	kernel_us = kernel_cpu_us(service);
	assert_near(number(closing_sample(agent, service), "cpu_usage_us"), kernel_us,
		    kernel_us / 20);
	assert_near(number(closing_sample(agent, service), "cpu_usage_us") +
			    number(closing_sample(agent, scope), "cpu_usage_us"),
		    kernel_cpu_us(service) + kernel_cpu_us(scope), 2);
}

static void doctor_agrees_on_a_busy_host(void **state)
{
	struct agent *doctor;

	worker_tell(worker_start(""), "threads 2 0");
	worker_tell(worker_start(cgroup_make("busy")), "forks 100000000");
	worker_start(cgroup_make("idle"));
	doctor = cgtide_run(ARGS("doctor"));
	assert_contains(agent_stdout(doctor), "ok    cpu       the host agrees");
	assert_int_equal(child_wait(doctor->child), 0);
}

#define ASIDE(test) cmocka_unit_test_setup_teardown(test, step_aside, harness_teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		ASIDE(a_mixed_load),
		TEST(doctor_agrees_on_a_busy_host),
		/* These three come last: on v1 a job cannot move in both hierarchies at once. */
		ASIDE(brief_jobs_from_a_shell_in_the_root),
		ASIDE(brief_jobs_from_a_shell_in_a_scope),
		ASIDE(brief_jobs_that_join_a_service),
	};

	harness_require_guest();
	return harness_run(tests, COUNT_OF(tests) - (cgroups_are_v1() ? 3 : 0));
}
