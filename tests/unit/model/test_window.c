// SPDX-License-Identifier: Apache-2.0
#include "unit/unit.h"

#include "model/window.h"

#define WIDTH_US 1000

static void a_value_stays_for_the_width_at_any_phase(void **state)
{
	for (uint64_t at_us = 0; at_us < 300; at_us++) {
		struct window window = {};
		uint64_t value;

		window_add(&window, WIDTH_US, at_us, 9);
		for (uint64_t now_us = at_us; now_us <= at_us + WIDTH_US; now_us += 50) {
			window_add(&window, WIDTH_US, now_us, 1);
			assert_true(window_max(&window, WIDTH_US, now_us, &value));
			assert_int_equal(value, 9);
		}
		assert_true(window_max(&window, WIDTH_US, at_us + WIDTH_US * 11 / 10, &value));
		assert_int_equal(value, 1);
		assert_false(window_max(&window, WIDTH_US, at_us + 3 * WIDTH_US, &value));
	}
}

static void zero_is_a_value(void **state)
{
	struct window window = {};
	uint64_t value;

	assert_false(window_max(&window, WIDTH_US, 0, &value));
	window_add(&window, WIDTH_US, 0, 0);
	assert_true(window_max(&window, WIDTH_US, 0, &value));
	assert_int_equal(value, 0);
}

static void it_starts_afresh_when_the_clock_is_set_back(void **state)
{
	struct window window = {};
	uint64_t value;

	window_add(&window, WIDTH_US, 9 * WIDTH_US, 9);
	window_add(&window, WIDTH_US, WIDTH_US, 5);
	assert_true(window_max(&window, WIDTH_US, WIDTH_US, &value));
	assert_int_equal(value, 5);
}

/* In either order, and with any gap between their last values. */
static void a_merged_value_keeps_its_age(void **state)
{
	for (uint64_t gap_us = 0; gap_us < 3 * WIDTH_US; gap_us += WIDTH_US / WINDOW_STEPS) {
		for (size_t heir = 0; heir < 2; heir++) {
			struct window windows[2] = {};
			uint64_t value;

			window_add(&windows[0], WIDTH_US, 0, 9);
			window_add(&windows[1], WIDTH_US, gap_us, 1);
			window_merge(&windows[heir], &windows[!heir]);
			assert_true(window_max(&windows[heir], WIDTH_US, gap_us, &value));
			assert_int_equal(value, gap_us <= WIDTH_US ? 9 : 1);
			assert_true(
				window_max(&windows[heir], WIDTH_US, gap_us + WIDTH_US, &value));
			assert_int_equal(value, gap_us ? 1 : 9);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_value_stays_for_the_width_at_any_phase),
		TEST(zero_is_a_value),
		TEST(it_starts_afresh_when_the_clock_is_set_back),
		TEST(a_merged_value_keeps_its_age),
	};

	return unit_main(tests);
}
