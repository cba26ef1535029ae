// SPDX-License-Identifier: Apache-2.0
/* The reasons that are ours. Grist's vectors go through `cgtide replay`. */
#include "unit/unit.h"

#include "rules/delta.h"

#define FIRST BIT(REASON_FIRST)
#define HEARTBEAT BIT(REASON_HEARTBEAT)
#define MEMORY BIT(REASON_MEMORY)
#define SPIKE BIT(REASON_SPIKE)
#define NEAR_LIMIT BIT(REASON_NEAR_LIMIT)

static const struct delta_rule defaults = { 0.1, 0.1, 0, 600000000 };

struct step {
	uint64_t working_set;
	uint64_t peak;
	unsigned int reasons;
	uint64_t reported_peak;
};

static void assert_steps(const struct delta_rule *rule, uint64_t limit, const struct step *steps,
			 size_t count)
{
	struct delta_state state = {};

	for (size_t i = 0; i < count; i++) {
		struct sample sample = {};
		struct sample report = {};

		metrics_set(&sample.metrics, METRIC_INTERVAL, 1000000);
		metrics_set(&sample.metrics, METRIC_WORKING_SET, steps[i].working_set);
		if (steps[i].peak)
			metrics_set(&sample.metrics, METRIC_WORKING_SET_PEAK, steps[i].peak);
		if (limit)
			metrics_set(&sample.metrics, METRIC_MEMORY_LIMIT, limit);
		if (delta_apply(rule, &state, &sample, &report) != steps[i].reasons)
			fail_msg("wrong reasons at step %zu", i);
		assert_int_equal(metrics_get(&report.metrics, METRIC_WORKING_SET_PEAK),
				 steps[i].reported_peak);
	}
}

static void a_steady_sawtooth_is_reported_once(void **state)
{
	const struct step steps[] = {
		{ 100, 500, FIRST, 500 },
		{ 100, 110 },
		{ 100, 200, SPIKE, 200 },
		{ 100, 220 },
		{ 100, 180 },
		{ 100, 179, SPIKE, 220 },
		{ 120, 179, MEMORY, 179 },
		{ 120, 179, SPIKE, 179 },
		{ 60, 400, MEMORY | SPIKE, 400 },
		{ 60, 400 },
	};

	assert_steps(&defaults, 0, steps, ARRAY_SIZE(steps));
}

static void growth_and_release_are_no_spike(void **state)
{
	const struct step steps[] = { { 100, 100, FIRST, 100 },
				      { 200, 210, MEMORY, 210 },
				      { 50, 205, MEMORY, 205 } };

	assert_steps(&defaults, 0, steps, ARRAY_SIZE(steps));
}

static void the_heartbeat_forgets_the_spike(void **state)
{
	const struct delta_rule rule = { 0.1, 0.1, 0, 1500000 };
	const struct step steps[] = { { 100, 100, FIRST, 100 },
				      { 100, 200, SPIKE, 200 },
				      { 100, 200 },
				      { 100, 200, HEARTBEAT, 200 },
				      { 100, 200, SPIKE, 200 } };

	assert_steps(&rule, 0, steps, ARRAY_SIZE(steps));
}

static void small_changes_never_count(void **state)
{
	const struct delta_rule rule = { 0.1, 0.1, 50, 600000000 };
	const struct step steps[] = { { 100, 100, FIRST, 100 },
				      { 150, 150 },
				      { 100, 150 },
				      { 100, 151, SPIKE, 151 },
				      { 49, 100, MEMORY, 100 } };

	assert_steps(&rule, 0, steps, ARRAY_SIZE(steps));
}

static void near_limit_is_armed_again_under_80_percent(void **state)
{
	const struct delta_rule quiet = { 0.1, 100, 0, 600000000 };
	const struct step steps[] = {
		{ 950, 0, FIRST }, { 900 }, { 901, 0, NEAR_LIMIT },	   { 990 }, { 800 },
		{ 950 },	   { 799 }, { 700, 901, NEAR_LIMIT, 990 },
	};

	assert_steps(&quiet, 1000, steps, ARRAY_SIZE(steps));
}

static void a_partial_period_divides_by_a_second_and_a_final_one_is_skipped(void **state)
{
	struct sample sample = { .partial = true };
	struct delta_state delta = {};
	struct sample report;

	metrics_set(&sample.metrics, METRIC_INTERVAL, 4000);
	metrics_set(&sample.metrics, METRIC_CPU_DELTA, 8000);
	assert_true(sample_cores(&sample) == 0.008);
	assert_int_equal(sample_millicores(&sample), 8);
	sample.final = true;
	assert_int_equal(delta_apply(&defaults, &delta, &sample, &report), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_steady_sawtooth_is_reported_once),
		TEST(growth_and_release_are_no_spike),
		TEST(the_heartbeat_forgets_the_spike),
		TEST(small_changes_never_count),
		TEST(near_limit_is_armed_again_under_80_percent),
		TEST(a_partial_period_divides_by_a_second_and_a_final_one_is_skipped),
	};

	return unit_main(tests);
}
