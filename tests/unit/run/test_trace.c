// SPDX-License-Identifier: Apache-2.0
#include "unit/unit.h"

#include "run/deps/trace.h"

static void overlong_and_unfinished_records_are_skipped(void **state)
{
	static char content[3 * TRACE_LINE_MAX];
	const char *fields[TRACE_FIELDS];
	struct trace trace;

	snprintf(content, sizeof(content), "runtime\truby\t1\nagain\t%0*d\nagain\tkept\nagain\tcut",
		 2 * TRACE_LINE_MAX, 0);
	assert_int_equal(trace_open(&trace, unit_file("trace", content)), 0);
	assert_true(trace_next(&trace, fields));
	assert_string_equal(fields[1], "kept");
	assert_false(trace_next(&trace, fields));
	trace_close(&trace);
}

int main(void)
{
	const struct CMUnitTest tests[] = { TEST(overlong_and_unfinished_records_are_skipped) };

	return unit_main(tests);
}
