// SPDX-License-Identifier: Apache-2.0
#include "unit/unit.h"

#include "base/file.h"

static void lists_have_numbers_and_ranges(void **state)
{
	for (unsigned int number = 0; number < 200; number++)
		assert_int_equal(file_list_has("1,4-6,10,96-191\n", number),
				 number == 1 || (number >= 4 && number <= 6) || number == 10 ||
					 (number >= 96 && number <= 191));
}

static void empty_lists_have_nothing(void **state)
{
	assert_false(file_list_has("", 0));
	assert_false(file_list_has("\n", 0));
	assert_false(file_list_has("      (null)\n", 0));
}

int main(void)
{
	const struct CMUnitTest tests[] = { TEST(lists_have_numbers_and_ranges),
					    TEST(empty_lists_have_nothing) };

	return unit_main(tests);
}
