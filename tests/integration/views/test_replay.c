// SPDX-License-Identifier: Apache-2.0
/* The rules through `cgtide replay`, with the vectors of Grist's and Gitpod's. */
#include "integration/harness/agent.h"

#define GIB (1024 * MIB)
#define PERIOD_US (5 * SEC)

struct step {
	int64_t value;
	const char *expected; /* NULL if nothing is emitted */
};

/* The second of its time is @index, which the events then carry. */
static const char *sample_line(size_t index, int64_t cpu_us, const char *more)
{
	return text(
		"{\"event\":\"sample\",\"time\":\"2026-01-01T00:%02zu:%02zuZ\",\"cgroup\":\"/a\","
		"\"interval_us\":%lld,\"cpu_delta_us\":%ld%s}\n",
		index / 60, index % 60, PERIOD_US, cpu_us, more);
}

static const char *working_set(int64_t bytes)
{
	return text(",\"memory_working_set_bytes\":%ld", bytes);
}

static struct agent *replay(const char *log, const char *const *options)
{
	const char *arguments[16] = { "replay", "-" };
	const char *path = disk_path("log");
	struct agent *agent;

	for (size_t i = 2; options && *options; i++)
		arguments[i] = *options++;
	require(spit(path, log));
	agent = cgtide_launch(&(struct launch){ .input = path }, arguments);
	child_wait(agent->child);
	return agent;
}

static json_t *replayed(const char *log, const char *type, const char *const *options)
{
	struct agent *agent = replay(log, options);

	assert_string_equal(agent_stderr(agent), "");
	assert_int_equal(child_wait(agent->child), 0);
	agent_read(agent);
	return events_of(agent, type, NULL);
}

static int64_t index_of(const json_t *event)
{
	return time_of(event) / SEC % 3600;
}

static void assert_vector(const struct step *steps, size_t count, bool is_cpu, const char *type,
			  const char *field, const char *const *options)
{
	const char *log = "";
	size_t emitted = 0;
	json_t *events;

	for (size_t i = 0; i < count; i++)
		log = text("%s%s", log,
			   sample_line(i, is_cpu ? steps[i].value : 0,
				       working_set(is_cpu ? MIB : steps[i].value)));
	events = replayed(log, type, options);
	for (size_t i = 0; i < count; i++) {
		if (!steps[i].expected)
			continue;
		assert_int_equal(index_of(json_array_get(events, emitted)), i);
		assert_string_equal(dump(json_array_get(events, emitted++), field),
				    steps[i].expected);
	}
	assert_int_equal(json_array_size(events), emitted);
}

#define MILLICORES(count) ((count)*PERIOD_US / 1000)

static void gitpod_cpu(void **state)
{
	const struct step steps[] = {
		{ 0 },
		{ MILLICORES(1), "[1]" },
		{ MILLICORES(1000) },
		{ MILLICORES(1001), "[1,2]" },
		{ MILLICORES(500) },
		{ MILLICORES(2000) },
		{ MILLICORES(4200), "[1,2,3,4,5]" },
		{ MILLICORES(5001), "[1,2,3,4,5,6]" },
		{ MILLICORES(9000) },
	};
	const struct step cut[] = { { MILLICORES(1) - 1 },
				    { MILLICORES(1001) - 1, "1" },
				    { MILLICORES(7200) + 1, "7.2" } };

	assert_vector(steps, COUNT_OF(steps), true, "cpu_bucket", "buckets", NULL);
	assert_vector(cut, COUNT_OF(cut), true, "cpu_bucket", "used", NULL);
}

static void gitpod_memory(void **state)
{
	const struct step steps[] = {
		{ 0 },
		{ 1, "[1073741824]" },
		{ GIB },
		{ GIB + 1, "[1073741824,2147483648]" },
		{ GIB * 5 / 2 },
		{ 3 * GIB },
		{ 3 * GIB + 1, "[1073741824,2147483648,4294967296]" },
		{ 7 * GIB },
		{ GIB * 701 / 100, "[1073741824,2147483648,4294967296,8589934592]" },
		{ 15 * GIB },
		{ GIB * 1501 / 100, "[1073741824,2147483648,4294967296,8589934592,17179869184]" },
		{ 40 * GIB },
	};

	assert_vector(steps, COUNT_OF(steps), false, "memory_bucket", "buckets", NULL);
}

static void gitpod_later_preset(void **state)
{
	const struct step steps[] = { { MILLICORES(6500), "[1,2,3,4,5,6,7]" },
				      { MILLICORES(9000), "[1,2,3,4,5,6,7,8]" } };

	assert_vector(steps, COUNT_OF(steps), true, "cpu_bucket", "buckets",
		      ARGS("--cpu-buckets", "1, 2, 3, 4, 5, 6, 7, 8"));
	assert_vector(&(struct step){ MILLICORES(6500) }, 1, true, "cpu_bucket", "buckets",
		      ARGS("--cpu-buckets", "none"));
}

static void grist_memory(void **state)
{
	const struct step steps[] = {
		{ 100 * MIB, "[\"first\"]" },
		{ 110 * MIB },
		{ 110 * MIB + 1, "[\"memory\"]" },
		{ 100 * MIB },
		{ 99 * MIB, "[\"memory\"]" },
		{ 0, "[\"memory\"]" },
		{ 0 },
		{ 1, "[\"memory\"]" },
	};

	assert_vector(steps, COUNT_OF(steps), false, "usage", "reasons", NULL);
}

static void grist_cpu(void **state)
{
	const struct step steps[] = {
		{ 0, "0.0" },	    { 500000 },		{ 500001, "0.1000002" },
		{ 1500000, "0.3" }, { 2000000, "0.4" }, { 3500000, "0.7" },
		{ 4000000, "0.8" }, { 1000000, "0.2" }, { 1500000 },
	};

	assert_vector(steps, COUNT_OF(steps), true, "usage", "cpu_cores", NULL);
}

/* Reports fall at 5 s, 610 s and 1215 s. */
static void grist_heartbeat(void **state)
{
	struct step steps[250] = { [0] = { 0, "[\"first\"]" },
				   [121] = { 0, "[\"heartbeat\"]" },
				   [242] = { 0, "[\"heartbeat\"]" } };

	assert_vector(steps, COUNT_OF(steps), false, "usage", "reasons", NULL);
}

/* Each point of the two traces in Grist's history was an event there. */
static void grist_recorded_traces(void **state)
{
	const int64_t points[][3] = {
		{ 2187, 113, 17911 }, { 2188, 66, 5005 }, { 2188, 0, 5005 }, { 71, 13, 5002 },
		{ 109, 50, 5001 },    { 109, 139, 5002 }, { 94, 113, 5000 }, { 94, 135, 5001 },
	};
	const char *log = "";
	json_t *events;

	for (size_t i = 0; i < COUNT_OF(points); i++)
		log = text("%s{\"event\":\"sample\",\"time\":\"2026-01-01T00:00:00Z\",\"cgroup\":"
			   "\"/%zu\",\"interval_us\":%ld,\"cpu_delta_us\":%ld%s}\n",
			   log, i / 4, points[i][2] * 1000, points[i][1] * points[i][2] * 10,
			   working_set(points[i][0] * MIB));
	events = replayed(log, "usage", NULL);
	assert_int_equal(json_array_size(events), COUNT_OF(points));
	assert_string_equal(dump(json_array_get(events, 0), "cpu_cores"), "1.13");
}

static void state_is_kept_by_node_boot_and_id(void **state)
{
	const char *const lines[][2] = {
		{ ",\"node\":\"a\",\"boot_id\":\"1\",\"cgroup_id\":7", "new" },
		{ ",\"node\":\"b\",\"boot_id\":\"1\",\"cgroup_id\":7", "new" },
		{ ",\"node\":\"a\",\"boot_id\":\"2\",\"cgroup_id\":7", "new" },
		{ ",\"node\":\"a\",\"boot_id\":\"1\",\"cgroup_id\":8", "new" },
		{ ",\"node\":\"a\",\"boot_id\":\"1\",\"cgroup_id\":7,\"future\":[1]", NULL },
		{ "", "new" },
		{ ",\"final\":true", NULL },
		{ "", "new" },
	};
	const char *expected = "";
	const char *actual = "";
	const char *log = "";
	json_t *event;

	for (size_t i = 0; i < COUNT_OF(lines); i++) {
		log = text("%s%s", log, sample_line(i, 0, lines[i][0]));
		expected = lines[i][1] ? text("%s %zu", expected, i) : expected;
	}
	for_each_event(event, replayed(log, "usage", NULL))
		actual = text("%s %ld", actual, index_of(event));
	assert_string_equal(actual, expected);
}

static void broken_lines_are_numbered_and_the_rest_is_used(void **state)
{
	struct agent *agent = replay(
		text("\xef\xbb\xbf%s\r\n   \r\nnot json\r\n{\"event\":\"novel\"}\n"
		     "{\"event\":\"sample\",\"cgroup\":\"/a\"}\n%s  %s  \n{\"event\":\"sam",
		     sample_line(0, 0, ""), sample_line(1, -5, ""), sample_line(2, PERIOD_US, "")),
		NULL);

	assert_int_equal(child_wait(agent->child), 0);
	assert_contains(agent_stderr(agent), "stdin: line 4 skipped: not JSON");
	assert_null(strstr(agent_stderr(agent), "line 5"));
	assert_contains(agent_stderr(agent), "line 6 skipped: the event needs a \"time\"");
	assert_contains(agent_stderr(agent), "line 7 skipped: \"cpu_delta_us\" must be a number");
	assert_contains(agent_stderr(agent), "line 10 skipped: the line is cut off");
	agent_read(agent);
	assert_int_equal(json_array_size(events_of(agent, "usage", NULL)), 2);
}

static void input_with_no_sample_is_refused(void **state)
{
	struct agent *agent = replay("{\"event\":\"agent\"}\n", NULL);

	assert_int_equal(child_wait(agent->child), 2);
	assert_contains(agent_stderr(agent), "watch --samples");
	assert_int_equal(child_wait(replay("", NULL)->child), 2);
	assert_int_equal(child_wait(replay("junk\n", NULL)->child), 2);
}

/* Ten seconds of an old row: its first events come once, the rest at that rate. */
static void the_summary_projects_a_day(void **state)
{
	const char *old = ",\"preexisting\":true";
	const char *log = text("%s%s", sample_line(5, 0, old), sample_line(10, PERIOD_US, old));
	json_t *summary = json_array_get(replayed(log, NULL, ARGS("--summary")), 0);
	json_t *daily = json_object_get(summary, "events_per_day");

	assert_int_equal(number(summary, "duration_us"), 10 * SEC);
	assert_int_equal(number(json_object_get(summary, "events"), "usage"), 2);
	assert_int_equal(number(daily, "sample"), 17280);
	assert_int_equal(number(daily, "usage"), 1 + 8640);
	assert_contains(agent_stdout(replay(log, ARGS("--summary", "--format", "text"))),
			"usage                     2         8641");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(gitpod_cpu),
		TEST(gitpod_memory),
		TEST(gitpod_later_preset),
		TEST(grist_memory),
		TEST(grist_cpu),
		TEST(grist_heartbeat),
		TEST(grist_recorded_traces),
		TEST(state_is_kept_by_node_boot_and_id),
		TEST(broken_lines_are_numbered_and_the_rest_is_used),
		TEST(input_with_no_sample_is_refused),
		TEST(the_summary_projects_a_day),
	};

	return harness_main(tests);
}
