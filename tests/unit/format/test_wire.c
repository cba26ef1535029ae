// SPDX-License-Identifier: Apache-2.0
#include "unit/unit.h"

#include "format/batch.h"

static char *url_for(enum wire wire, const char *url)
{
	static char result[256];
	char *made = wire_url(wire_format_of(wire), url);

	snprintf(result, sizeof(result), "%s", made);
	free(made);
	return result;
}

static void a_url_gets_what_it_lacks(void **state)
{
	assert_string_equal(url_for(WIRE_OTLP, "http://h:4318/"), "http://h:4318/v1/logs");
	assert_string_equal(url_for(WIRE_OTLP, "http://h/otlp/logs"), "http://h/otlp/logs");
	assert_string_equal(url_for(WIRE_NDJSON, "http://h"), "http://h");
	assert_string_equal(url_for(WIRE_MIXPANEL, "https://h?project_id=7#x"),
			    "https://h/import?project_id=7&strict=1");
	assert_string_equal(url_for(WIRE_MIXPANEL, "https://h/import?a=1&strict=0"),
			    "https://h/import?a=1&strict=0");
}

static void backoff_doubles_to_a_minute(void **state)
{
	assert_int_equal(wire_backoff_us(&wire_mixpanel, 1, 0), 3000000);
	assert_int_equal(wire_backoff_us(&wire_mixpanel, 2, 0.5), 7000000);
	assert_int_equal(wire_backoff_us(&wire_mixpanel, 1000, 1), 65000000);
	assert_int_equal(wire_backoff_us(&wire_otlp, 3, 0), 2000000);
	assert_int_equal(wire_backoff_us(&wire_otlp, 3, 1), 3000000);
}

static void grist_rounds_half_up_on_doubles(void **state)
{
	const struct {
		json_int_t cpu_us;
		json_int_t bytes;
		double cores;
		int mib;
	} cases[] = {
		{ 625000, MIB * 3 / 2, 0.13, 2 },
		{ 5025000, MIB * 5 / 2, 1, 3 },
		{ 725000, MIB / 2 - 1, 0.14, 0 },
		{ 500001, 110 * MIB + 1, 0.1, 110 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		json_auto_t *event =
			json_pack("{sisIsI}", "interval_us", 5000000, "cpu_delta_us",
				  cases[i].cpu_us, "memory_working_set_bytes", cases[i].bytes);
		json_auto_t *item =
			wire_grist.item(event, &(struct receiver_config){ .installation_id = "i" });
		const json_t *metadata = json_object_get(item, "metadata");

		assert_true(json_real_value(json_object_get(metadata, "cpuAverage")) ==
			    cases[i].cores);
		assert_int_equal(json_integer_value(json_object_get(metadata, "heapUsedMB")),
				 cases[i].mib);
	}
}

static void an_event_that_fits_no_request_is_passed_over(void **state)
{
	const struct receiver_config receiver = { .wire = WIRE_SEGMENT, .event_prefix = "p" };
	static char event[40000];
	struct batch batch;

	assert_int_equal(batch_start(&batch, &receiver, SIZE_MAX), 0);
	snprintf(event, sizeof(event),
		 "{\"event\":\"usage\",\"id\":\"i\",\"time\":\"t\",\"x\":\"%033000d\"}", 0);
	assert_true(batch_add(&batch, event) && batch_add(&batch, "{damaged"));
	snprintf(event, sizeof(event),
		 "{\"event\":\"usage\",\"id\":\"i\",\"time\":\"t\",\"x\":\"%030000d\"}", 0);
	while (batch_add(&batch, event))
		continue;
	assert_int_equal(batch_finish(&batch), 0);
	assert_int_equal(batch.unfit, 2);
	assert_int_equal(batch.count, 16);
	assert_in_range(batch.length, 480000, 500000);
	batch_release(&batch);
}

int main(void)
{
	const struct CMUnitTest tests[] = { TEST(a_url_gets_what_it_lacks),
					    TEST(backoff_doubles_to_a_minute),
					    TEST(grist_rounds_half_up_on_doubles),
					    TEST(an_event_that_fits_no_request_is_passed_over) };

	return unit_main(tests);
}
