// SPDX-License-Identifier: Apache-2.0
#include "unit/unit.h"

#include "base/clock.h"

static void times_are_read_with_any_offset(void **state)
{
	const char *const same[] = { "2026-03-01T00:30:05.25Z", "2026-03-01t00:30:05.250000999z",
				     "2026-03-01 02:00:05.25+01:30",
				     "2026-02-28T19:30:05.25-0500" };
	int64_t us;

	for (size_t i = 0; i < ARRAY_SIZE(same); i++) {
		assert_int_equal(clock_parse(same[i], &us), 0);
		assert_string_equal(clock_format(us).text, "2026-03-01T00:30:05.250000Z");
	}
}

static void what_is_no_moment_is_refused(void **state)
{
	const char *const bad[] = { "",
				    "2026-03-01",
				    "2026-03-01T00:30:05",
				    "2026-02-30T00:00:00Z",
				    "2026-03-01T00:30:05.Z",
				    "2026-03-01T25:00:00Z",
				    "1969-12-31T23:59:59Z",
				    "2026-03-01T00:30:05Zx",
				    "01/03/2026 00:30" };
	int64_t us;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_not_equal(clock_parse(bad[i], &us), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = { TEST(times_are_read_with_any_offset),
					    TEST(what_is_no_moment_is_refused) };

	return unit_main(tests);
}
