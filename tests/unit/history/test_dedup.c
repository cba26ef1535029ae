// SPDX-License-Identifier: Apache-2.0
#include "unit/unit.h"

#include "history/dedup.h"

static size_t count_repeats(struct dedup *dedup, const char *prefix, bool numbered)
{
	size_t count = 0;
	char id[32];

	for (uint64_t seq = 1; seq <= 5000; seq++) {
		snprintf(id, sizeof(id), "%s%llu", prefix, (unsigned long long)seq);
		count += dedup_note(dedup, id, prefix, numbered ? seq : 1);
	}
	return count;
}

static void a_log_given_twice_is_known_beyond_the_window(void **state)
{
	struct dedup *dedup = dedup_new(64);

	assert_int_equal(count_repeats(dedup, "a", true), 0);
	assert_int_equal(count_repeats(dedup, "b", true), 0);
	assert_int_equal(count_repeats(dedup, "a", true), 5000);
	dedup_free(dedup);
}

static void numbers_that_are_not_unique_drop_nothing(void **state)
{
	struct dedup *dedup = dedup_new(64);

	assert_int_equal(count_repeats(dedup, "a", false), 0);
	assert_true(dedup_note(dedup, "a5000", NULL, 0));
	assert_false(dedup_note(dedup, NULL, "a", 1));
	dedup_free(dedup);
}

int main(void)
{
	const struct CMUnitTest tests[] = { TEST(a_log_given_twice_is_known_beyond_the_window),
					    TEST(numbers_that_are_not_unique_drop_nothing) };

	return unit_main(tests);
}
