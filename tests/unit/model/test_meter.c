// SPDX-License-Identifier: Apache-2.0
#include "unit/unit.h"

#include "model/meter.h"

#define TICK_US 4000

static struct metrics advance(struct cpu_meter *meter, uint64_t time_us, uint64_t usage_us,
			      uint64_t user, uint64_t system)
{
	struct metrics metrics = {};

	cpu_meter_advance(meter,
			  &(struct cpu_reading){ time_us, TICK_US, true, usage_us, user, system },
			  &metrics);
	return metrics;
}

static struct cpu_meter started(void)
{
	struct cpu_meter meter;

	cpu_meter_start(&meter, &(struct cpu_reading){ .lag_us = TICK_US, .known = true });
	return meter;
}

static void late_ticks_never_add_a_core(void **state)
{
	const uint64_t period_us = 53000;

	for (uint64_t threads = 1; threads <= 4; threads++) {
		struct cpu_meter meter = started();
		uint64_t sum_us = 0;

		for (uint64_t now_us = period_us; now_us < 1000 * period_us; now_us += period_us) {
			uint64_t booked_us = now_us / TICK_US * TICK_US * threads;
			struct metrics metrics = advance(&meter, now_us, booked_us, 1, 0);

			assert_in_range(metrics_get(&metrics, METRIC_CPU_DELTA), 0,
					threads * period_us);
			assert_int_equal(metrics_get(&metrics, METRIC_CPU_USAGE), booked_us);
			sum_us += metrics_get(&metrics, METRIC_CPU_DELTA);
			assert_int_equal(sum_us + meter.carry_us, booked_us);
		}
	}
}

static void a_real_excess_is_kept(void **state)
{
	struct cpu_meter meter = started();
	struct metrics metrics = advance(&meter, 100000, 104001, 1, 0);

	assert_int_equal(metrics_get(&metrics, METRIC_CPU_DELTA), 104001);
	metrics = advance(&meter, 200000, 104001 + 3000, 1, 0);
	assert_int_equal(metrics_get(&metrics, METRIC_CPU_DELTA), 3000);
}

static void nothing_falls(void **state)
{
	struct cpu_meter meter = started();
	struct metrics metrics = advance(&meter, 1000, 100, 3, 1);

	assert_int_equal(metrics_get(&metrics, METRIC_CPU_SYSTEM), 25);
	metrics = advance(&meter, 2000, 110, 3, 9);
	assert_int_equal(metrics_get(&metrics, METRIC_CPU_USER), 75);
	assert_int_equal(metrics_get(&metrics, METRIC_CPU_SYSTEM), 35);
	metrics = advance(&meter, 2000, 90, 100, 9);
	assert_int_equal(metrics_get(&metrics, METRIC_INTERVAL), 1);
	assert_int_equal(metrics_get(&metrics, METRIC_CPU_USAGE), 110);
	assert_int_equal(metrics_get(&metrics, METRIC_CPU_SYSTEM), 35);
	assert_int_equal(metrics_get(&metrics, METRIC_CPU_DELTA), 0);
}

static void a_counter_that_appears_gives_no_lump(void **state)
{
	struct cpu_meter meter;
	struct metrics metrics;

	cpu_meter_start(&meter, &(struct cpu_reading){});
	metrics = advance(&meter, 1000, 5000000, 1, 0);
	assert_false(metrics_has(&metrics, METRIC_CPU_DELTA));
	metrics = advance(&meter, 2000, 5000400, 1, 0);
	assert_int_equal(metrics_get(&metrics, METRIC_CPU_DELTA), 400);
}

int main(void)
{
	const struct CMUnitTest tests[] = { TEST(late_ticks_never_add_a_core),
					    TEST(a_real_excess_is_kept), TEST(nothing_falls),
					    TEST(a_counter_that_appears_gives_no_lump) };

	return unit_main(tests);
}
