// SPDX-License-Identifier: Apache-2.0
/* Delivery through outages, refusals and kills. */
#include "integration/harness/wires.h"

static const char *const lasting_formats[] = { "ndjson", "segment", "mixpanel", "otlp" };

static const char *section(const char *name, const struct receiver *receiver, const char *more)
{
	require(spit(disk_path("token"), "token"));
	return text("[receiver %s]\nurl = %s\nformat = %s\ntoken-file = %s\n%s\n", name,
		    receiver->url, receiver->format, disk_path("token"), more);
}

static struct agent *watch_every(const char *period, const char *config)
{
	require(spit(disk_path("config"), text("period = %s\nsamples = true\n%s", period, config)));
	return agent_watch("bpf", ARGS("--config", disk_path("config")));
}

static struct agent *watch_with(const char *config)
{
	return watch_every("50ms", config);
}

static void assert_no_event_has_two_ids(const struct receiver *receiver)
{
	json_t *items = receiver_items(receiver, false);
	json_t *by_content = keep(json_object());
	json_t *by_id = keep(json_object());
	json_t *item;

	json_array_extend(items, receiver_items(receiver, true));
	for_each_event(item, items) {
		const char *id = item_id(receiver->format, item);
		char *content = (char *)dump(item, NULL);

		/*
		 * All that is left once the id is blanked must go with that one id, and the
		 * reverse.
		 */
		memset(strstr(content, id), '-', strlen(id));
		if (has(by_id, id))
			assert_string_equal(string(by_id, id), content);
		if (has(by_content, content))
			assert_string_equal(string(by_content, content), id);
		json_object_set_new(by_id, id, json_string(content));
		json_object_set_new(by_content, content, json_string(id));
	}
	assert_between(json_object_size(by_id), 1, json_array_size(items) - 1);
}

static void every_printed_event_arrives_whatever_happens(void **state)
{
	const char *config = text("state-dir = %s\nhttp-timeout = 300ms\n", disk_path("state"));
	struct receiver *receivers[COUNT_OF(lasting_formats)];
	json_t *printed = keep(json_array());
	struct agent *agent;

	for (int i = 0; i < 5; i++)
		worker_start(cgroup_make(text("row-%d", i)));
	for (size_t i = 0; i < COUNT_OF(receivers); i++) {
		receivers[i] = receiver_new(lasting_formats[i]);
		config = text("%s%s", config,
			      section(lasting_formats[i], receivers[i], "events = all"));
	}
	/* The first runs meet an outage. Each is killed at another point of its work. */
	for (int run = 0; run < 16; run++) {
		for (size_t i = 0; run == 4 && i < COUNT_OF(receivers); i++)
			receiver_start(receivers[i],
				       "429 lost 503 200 hang reset 502 200 504 loop");
		agent = watch_with(config);
		usleep(300 * MS + run * 37 * MS);
		kill(agent->child->pid, SIGKILL);
		child_wait(agent->child);
		agent_read(agent);
		json_array_extend(printed, agent->events);
	}
	assert_between(json_array_size(printed), 500, INT64_MAX);

	for (size_t i = 0; i < COUNT_OF(receivers); i++)
		receiver_start(receivers[i], "200");
	agent = watch_with(config);
	for (size_t i = 0; i < COUNT_OF(receivers); i++)
		await_delivery(receivers[i], printed);
	agent_stop(agent);
	for (size_t i = 0; i < COUNT_OF(receivers); i++) {
		assert_int_equal(count_missing(receivers[i], agent->events), 0);
		assert_no_event_has_two_ids(receivers[i]);
	}
}

static void a_long_backlog_goes_out_within_each_limit(void **state)
{
	struct receiver *receivers[COUNT_OF(lasting_formats)];
	const char *config = text("state-dir = %s\n", disk_path("state"));
	const char *last = NULL;
	struct agent *agent;
	json_t *printed;

	for (int i = 0; i < 200; i++)
		last = cgroup_make(text("row-%d", i));
	for (size_t i = 0; i < COUNT_OF(receivers); i++) {
		receivers[i] = receiver_new(lasting_formats[i]);
		config = text("%s%s", config,
			      section(lasting_formats[i], receivers[i], "events = all"));
	}
	/* Slowly enough for storing to keep pace, so that the outbox does not overflow. */
	agent = watch_every("250ms", config);
	for (int i = 0; i < 15; i++)
		agent_await(agent, "sample", last);
	agent_stop_lossy(agent);
	assert_contains(agent_stderr(agent), "undelivered events wait in");
	printed = agent->events;

	for (size_t i = 0; i < COUNT_OF(receivers); i++)
		receiver_start(receivers[i], "200");
	agent = watch_with(text("exclude = *\n%s", config));
	for (size_t i = 0; i < COUNT_OF(receivers); i++) {
		await_delivery(receivers[i], printed);
		assert_between(json_array_size(receiver_requests(receivers[i])), 2, 40);
	}
	agent_stop(agent);
}

static void one_that_hangs_holds_up_nothing(void **state)
{
	struct receiver *hung = receiver_run("ndjson", "hang");
	struct receiver *healthy = receiver_run("ndjson", "200");
	const char *cgroup = cgroup_make("row");
	struct agent *agent =
		watch_with(text("%s%s", section("hung", hung, "timeout = 1h"),
				section("healthy", healthy, "events = sample\nkinds = cgroup")));

	receiver_await_requests(hung, 1);
	for (int i = 0; i < 10; i++)
		agent_fresh_sample(agent, cgroup);
	await_delivery(healthy, events_of(agent, "sample", NULL));
	agent_stop_lossy(agent);
	assert_int_equal(json_array_size(receiver_requests(hung)), 1);
	assert_int_equal(json_array_size(receiver_items(healthy, false)),
			 json_array_size(events_of(agent, "sample", NULL)));
	assert_contains(agent_stderr(agent), "are lost; --state-dir would keep them");
}

static const char *first_id(const struct receiver *receiver, size_t request)
{
	json_t *requests = receiver_await_requests(receiver, request + 1);

	return item_id(
		receiver->format,
		json_array_get(wire_items(receiver->format, json_array_get(requests, request)), 0));
}

static int64_t pause_after(const struct receiver *receiver, size_t request)
{
	json_t *requests = receiver_await_requests(receiver, request + 2);

	return number(json_array_get(requests, request + 1), "time_us") -
	       number(json_array_get(requests, request), "time_us");
}

static void each_format_retries_by_its_own_rules(void **state)
{
	const struct {
		const char *format;
		const char *script;
		const char *headers;
		int64_t least_pause_us; /* zero if the batch must not come again */
	} cases[] = {
		{ "ndjson", "500 200", "", 500 * MS },
		{ "ndjson", "400 200", "" },
		{ "ndjson", "302 200", "Location: /elsewhere\r\n", 5 * SEC },
		{ "ndjson", "401 200", "", 5 * SEC },
		{ "ndjson", "403 200", "", 5 * SEC },
		{ "ndjson", "407 200", "", 5 * SEC },
		{ "segment", "405 200", "", 5 * SEC },
		{ "otlp", "404 200", "", 5 * SEC },
		{ "ndjson", "429 200", "Retry-After: 3\r\n", 3 * SEC },
		{ "segment", "500 200", "", 500 * MS },
		{ "segment", "429 200", "X-RateLimit-Reset: 2\r\n", 2 * SEC },
		{ "mixpanel", "503 200", "", 3 * SEC },
		{ "mixpanel", "400 200", "" },
		{ "otlp", "500 200", "", 500 * MS },
		{ "otlp", "503 200", "Retry-After: 2\r\n", 2 * SEC },
	};
	struct receiver *receivers[COUNT_OF(cases)];
	const char *config = "";

	cgroup_make("row");
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		receivers[i] = receiver_run(cases[i].format, cases[i].script);
		receiver_set_answer(receivers[i], cases[i].headers, "");
		config = text("%s%s", config,
			      section(text("r%zu", i), receivers[i], "events = all"));
	}
	watch_with(config);
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		if (!cases[i].least_pause_us) {
			assert_string_not_equal(first_id(receivers[i], 0),
						first_id(receivers[i], 1));
			continue;
		}
		assert_string_equal(first_id(receivers[i], 0), first_id(receivers[i], 1));
		assert_between(pause_after(receivers[i], 0), cases[i].least_pause_us, INT64_MAX);
	}
}

static void a_wrong_token_loses_nothing_and_is_named_even_after_an_outage(void **state)
{
	struct receiver *receiver = receiver_run("ndjson", "503 401 200");
	struct agent *agent;

	cgroup_make("row");
	agent = watch_with(section("r", receiver, ""));
	receiver_await_requests(receiver, 3);
	agent_stop_lossy(agent);
	assert_int_equal(count_missing(receiver, agent->events), 0);
	assert_contains(agent_stderr(agent), "now status 401 (check the token)");
	assert_contains(agent_stderr(agent), "takes events again");
}

static void a_refused_batch_is_counted_and_blocks_nothing(void **state)
{
	struct receiver *whole = receiver_run("ndjson", "400 200");
	struct receiver *strict = receiver_run("mixpanel", "400 200");
	struct receiver *partial = receiver_run("otlp", "200");
	int port = free_port();
	struct agent *agent;
	const char *page;
	size_t refused;

	for (int i = 0; i < 3; i++)
		cgroup_make(text("row-%d", i));
	receiver_set_answer(strict, "", "{\"code\":400,\"num_records_imported\":2}");
	receiver_set_answer(partial, "", "{\"partialSuccess\":{\"rejectedLogRecords\":\"1\"}}");
	agent = watch_with(text("listen = 127.0.0.1:%d\n%s%s%s", port, section("whole", whole, ""),
				section("strict", strict, "events = usage"),
				section("partial", partial, "events = usage")));
	await_metric(port, "cgtide_receiver_delivered_events_total{receiver=\"whole\"}", 1);
	await_metric(port, "cgtide_receiver_delivered_events_total{receiver=\"strict\"}", 2);
	page = await_metric(port, "cgtide_receiver_delivered_events_total{receiver=\"partial\"}",
			    2);
	refused = json_array_size(receiver_items(whole, true));
	assert_int_equal(
		metric_in(page, "cgtide_receiver_refused_events_total{receiver=\"whole\"}"),
		refused);
	assert_int_equal(
		metric_in(page, "cgtide_receiver_refused_events_total{receiver=\"strict\"}"), 1);
	assert_int_equal(
		metric_in(page, "cgtide_receiver_refused_events_total{receiver=\"partial\"}"), 1);
	agent_stop_lossy(agent);
	assert_int_equal(count_missing(whole, agent->events), refused);
	assert_int_equal(highest(events_of(agent, "agent", NULL), "lost_deliveries"), refused + 2);
	assert_contains(agent_stderr(agent), "dropped: status 400");
}

static void a_batch_that_is_too_large_is_halved(void **state)
{
	struct receiver *receiver = receiver_run("ndjson", "small");
	const char *last = NULL;
	struct agent *agent;

	for (int i = 0; i < 20; i++)
		last = cgroup_make(text("row-%d", i));
	agent = watch_with(section("small", receiver, "events = usage"));
	agent_await(agent, "usage", last);
	agent_stop(agent);
	assert_int_equal(count_missing(receiver, events_of(agent, "usage", NULL)), 0);
	assert_between(json_array_size(receiver_items(receiver, true)), 1, INT64_MAX);
}

static void the_hourly_cap_outlasts_a_restart(void **state)
{
	struct receiver *receiver = receiver_run("ndjson", "200");
	const char *config = text("state-dir = %s\n%s", disk_path("state"),
				  section("capped", receiver, "max-per-hour = 5"));
	const char *cgroup = cgroup_make("row");

	for (int run = 0; run < 2; run++) {
		struct agent *agent = watch_with(config);

		for (int i = 0; i < 8; i++)
			agent_await(agent, "sample", cgroup);
		agent_stop_lossy(agent);
		assert_int_equal(json_array_size(receiver_items(receiver, false)), 5);
		assert_between(highest(events_of(agent, "agent", NULL), "capped_deliveries"), 3,
			       INT64_MAX);
		assert_contains(agent_stderr(agent), "has had its 5 events for this hour");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(every_printed_event_arrives_whatever_happens),
		TEST(a_long_backlog_goes_out_within_each_limit),
		TEST(one_that_hangs_holds_up_nothing),
		TEST(each_format_retries_by_its_own_rules),
		TEST(a_wrong_token_loses_nothing_and_is_named_even_after_an_outage),
		TEST(a_refused_batch_is_counted_and_blocks_nothing),
		TEST(a_batch_that_is_too_large_is_halved),
		TEST(the_hourly_cap_outlasts_a_restart),
	};

	return harness_main(tests);
}
