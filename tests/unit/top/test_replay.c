// SPDX-License-Identifier: Apache-2.0
#include "unit/unit.h"

#include "base/object.h"
#include "history/block_store.h"
#include "top/columns.h"
#include "top/replay.h"

#define EVENT(type, time, path, more)                                                            \
	"{\"event\":\"" type "\",\"time\":\"2026-01-01T" time "Z\",\"cgroup\":\"" path "\"" more \
	"}\n"
#define USAGE(time, path, reason, more)                                                              \
	EVENT("usage", time, path,                                                                   \
	      ",\"interval_us\":5000000,\"cpu_delta_us\":5000000,\"memory_working_set_bytes\":1024," \
	      "\"reasons\":[\"" reason "\"]" more)
#define PROCESS(comm) ",\"kind\":\"process\",\"pid\":7,\"comm\":\"" comm "\""

static struct view_model model;
static struct replay replay;
static struct strlist paths;
static struct error error;

static void open_at(const char *log, const char *time)
{
	model = (struct view_model){};
	replay = (struct replay){ &model, { &paths } };
	strlist_add(&paths, unit_file("log", log));
	assert_int_equal(replay_open(&replay, &error), 0);
	assert_int_equal(replay_seek_text(&replay, time, &error), 0);
}

static int close_log(void **state)
{
	replay_release(&replay);
	strlist_clear(&paths);
	view_model_release(&model);
	return unit_teardown(state);
}

/* NULL unless a row of that title is on show. */
static const struct entry *shown(const char *title)
{
	for (const struct entry *entry = model.entries; entry; entry = entry->hh.next) {
		if (strcmp(entry->title, title) == 0 && entry_is_present(entry, model.now_us))
			return entry;
	}
	return NULL;
}

static void assert_remark(const char *title, const char *expected)
{
	struct units_text remark;

	assert_non_null(shown(title));
	remark = entry_remark(shown(title), model.now_us);
	assert_string_equal(remark.text, expected);
}

static void old_figures_say_their_age(void **state)
{
	open_at(USAGE("03:00:00", "/old", "first", "") USAGE("03:07:00", "/new", "first", ""),
		"03:07");
	assert_remark("/old", " (7m00s ago)");
	assert_remark("/new", "");
}

static void a_quiet_row_is_there_before_its_heartbeat(void **state)
{
	open_at(USAGE("03:00:00", "/busy", "cpu", "") USAGE("03:08:00", "/quiet", "heartbeat", "")
			USAGE("03:08:00", "/later", "first", "")
				USAGE("03:09:00", "/later", "cpu", ""),
		"03:01");
	assert_remark("/quiet", " (no event yet)");
	assert_true(column_value(COLUMN_CPU, shown("/quiet"), model.now_us) < 0);
	assert_null(shown("/later"));
}

static void a_pid_that_is_used_again_is_another_row(void **state)
{
	open_at(USAGE("03:00:00", "/a", "first", PROCESS("one"))
			EVENT("process_exit", "03:01:00", "/a", PROCESS("one"))
				USAGE("03:05:00", "/a", "first", PROCESS("two")),
		"03:05");
	assert_remark("two 7", "");
	assert_null(shown("one 7"));
	assert_int_equal(replay_seek_text(&replay, "03:00", &error), 0);
	assert_remark("one 7", "");
	assert_null(shown("two 7"));
}

static void a_kill_counts_for_the_rows_above_it_and_no_others(void **state)
{
	open_at(USAGE("03:00:00", "/", "first", ",\"kind\":\"host\"")
			USAGE("03:00:00", "/pod", "first", "") USAGE("03:00:00", "/po", "first", "")
				EVENT("oom_kill", "03:01:00", "/pod/app", ""),
		"03:01");
	assert_int_equal(shown("host")->state.oom_kills, 1);
	assert_int_equal(shown("/pod")->state.oom_kills, 1);
	assert_int_equal(shown("/po")->state.oom_kills, 0);
	assert_int_equal(replay_seek_text(&replay, "03:00", &error), 0);
	assert_int_equal(shown("/pod")->state.oom_kills, 0);
}

/*
 * One row, whose samples follow each other at these intervals from so many seconds after 03:00.
 * With @stall, the first has that event too.
 */
static void store_run(const char *run_id, int start_s, const int *intervals_s, size_t count,
		      json_t *stall)
{
	struct origin origin = { .run_id = run_id };
	struct sample sample = { (1767236400LL + start_s) * 1000000 };
	struct row row = { .path = "/a", .id = 1 };
	struct encoder encoder = {};
	struct block_store blocks;
	struct piece piece;

	encoder_begin(&encoder);
	for (size_t i = 0; i < count; i++) {
		struct cgevent event = { EVENT_SAMPLE, .origin = &origin, &row, &sample };

		event.time_us = sample.time_us += intervals_s[i] * 1000000LL;
		metrics_set(&sample.metrics, METRIC_INTERVAL, intervals_s[i] * 1000000ULL);
		encoder.sink.emit(&encoder.sink, &event);
		event.type = EVENT_STALL;
		event.details = stall;
		if (stall && !i)
			encoder.sink.emit(&encoder.sink, &event);
	}
	piece = encoder_take(&encoder);
	block_store_init(&blocks, &(struct block_store_config){ unit_path(""), HISTORY_BYTES_MIN });
	assert_int_equal(block_store_append(&blocks, &piece, &error), 0);
	block_store_close(&blocks);
	bytes_release(&piece.bytes);
	encoder_release(&encoder);
}

static void open_history(void)
{
	model = (struct view_model){};
	replay = (struct replay){ &model, { .state_dir = unit_path("") } };
	assert_int_equal(replay_open(&replay, &error), 0);
}

static void a_long_period_is_no_gap(void **state)
{
	store_run("a", 0, (const int[]){ 300, 300, 300 }, 3, NULL);
	open_history();
	assert_int_equal(replay_seek_text(&replay, "03:14", &error), 0);
	assert_remark("/a", "");
}

static void one_long_interval_does_not_load_hours(void **state)
{
	int intervals_s[2000];

	for (size_t i = 0; i < ARRAY_SIZE(intervals_s); i++)
		intervals_s[i] = i + 1 < ARRAY_SIZE(intervals_s) ? 5 : 600;
	store_run("a", 0, intervals_s, ARRAY_SIZE(intervals_s), NULL);
	open_history();
	replay_seek(&replay, replay.end_us);
	assert_in_range(replay.frames.count, 1, 30 * 12);
}

static bool is_stalled_at(const char *time)
{
	assert_int_equal(replay_seek_text(&replay, time, &error), 0);
	assert_non_null(shown("/a"));
	return column_value(COLUMN_STALL, shown("/a"), model.now_us) > 0;
}

/* At some of these times the stall's event is played, and at others only recalled. */
static void a_stall_does_not_outlast_its_agent(void **state)
{
	json_auto_t *stall =
		json_pack("{sssssf}", "state", "started", "cause", "memory", "share", 0.5);
	int intervals_s[120];

	for (size_t i = 0; i < ARRAY_SIZE(intervals_s); i++)
		intervals_s[i] = 5;
	store_run("a", 0, intervals_s, ARRAY_SIZE(intervals_s), stall);
	store_run("b", 600, intervals_s, ARRAY_SIZE(intervals_s), NULL);
	store_run("c", 1200, intervals_s, 1, stall);
	store_run("d", 1205, intervals_s, ARRAY_SIZE(intervals_s), NULL);
	open_history();
	assert_true(is_stalled_at("03:00:30"));
	assert_true(is_stalled_at("03:10:00"));
	assert_false(is_stalled_at("03:10:30"));
	assert_false(is_stalled_at("03:19:00"));
	assert_true(is_stalled_at("03:20:05"));
	assert_false(is_stalled_at("03:20:30"));
}

static void assert_one_stall_of_ten_minutes(void)
{
	json_auto_t *finding = NULL;

	assert_true(is_stalled_at("03:05"));
	assert_false(is_stalled_at("03:11"));
	assert_int_equal(model.notice_count, 1);
	finding = entry_finding(shown("/a"), FINDING_MEMORY);
	assert_non_null(strstr(object_text_or_empty(finding, "headline"), ", for 10 min"));
}

static void a_stall_ends_in_the_history(void **state)
{
	json_auto_t *start =
		json_pack("{sssssf}", "state", "started", "cause", "memory", "share", 0.5);
	json_auto_t *end = json_pack("{sssssfsi}", "state", "ended", "cause", "memory", "share",
				     0.5, "duration_us", 600000000);

	store_run("a", 0, (const int[]){ 5, 295, 300 }, 3, start);
	store_run("a", 600, (const int[]){ 5, 55 }, 2, end);
	open_history();
	assert_one_stall_of_ten_minutes();
}

#define STALL(time, more)          \
	EVENT("stall", time, "/a", \
	      ",\"interval_us\":5000000,\"cause\":\"memory\",\"share\":0.5" more)

static void a_stall_ends_in_a_log(void **state)
{
	open_at(STALL("03:00:00", ",\"state\":\"started\"")
			STALL("03:10:00", ",\"state\":\"ended\",\"duration_us\":600000000")
				USAGE("03:11:00", "/a", "cpu", ""),
		"03:00");
	assert_one_stall_of_ten_minutes();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(old_figures_say_their_age, close_log),
		cmocka_unit_test_teardown(a_quiet_row_is_there_before_its_heartbeat, close_log),
		cmocka_unit_test_teardown(a_pid_that_is_used_again_is_another_row, close_log),
		cmocka_unit_test_teardown(a_stall_does_not_outlast_its_agent, close_log),
		cmocka_unit_test_teardown(a_stall_ends_in_the_history, close_log),
		cmocka_unit_test_teardown(a_stall_ends_in_a_log, close_log),
		cmocka_unit_test_teardown(a_long_period_is_no_gap, close_log),
		cmocka_unit_test_teardown(one_long_interval_does_not_load_hours, close_log),
		cmocka_unit_test_teardown(a_kill_counts_for_the_rows_above_it_and_no_others,
					  close_log),
	};

	return unit_main(tests);
}
