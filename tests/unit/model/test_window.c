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

int main(void)
{
	const struct CMUnitTest tests[] = { TEST(a_value_stays_for_the_width_at_any_phase) };

	return unit_main(tests);
}
