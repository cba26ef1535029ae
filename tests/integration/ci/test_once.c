// SPDX-License-Identifier: Apache-2.0
/* `cgtide top` without a terminal, which guests can run too. */
#include "integration/harness/agent.h"

static const char *table(const char *source)
{
	struct agent *top =
		cgtide_run(ARGS("top", "--source", source, "--period", "200ms", "--sort", "memory",
				"--flat", "--cgroup", text("%s/*", cgroup_root())));

	assert_int_equal(child_wait(top->child), 0);
	assert_string_equal(agent_stderr(top), "");
	assert_null(strchr(agent_stdout(top), '\x1b'));
	return agent_stdout(top);
}

static void the_table_has_what_the_kernel_kept(void **source)
{
	const char *killed = cgroup_make("killed\x1b");
	struct worker *worker = worker_start(killed);
	char cells[8][16];
	const char *output;

	cgroup_limit_memory(killed, 32 * MIB);
	worker_tell(worker, "anon 100");
	child_wait(worker->child);
	worker_do(worker_start(killed), "anon 16");
	cgroup_make("empty");
	output = table(*source);
	assert_int_equal(sscanf(strchr(output, '\n'), "%15s %15s %15s %15s %15s %15s %15s %15s",
				cells[0], cells[1], cells[2], cells[3], cells[4], cells[5],
				cells[6], cells[7]),
			 8);
	assert_string_equal(cells[1], "0%");
	assert_near(strtol(cells[3], NULL, 10), 16, 1);
	assert_near(strtol(cells[5], NULL, 10), 52, 3);
	assert_string_equal(cells[6], "1*");
	assert_contains(output, "\n* earlier OOM kills: 1, ");
	/* Linux 5.10's v2 keeps no peak. */
	if (cgroups_are_v1() || !access(cgroup_file(killed, "memory.peak"), F_OK))
		assert_string_equal(cells[7], "32.0M");
}

/* So many live memory cgroups strain the whole kernel, so only a guest gets them all. */
static void thousands_of_cgroups(void **state)
{
	const int count = getenv("TEST_GUEST") ? scaled(5000) : 1000;
	int lines = 0;

	for (int i = 0; i < count; i++)
		cgroup_make_bare(text("%s/%d", cgroup_root(), i));
	for (const char *c = table("bpf"); *c; c++)
		lines += *c == '\n';
	assert_int_equal(lines, count + 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = { EACH_SOURCE_TEST(the_table_has_what_the_kernel_kept),
					    TEST(thousands_of_cgroups) };

	return harness_main(tests);
}
