// SPDX-License-Identifier: Apache-2.0
#include "unit/unit.h"

#include "source/repeats.h"

static size_t count_repeats(struct repeats *repeats, const char *prefix, bool numbered)
{
	size_t count = 0;
	char id[32];

	for (uint64_t seq = 1; seq <= 5000; seq++) {
		snprintf(id, sizeof(id), "%s%llu", prefix, (unsigned long long)seq);
		count += repeats_note(repeats, id, prefix, numbered ? seq : 1);
	}
	return count;
}

static void a_log_given_twice_is_known_beyond_the_window(void **state)
{
	struct repeats *repeats = repeats_new(64);

	assert_int_equal(count_repeats(repeats, "a", true), 0);
	assert_int_equal(count_repeats(repeats, "b", true), 0);
	assert_int_equal(count_repeats(repeats, "a", true), 5000);
	repeats_free(repeats);
}

static void numbers_that_are_not_unique_drop_nothing(void **state)
{
	struct repeats *repeats = repeats_new(64);

	assert_int_equal(count_repeats(repeats, "a", false), 0);
	assert_true(repeats_note(repeats, "a5000", NULL, 0));
	assert_false(repeats_note(repeats, NULL, "a", 1));
	repeats_free(repeats);
}

int main(void)
{
	const struct CMUnitTest tests[] = { TEST(a_log_given_twice_is_known_beyond_the_window),
					    TEST(numbers_that_are_not_unique_drop_nothing) };

	return unit_main(tests);
}
