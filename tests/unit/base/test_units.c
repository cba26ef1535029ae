// SPDX-License-Identifier: Apache-2.0
#include "unit/unit.h"

#include "base/units.h"

struct example {
	const char *text;
	uint64_t value;
};

typedef int parser(const char *text, uint64_t *value, struct error *error);

static void assert_parses(parser *parse, const struct example *examples, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct error error;
		uint64_t value = 1;

		if (parse(examples[i].text, &value, &error))
			fail_msg("%s", error.text);
		assert_int_equal(value, examples[i].value);
	}
}

static void assert_refuses(parser *parse, const char *const *texts, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct error error;
		uint64_t value = 77;

		if (!parse(texts[i], &value, &error))
			fail_msg("\"%s\" was accepted", texts[i]);
		assert_contains(error.text, texts[i]);
		assert_int_equal(value, 77);
	}
}

static void sizes(void **state)
{
	const struct example good[] = {
		{ "0", 0 },
		{ "123", 123 },
		{ "123B", 123 },
		{ "512Mi", 512 * MIB },
		{ "64MiB", 64 * MIB },
		{ "64 mib", 64 * MIB },
		{ "1.5Gi", 1536 * MIB },
		{ "2G", 2000000000 },
		{ "2GB", 2000000000 },
		{ "1k", 1000 },
		{ ".5Ki", 512 },
		{ "1Ti", MIB * MIB },
	};
	const char *const bad[] = { "",	    "Mi",    "-1",   "1.5", "512m",   "1g",  "1e3",
				    "0x10", "1,5Gi", "1Gi2", "inf", "9999Pi", "1 2", "." };

	assert_parses(units_parse_size, good, ARRAY_SIZE(good));
	assert_refuses(units_parse_size, bad, ARRAY_SIZE(bad));
}

static void durations(void **state)
{
	const struct example good[] = {
		{ "0", 0 },
		{ "100ms", 100000 },
		{ "5s", 5000000 },
		{ "0.05s", 50000 },
		{ "10m", 600000000 },
		{ "10 min", 600000000 },
		{ "1h30m", 5400000000 },
		{ "1d", 86400000000 },
		{ "7us", 7 },
	};
	const char *const bad[] = {
		"", "5", "s", "-1s", "5sec", "1h30", "5S", "999999999d", "1,5s"
	};

	assert_parses(units_parse_duration, good, ARRAY_SIZE(good));
	assert_refuses(units_parse_duration, bad, ARRAY_SIZE(bad));
}

/* The rules compare strictly, so two spellings must give the very same double. */
static void cores_and_fractions(void **state)
{
	struct error error;
	double value;

	assert_int_equal(units_parse_cores("100m", &value, &error), 0);
	assert_true(value == 0.1);
	assert_int_equal(units_parse_fraction("10%", &value, &error), 0);
	assert_true(value == 0.1);
	assert_int_not_equal(units_parse_cores("10%", &value, &error), 0);
	assert_int_not_equal(units_parse_fraction("100m", &value, &error), 0);
}

static void formatting(void **state)
{
	assert_string_equal(units_size(1023).text, "1023B");
	assert_string_equal(units_size(MIB - 1).text, "1.0MiB");
	assert_string_equal(units_size(UINT64_MAX).text, "16.0EiB");
	assert_string_equal(units_duration(999).text, "999us");
	assert_string_equal(units_duration(1500).text, "1.5ms");
	assert_string_equal(units_duration(61000000).text, "1m01s");
	assert_string_equal(units_duration(5400000000).text, "1h30m");
}

int main(void)
{
	const struct CMUnitTest tests[] = { TEST(sizes), TEST(durations), TEST(cores_and_fractions),
					    TEST(formatting) };

	return unit_main(tests);
}
