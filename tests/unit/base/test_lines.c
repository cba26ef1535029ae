// SPDX-License-Identifier: Apache-2.0
#include "unit/unit.h"

#include <errno.h>

#include "base/lines.h"

static void assert_next(struct lines *lines, unsigned long number, const char *expected)
{
	struct error error;
	char *line = NULL;

	assert_int_equal(lines_next(lines, &line, &error), expected ? 1 : -EBADMSG);
	assert_int_equal(lines->number, number);
	if (expected)
		assert_string_equal(line, expected);
}

static void every_line_end_counts_once(void **state)
{
	const char *path = unit_file("f", "\xef\xbb\xbfone\r\n\r\n two \rthree\n0123456789ab\n"
					  "\xef\xbb\xbflast");
	struct error error;
	struct lines lines;
	char *line;

	assert_int_equal(lines_open(&lines, path, 10, &error), 0);
	assert_next(&lines, 1, "one");
	assert_next(&lines, 3, "two");
	assert_next(&lines, 4, "three");
	assert_next(&lines, 5, NULL);
	assert_next(&lines, 6, "last");
	assert_int_equal(lines_next(&lines, &line, &error), 0);
	lines_close(&lines);
}

static void a_line_may_be_as_long_as_the_limit_and_no_longer(void **state)
{
	enum {
		LIMIT = 10000
	};
	static char text[2 * LIMIT + 3];
	struct error error;
	struct lines lines;

	memset(text, 'x', sizeof(text) - 1);
	text[LIMIT] = '\n';
	assert_int_equal(lines_open(&lines, unit_file("f", text), LIMIT, &error), 0);
	text[LIMIT] = '\0';
	assert_next(&lines, 1, text);
	assert_next(&lines, 2, NULL);
	lines_close(&lines);
}

static void a_directory_is_an_error(void **state)
{
	struct error error;
	struct lines lines;
	char *line;

	assert_int_equal(lines_open(&lines, unit_path(""), 10, &error), 0);
	assert_int_equal(lines_next(&lines, &line, &error), -EISDIR);
	lines_close(&lines);
}

int main(void)
{
	const struct CMUnitTest tests[] = { TEST(every_line_end_counts_once),
					    TEST(a_line_may_be_as_long_as_the_limit_and_no_longer),
					    TEST(a_directory_is_an_error) };

	return unit_main(tests);
}
