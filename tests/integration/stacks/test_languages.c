// SPDX-License-Identifier: Apache-2.0
/* --stacks on real programs of each language, and its output in other tools. */
#include <err.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/mman.h>

#include "integration/harness/logs.h"
#include "integration/harness/runs.h"

static struct agent *agent;

static void remove_file(void *path)
{
	unlink(path);
}

/* The stacks of its kill as JSON text. */
static const char *stacks_of(const char *command)
{
	const char *cgroup = cgroup_make("job");
	struct worker *worker;
	const char *stacks;

	agent = agent_watch("bpf", ARGS("--stacks", "--period", "200ms"));
	cgroup_limit_memory(cgroup, 200 * MIB);
	worker = worker_start(cgroup);
	at_teardown(remove_file, (void *)text("/tmp/perf-%d.map", worker->child->pid));
	agent_await(agent, "usage", cgroup);
	worker_tell(worker, text("shell exec %s", command));
	stacks = dump(agent_await(agent, "oom_kill", cgroup), "stacks");
	agent_stop_lossy(agent);
	return stacks;
}

static const char *summary(void)
{
	return string(json_array_get(at(WHY("--replay", agent->out_path), "findings"), 0),
		      "summary");
}

static void cxx_is_demangled_and_a_nameless_frame_keeps_its_place(void **state)
{
	const char *stacks = stacks_of(test_program("holders-cc"));

	assert_contains(stacks, "{\"function\":\"shop::Invoice<std::");
	assert_contains(stacks, "{\"object\":\"libc.so.6\",\"build_id\":\"");
	assert_contains(summary(), "% in shop::Invoice::render");
}

static void c_from_clang_has_lines(void **state)
{
	stacks_of(text("%s 1 kill", test_program("holders-clang")));
	assert_contains(summary(), "% in take (programs/holders.c:");
}

static void rust_is_demangled(void **state)
{
	assert_contains(stacks_of(test_program("holders-rs")), "\"holders::shop::render\"");
	assert_contains(summary(), "% in holders::shop::render");
}

static void stripped_go_has_names_and_lines(void **state)
{
	assert_contains(stacks_of(test_program("holders-go")), "holders.go\",\"line\":17");
	assert_contains(summary(), "% in main.render (programs/holders.go");
}

/* TEST_PYTHON names another version. */
static void python_has_function_file_and_line(void **state)
{
	const char *python = getenv("TEST_PYTHON") ? getenv("TEST_PYTHON") : "/usr/bin/python3";

	assert_contains(stacks_of(text("%s tests/programs/holders.py", python)),
			"{\"function\":\"serve\"");
	assert_contains(summary(), "% in Façade.render (programs/holders.py:12)");
}

static void a_library_that_is_loaded_late_has_names(void **state)
{
	assert_contains(stacks_of(text("/usr/bin/python3 tests/programs/late.py %s",
				       test_program("holders.so"))),
			"\"function\":\"hold_most\"");
}

static void assert_rise_is_in(const char *cgroup, const char *function)
{
	int64_t named = 0;
	json_t *stack;

	for_each_event(stack, at(agent_await(agent, "oom_kill", cgroup), "stacks")) {
		if (number(stack, "growth_bytes"))
			assert_contains(dump(stack, "frames"),
					text("{\"function\":\"%s\"", function));
		named += number(stack, "growth_bytes");
	}
	assert_near(named, 190 * MIB, 40 * MIB);
}

/* The helper drops a program after 30 idle seconds. A slow leak's samples are further apart. */
static void programs_that_have_long_been_idle_have_their_stacks(void **state)
{
	struct worker *workers[4];
	const char *cgroups[4];

	agent = agent_watch("bpf", ARGS("--stacks", "--period", "1s"));
	for (size_t i = 0; i < COUNT_OF(workers); i++) {
		cgroups[i] = cgroup_make(text("quiet%zu", i));
		cgroup_limit_memory(cgroups[i], 200 * MIB);
		workers[i] = worker_start(cgroups[i]);
		agent_await(agent, "usage", cgroups[i]);
		worker_do(workers[i], "anon 8; free");
	}
	worker_tell(workers[0], "shell exec /usr/bin/python3 tests/programs/seldom.py 31");
	assert_rise_is_in(cgroups[0], "render");
	for (size_t i = 1; i < COUNT_OF(workers); i++) {
		worker_tell(workers[i], "anon 300");
		assert_rise_is_in(cgroups[i], "main");
	}
	agent_stop_lossy(agent);
}

static void node_has_names_from_its_perf_map(void **state)
{
	stacks_of(text(
		"node --perf-basic-prof --interpreted-frames-native-stack --logfile=%s --no-logfile-per-isolate "
		"tests/programs/holders.js",
		disk_path("v8.log")));
	assert_contains(summary(), "render ");
	assert_contains(summary(), "holders.js:7");
}

/* The state is a command that makes the map. */
static void a_perf_map_that_is_none_costs_only_names(void **command)
{
	const char *stacks =
		stacks_of(text("sh -c '%s /tmp/perf-$$.map && exec node tests/programs/holders.js'",
			       (const char *)*command));

	assert_contains(stacks, "{\"object\":\"[jit]\"}");
	assert_null(strstr(stacks, "holders.js"));
}

/* The function must be compiled before the map is written, and not into its caller. */
static void the_jvm_has_names_from_its_perf_map(void **state)
{
	assert_contains(
		stacks_of(text(
			"java -Xmx1g -Xmn600m -XX:+UseSerialGC -XX:+PreserveFramePointer -Xbatch "
			"-XX:CompileCommand=quiet -XX:CompileCommand=dontinline,Holders::render -cp %s Holders",
			test_program(""))),
		"void Holders.render(int)");
	assert_contains(summary(), "% in void Holders.render(int)");
}

static void pprof_opens_a_run_and_chromium_draws_it(void **state)
{
	const char *profile = disk_path("pprof");
	const char *page = disk_path("page.html");

	run_report(&(struct run_setup){}, ARGS("--stacks", "--pprof", profile, "--html", page,
					       test_program("holders-c"), "30"));
	assert_int_equal(child_wait(start_tool("/dev/null", ARGS("go", "tool", "pprof", "-top",
								 "-lines", profile))),
			 0);
	assert_contains(slurp(disk_path("go.log")), "Type: inuse_space");
	assert_contains(slurp(disk_path("go.log")), "hold_most ");
	assert_contains(dom_of(page), ">hold_most (holders.c:");
}

/*
 * A runtime that is not in the cache is charged to its job. At the limit, the job then evicts and
 * rereads its own code for up to minutes before it is killed. Locked here, the files are the
 * suite's.
 */
static void lock_files(const char *pattern)
{
	glob_t files = {};

	glob(pattern, GLOB_BRACE, NULL, &files);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		int fd = open(files.gl_pathv[i], O_RDONLY | O_CLOEXEC);

		if (fd < 0 || mmap(NULL, lseek(fd, 0, SEEK_END), PROT_READ, MAP_SHARED | MAP_LOCKED,
				   fd, 0) == MAP_FAILED)
			err(1, "cannot lock %s", files.gl_pathv[i]);
		close(fd);
	}
	globfree(&files);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(cxx_is_demangled_and_a_nameless_frame_keeps_its_place),
		TEST(c_from_clang_has_lines),
		TEST(rust_is_demangled),
		TEST(stripped_go_has_names_and_lines),
		TEST(python_has_function_file_and_line),
		TEST(a_library_that_is_loaded_late_has_names),
		TEST(programs_that_have_long_been_idle_have_their_stacks),
		TEST(node_has_names_from_its_perf_map),
		SOURCE_TEST(a_perf_map_that_is_none_costs_only_names, "cp /bin/sh"),
		SOURCE_TEST(a_perf_map_that_is_none_costs_only_names, "truncate -s 1T"),
		SOURCE_TEST(a_perf_map_that_is_none_costs_only_names, "mkfifo"),
		TEST(the_jvm_has_names_from_its_perf_map),
		TEST(pprof_opens_a_run_and_chromium_draws_it),
	};

	lock_files("/usr/{bin/python3,bin/node,lib/*/libnode.so.*}");
	lock_files("/usr/lib/jvm/default-java/lib/{modules,server/libjvm.so,server/classes.jsa}");
	return harness_main(tests);
}
