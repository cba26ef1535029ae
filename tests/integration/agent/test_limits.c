// SPDX-License-Identifier: Apache-2.0
/* Inputs without an end. Each must be refused, with the limit that it passed. */
#include <sys/stat.h>

#include "integration/harness/agent.h"

/* A pipe that repeats @line for as long as it is read. */
static const char *endless(const char *line)
{
	static int serial;
	const char *path = disk_path(text("pipe-%d", serial++));

	require(!mkfifo(path, 0600));
	if (!child_fork()->pid) {
		FILE *pipe = fopen(path, "we");

		for (long i = 0; pipe && fprintf(pipe, line, i) > 0; i++)
			continue;
		_exit(0);
	}
	return path;
}

static void assert_refused(const char *const *arguments, const char *limit)
{
	struct agent *agent = cgtide_run(arguments);

	assert_contains(agent_stderr(agent), limit);
	assert_int_equal(child_wait(agent->child), 2);
}

static void a_config_file(void **state)
{
	assert_refused(ARGS("watch", "--config", "/dev/zero"), "longer than 8192 bytes");
	assert_refused(ARGS("watch", "--config", endless("# %d\n")), "more than 10000 lines");
	assert_refused(ARGS("watch", "--config", endless("label = k%d=v\n")), "64");
	assert_refused(ARGS("watch", "--config", endless("\n")), "1000000 blank lines");
}

static void a_token_file(void **state)
{
	assert_refused(ARGS("watch", "--source", "cgroupfs", "--http", "http://127.0.0.1:1",
			    "--http-token-file", "/dev/zero"),
		       "longer than 8192 bytes");
}

static void an_event_log(void **state)
{
	assert_refused(ARGS("replay", "/dev/zero"), "no line break in 1.0GiB");
	assert_refused(ARGS("report", endless(" \r\n")), "1000000 blank lines");
	assert_refused(ARGS("top", "--once", "--replay", endless("\n")), "1000000 blank lines");
}

static void a_report_and_its_owners(void **state)
{
	const char *report = "tests/integration/data/run-1.txt";

	assert_refused(ARGS("compare", report, "/dev/zero"), "longer than 67108864 bytes");
	assert_refused(ARGS("compare", report, endless("figure_%0900d 1\n")), "over 64 MiB");
	assert_refused(ARGS("compare", "--owners", "/dev/zero", report, report),
		       "longer than 4096 bytes");
	assert_refused(ARGS("compare", "--owners", endless("gem-%d team\n"), report, report),
		       "10000");
	assert_refused(ARGS("compare", "--owners", endless("# %d\n"), report, report), "10000");
}

int main(void)
{
	const struct CMUnitTest tests[] = { TEST(a_config_file), TEST(a_token_file),
					    TEST(an_event_log), TEST(a_report_and_its_owners) };

	return harness_main(tests);
}
