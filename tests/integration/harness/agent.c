// SPDX-License-Identifier: Apache-2.0
#include "agent.h"

#include <fcntl.h>
#include <time.h>

#define ARGUMENTS_MAX 64

static void release(void *value)
{
	json_decref(value);
}

json_t *keep(json_t *value)
{
	at_teardown(release, value);
	return value;
}

static void close_output(void *file)
{
	fclose(file);
}

bool cgtide_is_sanitized(void)
{
	return getenv("TEST_UNSANITIZED_BINARY");
}

static void use_binary(void *path)
{
	require(!setenv("TEST_BINARY", path, 1));
}

void cgtide_use_build(const char *variable)
{
	char *path = getenv(variable);

	require(path);
	at_teardown(use_binary, (void *)text("%s", getenv("TEST_BINARY")));
	use_binary(path);
}

void cgtide_do_without_sanitizers(void)
{
	if (cgtide_is_sanitized())
		cgtide_use_build("TEST_UNSANITIZED_BINARY");
}

static bool needs_switches(const struct launch *launch)
{
	return launch->environment && *launch->environment &&
	       strstr(*launch->environment, "CGTIDE_TEST_");
}

static void become_cgtide(const struct agent *agent, const struct launch *launch, char **argv)
{
	const char *binary =
		getenv(needs_switches(launch) ? "TEST_SWITCHED_BINARY" : "TEST_BINARY");
	/* Opened first, since another user may not be able to reach it. */
	int program = open(binary ? binary : "build/cgtide", O_PATH | O_CLOEXEC);

	dup2(open(launch->input ? launch->input : "/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	dup2(launch->stdout_fd ? launch->stdout_fd : open(agent->out_path, O_WRONLY | O_CLOEXEC),
	     STDOUT_FILENO);
	dup2(open(agent->err_path, O_WRONLY | O_CLOEXEC), STDERR_FILENO);
	for (const char *const *each = launch->environment; each && *each; each++)
		putenv((char *)*each);
	if (launch->prepare)
		launch->prepare();
	fexecve(program, argv, environ);
	/* On Debian's 5.10 that gives ENOENT. */
	execv(text("/proc/self/fd/%d", program), argv);
	perror("cannot run cgtide");
	_exit(127);
}

struct agent *cgtide_launch(const struct launch *launch, const char *const *arguments)
{
	static unsigned int serial;
	struct agent *agent = scratch(sizeof(*agent));
	char *argv[ARGUMENTS_MAX + 2] = { "cgtide" };

	for (size_t i = 0; i < ARGUMENTS_MAX && arguments[i]; i++)
		argv[i + 1] = (char *)arguments[i];
	agent->events = keep(json_array());
	agent->out_path = disk_path(text("stdout-%u", ++serial));
	agent->err_path = disk_path(text("stderr-%u", serial));
	require(spit(agent->out_path, "") && spit(agent->err_path, ""));
	agent->out = fopen(agent->out_path, "re");
	require(agent->out);
	at_teardown(close_output, agent->out);
	harness_keep_evidence(agent->out_path);

	agent->deadline_us = now_us() + 20 * PATIENCE_US;
	agent->child = child_fork();
	if (!agent->child->pid)
		become_cgtide(agent, launch, argv);
	return agent;
}

struct agent *cgtide_run(const char *const *arguments)
{
	struct agent *agent = cgtide_launch(&(struct launch){}, arguments);

	child_wait(agent->child);
	return agent;
}

const char *agent_stdout(const struct agent *agent)
{
	return slurp(agent->out_path);
}

const char *agent_stderr(const struct agent *agent)
{
	return slurp(agent->err_path);
}

static struct agent *launch_watch(const struct launch *launch, const char *source,
				  const char *const *options)
{
	const char *arguments[ARGUMENTS_MAX + 1] = { "watch", "--source", source, "--cgroup",
						     text("%s/*", cgroup_root()) };
	struct agent *agent;
	size_t count = 5;

	while (options && *options && count < ARGUMENTS_MAX)
		arguments[count++] = *options++;
	agent = cgtide_launch(launch, arguments);
	assert_string_equal(string(agent_await(agent, "agent", NULL), "source"), source);
	return agent;
}

struct agent *agent_watch(const char *source, const char *const *options)
{
	return launch_watch(&(struct launch){}, source, options);
}

struct agent *agent_watch_with(const char *variable, const char *const *options)
{
	return launch_watch(&(struct launch){ .environment = ARGS(variable) }, "bpf", options);
}

struct agent *agent_watch_without(const struct worker *withheld, const char *period)
{
	return agent_watch_with(text("CGTIDE_TEST_WITHHELD_PID=%d", withheld->child->pid),
				ARGS("--period", period, "--samples"));
}

void agent_read(struct agent *agent)
{
	static char *line;
	static size_t size;
	ssize_t length;

	clearerr(agent->out);
	while ((length = getline(&line, &size, agent->out)) > 0) {
		json_error_t error;
		json_t *event;

		if (line[length - 1] != '\n') {
			fseek(agent->out, -length, SEEK_CUR);
			break;
		}
		event = json_loadb(line, length, JSON_REJECT_DUPLICATES, &error);
		if (!event)
			fail_with("not JSON (%s): %s", error.text, line);
		json_array_append_new(agent->events, event);
	}
}

static bool field_is(const json_t *event, const char *field, const char *value)
{
	const char *actual = json_string_value(json_object_get(event, field));

	return !value || (actual && strcmp(actual, value) == 0);
}

static bool matches(const json_t *event, const char *type, const char *cgroup)
{
	return field_is(event, "event", type) && field_is(event, "cgroup", cgroup);
}

json_t *agent_await(struct agent *agent, const char *type, const char *cgroup)
{
	int64_t deadline = now_us() + PATIENCE_US;

	if (now_us() > agent->deadline_us)
		fail_with("the test still asks for %s events after 20 minutes", type);
	for (;;) {
		bool ended = child_has_ended(agent->child);

		agent_read(agent);
		while (agent->cursor < json_array_size(agent->events)) {
			json_t *event = json_array_get(agent->events, agent->cursor++);

			if (matches(event, type, cgroup))
				return event;
		}
		if (ended || now_us() > deadline)
			fail_with("no %s event for %s; stderr: %s", type,
				  cgroup ? cgroup : "any row", agent_stderr(agent));
		usleep(5 * MS);
	}
}

json_t *agent_fresh_sample(struct agent *agent, const char *cgroup)
{
	int64_t asked_us = wall_us();
	json_t *sample;

	do
		sample = agent_await(agent, "sample", cgroup);
	while (time_of(sample) - number(sample, "interval_us") < asked_us);
	return sample;
}

static void check_counters(json_t *latest, json_t *event)
{
	static const char *const counters[] = { "cpu_usage_us", "cpu_user_us", "cpu_system_us",
						"cpu_throttled_us", "cpu_wait_us" };
	const char *key = dump(event, has(event, "cgroup_id") ? "cgroup_id" : "pid");
	const json_t *before = json_object_get(latest, key);

	for (size_t i = 0; before && i < COUNT_OF(counters); i++) {
		if (has(before, counters[i]) && has(event, counters[i]) &&
		    number(event, counters[i]) < number(before, counters[i]))
			fail_with("%s fell from %s to %s", counters[i], dump(before, NULL),
				  dump(event, NULL));
	}
	assert_int_equal(number(event, "cpu_user_us") + number(event, "cpu_system_us"),
			 number(event, "cpu_usage_us"));
	json_object_set(latest, key, event);
}

void agent_stop_lossy(struct agent *agent)
{
	json_t *latest = keep(json_object());
	json_t *ids = keep(json_object());
	const json_t *last;
	int64_t seq = 0;
	json_t *event;

	if (!child_has_ended(agent->child))
		kill(agent->child->pid, SIGTERM);
	if (child_wait(agent->child))
		fail_with("status %d; stderr: %s", child_wait(agent->child), agent_stderr(agent));
	agent_read(agent);
	last = json_array_get(agent->events, json_array_size(agent->events) - 1);
	assert_string_equal(string(json_array_get(agent->events, 0), "state"), "started");
	assert_string_equal(string(last, "state"), "stopped");

	for_each_event(event, agent->events) {
		assert_between(number(event, "seq"), seq + 1, INT64_MAX);
		seq = number(event, "seq");
		json_object_set_new(ids, string(event, "id"), json_null());
		/* An OOM kill's figures are of a moment in the period, and split on their own. */
		if (has(event, "cpu_user_us") && !matches(event, "oom_kill", NULL))
			check_counters(latest, event);
	}
	assert_int_equal(json_object_size(ids), json_array_size(agent->events));
	assert_int_equal(seq, json_array_size(agent->events) + number(last, "lost_events"));
}

void agent_stop(struct agent *agent)
{
	json_t *reports;

	agent_stop_lossy(agent);
	assert_string_equal(agent_stderr(agent), "");
	reports = events_of(agent, "agent", NULL);
	if (json_array_size(reports) != 2)
		fail_with("something was lost: %s", dump(reports, NULL));
}

void assert_falls_back(void (*prepare)(void), const char *cause, const char *fix)
{
	const struct launch launch = { .prepare = prepare };
	const char *cgroup = cgroup_make("row");
	struct agent *agent;

	worker_do(worker_start(cgroup), "anon 10");
	agent = cgtide_launch(&launch, ARGS("watch", "--period", "50ms", "--cgroup", cgroup));
	assert_string_equal(string(agent_await(agent, "agent", NULL), "source"), "cgroupfs");
	assert_near(number(agent_await(agent, "usage", cgroup), "memory_working_set_bytes"),
		    kernel_working_set(cgroup), MIB);
	agent_stop_lossy(agent);
	assert_contains(agent_stderr(agent), cause);
	assert_contains(agent_stderr(agent), "misses peaks between samples, OOM kills");
	assert_string_equal(strchr(agent_stderr(agent), '\n'), "\n");

	agent = cgtide_launch(&launch, ARGS("watch", "--source", "bpf"));
	assert_int_equal(child_wait(agent->child), 1);
	assert_string_equal(agent_stdout(agent), "");
	assert_contains(agent_stderr(agent), cause);
	assert_contains(agent_stderr(agent), fix);

	agent = cgtide_launch(&launch, ARGS("doctor"));
	assert_int_equal(child_wait(agent->child), 0);
	assert_contains(agent_stdout(agent), fix);
}

json_t *events_of(const struct agent *agent, const char *type, const char *cgroup)
{
	json_t *found = keep(json_array());
	json_t *event;

	for_each_event(event, agent->events) {
		if (matches(event, type, cgroup))
			json_array_append(found, event);
	}
	return found;
}

json_t *only_event(const struct agent *agent, const char *type, const char *cgroup)
{
	json_t *found = events_of(agent, type, cgroup);

	if (json_array_size(found) != 1)
		fail_with("not one %s event for %s: %.3000s", type, cgroup ? cgroup : "any row",
			  dump(found, NULL));
	return json_array_get(found, 0);
}

bool has(const json_t *event, const char *field)
{
	return json_object_get(event, field) != NULL;
}

const char *dump(const json_t *event, const char *field)
{
	char *dumped = json_dumps(field ? json_object_get(event, field) : event,
				  JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));

	if (!dumped)
		fail_with("no %s in %s", field, event && field ? dump(event, NULL) : "nothing");
	at_teardown(free, dumped);
	return dumped;
}

static const json_t *get(const json_t *event, const char *field, json_type type)
{
	const json_t *value = json_object_get(event, field);

	if (!value ||
	    (json_typeof(value) != type && !(type == JSON_REAL && json_is_integer(value))))
		fail_with("no fitting %s in %s", field, dump(event, NULL));
	return value;
}

int64_t number(const json_t *event, const char *field)
{
	return json_integer_value(get(event, field, JSON_INTEGER));
}

double real(const json_t *event, const char *field)
{
	return json_number_value(get(event, field, JSON_REAL));
}

const char *string(const json_t *event, const char *field)
{
	return json_string_value(get(event, field, JSON_STRING));
}

int64_t time_of(const json_t *event)
{
	struct tm parts = {};
	const char *fraction = strptime(string(event, "time"), "%Y-%m-%dT%H:%M:%S.", &parts);

	require(fraction && strlen(fraction) == strlen("123456Z"));
	return timegm(&parts) * SEC + strtol(fraction, NULL, 10);
}

bool has_reason(const json_t *event, const char *reason)
{
	return strstr(dump(event, "reasons"), text("\"%s\"", reason));
}

int64_t highest(const json_t *events, const char *field)
{
	int64_t most = -1;
	json_t *event;

	for_each_event(event, events) {
		if (number(event, field) > most)
			most = number(event, field);
	}
	return most;
}
