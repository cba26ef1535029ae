// SPDX-License-Identifier: Apache-2.0
#include "unit/unit.h"

#include "base/strlist.h"
#include "base/text.h"

#define BAD "\xef\xbf\xbd"

static void invalid_utf8_is_replaced(void **state)
{
	const char *const cases[][2] = {
		{ "a\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80",
		  "a\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80" },
		{ "\xe2\x82", BAD BAD },		 /* cut short, as a task's name can be */
		{ "\xc0\x80", BAD BAD },		 /* overlong */
		{ "\xed\xa0\x80", BAD BAD BAD },	 /* a surrogate */
		{ "\xf4\x90\x80\x80", BAD BAD BAD BAD }, /* past the last code point */
		{ "\x80z\xff", BAD "z" BAD },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *valid = text_to_utf8(cases[i][0]);

		assert_string_equal(valid, cases[i][1]);
		assert_int_equal(text_is_utf8(cases[i][0]), i == 0);
		free(valid);
	}
}

static void control_characters_are_escaped(void **state)
{
	char buffer[64];

	assert_string_equal(text_printable(buffer, sizeof(buffer), "\033[\n\x7f\xc2\x9b\xc3\xa9"),
			    "\\x1b[\\x0a\\x7f\\xc2\\x9b\xc3\xa9");
	assert_string_equal(text_printable(buffer, 8, "ab\001\002"), "ab\\x01");
}

static void trimming(void **state)
{
	char padded[] = " \t\xc2\xa0x y\xc2\xa0 \r";
	char blank[] = "  ";

	assert_string_equal(text_trim(padded), "x y");
	assert_string_equal(text_trim(blank), "");
}

static void globs_cross_slashes_and_keep_backslashes(void **state)
{
	struct strlist globs = {};

	strlist_add(&globs, "/system.slice/*a\\x2db.service");
	strlist_add(&globs, "/odd[1]");
	assert_true(strlist_matches(&globs, "/system.slice/x/a\\x2db.service"));
	assert_true(strlist_matches(&globs, "/odd[1]"));
	assert_false(strlist_matches(&globs, "/system.slice"));
	assert_false(strlist_matches(&globs, NULL));
	strlist_clear(&globs);
}

int main(void)
{
	const struct CMUnitTest tests[] = { TEST(invalid_utf8_is_replaced),
					    TEST(control_characters_are_escaped), TEST(trimming),
					    TEST(globs_cross_slashes_and_keep_backslashes) };

	return unit_main(tests);
}
