// SPDX-License-Identifier: Apache-2.0
#include "runs.h"

#include <glob.h>
#include <sys/stat.h>

static struct run_setup pending;
static const char *pending_cgroup;

const char *app_file(const char *name, const char *content)
{
	const char *path = disk_path(name);
	size_t start = strlen(disk_path(""));

	for (const char *slash = path + start; (slash = strchr(slash + 1, '/'));) {
		const char *directory = text("%.*s", (int)(slash - path), path);

		mkdir(directory, 0777);
		chmod(directory, 0777);
	}
	require(spit(path, content) && !chmod(path, 0666));
	return path;
}

static void prepare(void)
{
	if (!spit(cgroup_file(pending_cgroup, "cgroup.procs"), "0") ||
	    (pending.directory && chdir(pending.directory)) ||
	    setenv("TMPDIR", disk_path("tmp"), 1) || setenv("HOME", disk_path("out"), 1))
		_exit(98);
	if (pending.as_nobody)
		become_nobody();
}

struct run *run_start(const struct run_setup *setup, const char *const *arguments)
{
	static unsigned int serial;
	struct run *run = scratch(sizeof(*run));
	const char *all[48] = { "run", "--json" };

	pending = setup ? *setup : (struct run_setup){};
	pending_cgroup = run->cgroup = cgroup_make(text("run-%u", ++serial));
	if (pending.limit_bytes)
		cgroup_limit_memory(run->cgroup, pending.limit_bytes);
	unlink(app_file("tmp/x", ""));
	all[2] = run->json_path = app_file(text("out/report-%u", serial), "");
	for (size_t i = 3; *arguments; i++)
		all[i] = *arguments++;
	run->agent = cgtide_launch(
		&(struct launch){ .input = pending.input ? app_file("input", pending.input) : NULL,
				  .environment = pending.environment,
				  .prepare = prepare },
		all);
	harness_keep_evidence(run->agent->err_path);
	return run;
}

static void assert_none(const char *pattern)
{
	glob_t found;

	if (!glob(pattern, 0, NULL, &found))
		fail_with("%s is left", found.gl_pathv[0]);
}

struct run *run_finish(struct run *run)
{
	run->status = child_wait_long(run->agent->child);
	run->report = keep(json_load_file(run->json_path, JSON_REJECT_DUPLICATES, NULL));
	if (!run->report)
		fail_with("no report; status %d", run->status);
	assert_int_equal(number(run->report, "exit_status"), run->status);
	assert_none(cgroup_file(run->cgroup, "cgtide-*"));
	assert_none(disk_path("tmp/*"));
	return run;
}

json_t *run_report(const struct run_setup *setup, const char *const *arguments)
{
	struct run *run = run_finish(run_start(setup, arguments));

	if (run->status)
		fail_with("status %d", run->status);
	return run->report;
}

json_t *at(const json_t *value, const char *path)
{
	char *rest = (char *)text("%s", path);

	while (rest)
		value = json_object_get(value, strsep(&rest, "."));
	if (!value)
		fail_with("the report has no %s", path);
	return (json_t *)value;
}

json_t *named(const json_t *array, const char *name)
{
	json_t *element;

	for_each_event(element, array) {
		if (strcmp(string(element, "name"), name) == 0)
			return element;
	}
	fail_with("no %s in %.2000s", name, dump(array, NULL));
}

int64_t held_in(const json_t *stacks, const char *function)
{
	int64_t bytes = 0;
	json_t *stack;

	for_each_event(stack, stacks) {
		if (strstr(dump(stack, "frames"), text("\"function\":\"%s\"", function)))
			bytes += number(stack, "bytes");
	}
	return bytes;
}
