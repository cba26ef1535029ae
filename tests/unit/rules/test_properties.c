// SPDX-License-Identifier: Apache-2.0
/* What must hold of the rules for any samples. The seeds are fixed, and a failure names its own. */
#include "unit/unit.h"

#include <math.h>

#include "model/meter.h"
#include "rules/bucket.h"
#include "rules/delta.h"

#define SEEDS 300
#define STEPS 400

#define assert_holds(property)                                                   \
	do {                                                                     \
		if (!(property))                                                 \
			fail_msg("seed %d, step %d: %s", seed, step, #property); \
	} while (0)

static unsigned short generator[3];

static void sow(int seed)
{
	memcpy(generator, (unsigned short[]){ 0x330e, seed, seed * 7 }, sizeof(generator));
}

static uint64_t below(uint64_t bound)
{
	return (uint64_t)(erand48(generator) * (double)bound);
}

/* Mostly small steps, which a rule must add up, and now and then a leap. */
static uint64_t wander(uint64_t value, uint64_t most)
{
	return below(12) ? value - value / 30 + below(value / 15 + 2) : below(most);
}

static void next_sample(struct sample *sample)
{
	struct metrics *metrics = &sample->metrics;
	uint64_t working_set = wander(metrics_get(metrics, METRIC_WORKING_SET), 1000 * MIB);

	metrics_set(metrics, METRIC_INTERVAL, 4900000 + below(200000));
	metrics_set(metrics, METRIC_CPU_DELTA,
		    wander(metrics_get(metrics, METRIC_CPU_DELTA), 20000000));
	metrics_set(metrics, METRIC_WORKING_SET, working_set);
	metrics_set(metrics, METRIC_WORKING_SET_PEAK,
		    working_set + (below(8) ? 0 : below(500 * MIB)));
}

static struct delta_rule any_rule(void)
{
	return (struct delta_rule){ erand48(generator), erand48(generator) / 2,
				    below(2) * below(64 * MIB), below(600000000) };
}

/* So a reader who has only the last report is never further off than the thresholds. */
static void a_report_comes_just_when_the_last_is_too_far_off(void **state)
{
	for (int seed = 0; seed < SEEDS; seed++) {
		struct sample sample = {}, report = {}, last = {};
		struct delta_state delta = {};
		struct delta_rule rule;
		uint64_t silence_us = 0;

		sow(seed);
		rule = any_rule();
		for (int step = 0; step < STEPS; step++) {
			double told = (double)metrics_get(&last.metrics, METRIC_WORKING_SET);
			unsigned int reasons;
			double off;

			next_sample(&sample);
			silence_us += metrics_get(&sample.metrics, METRIC_INTERVAL);
			off = fabs((double)metrics_get(&sample.metrics, METRIC_WORKING_SET) - told);
			reasons = delta_apply(&rule, &delta, &sample, &report);
			if (!step)
				assert_holds(reasons == BIT(REASON_FIRST));
			else
				assert_holds(
					(reasons & ~BIT(REASON_SPIKE)) ==
					(silence_us > rule.heartbeat_us) * BIT(REASON_HEARTBEAT) +
						(off > fmax(rule.memory_fraction * told,
							    (double)rule.memory_min_bytes)) *
							BIT(REASON_MEMORY) +
						(fabs(sample_cores(&sample) - sample_cores(&last)) >
						 rule.cpu_cores) *
							BIT(REASON_CPU));
			last = reasons ? report : last;
			silence_us = reasons ? 0 : silence_us;
		}
	}
}

static void each_report_has_the_highest_peak_since_the_last(void **state)
{
	for (int seed = 0; seed < SEEDS; seed++) {
		struct sample sample = {}, report;
		struct delta_state delta = {};
		struct delta_rule rule;
		uint64_t highest = 0;

		sow(seed);
		rule = any_rule();
		for (int step = 0; step < STEPS; step++) {
			next_sample(&sample);
			highest = MAX(highest, sample_peak(&sample));
			if (!delta_apply(&rule, &delta, &sample, &report))
				continue;
			assert_holds(sample_peak(&report) == highest);
			highest = 0;
		}
	}
}

static void buckets_only_grow_and_depend_on_the_maximum_alone(void **state)
{
	for (int seed = 0; seed < SEEDS; seed++) {
		uint64_t reached = 0, highest = 0;
		struct buckets buckets = {};
		size_t told = 0;

		sow(seed);
		buckets.count = 1 + below(BUCKETS_MAX);
		for (size_t i = 0; i < buckets.count; i++)
			buckets.size[i] = (i ? buckets.size[i - 1] : 0) + 1 + below(1000);
		for (int step = 0; step < STEPS; step++) {
			uint64_t used = below(1 + step * 100);
			size_t count = bucket_apply(&buckets, &reached, used);

			assert_holds(!count || count > told);
			told = MAX(told, count);
			highest = MAX(highest, used);
			assert_holds(told == bucket_apply(&buckets, &(uint64_t){ 0 }, highest));
		}
	}
}

/* The counter is read up to a tick late, and the split is noise. */
static void busy_threads_never_read_more_than_their_number(void **state)
{
	const uint64_t tick_us = 4000;

	for (int seed = 0; seed < SEEDS; seed++) {
		struct cpu_reading reading = { .lag_us = tick_us, .known = true };
		uint64_t threads = 1 + seed % 8;
		struct metrics last = {};
		struct cpu_meter meter;
		uint64_t sum_us = 0;

		sow(seed);
		cpu_meter_start(&meter, &reading);
		for (int step = 0; step < STEPS; step++) {
			struct metrics now = {};

			reading.time_us += 50000 + below(5000000);
			reading.usage_us = threads * reading.time_us - below(threads * tick_us);
			reading.user = below(1000);
			reading.system = below(1000);
			cpu_meter_advance(&meter, &reading, &now);
			sum_us += now.value[METRIC_CPU_DELTA];
			assert_holds(now.value[METRIC_CPU_DELTA] <=
				     threads * now.value[METRIC_INTERVAL]);
			assert_holds(sum_us + meter.carry_us == reading.usage_us);
			assert_holds(now.value[METRIC_CPU_USER] >= last.value[METRIC_CPU_USER]);
			assert_holds(now.value[METRIC_CPU_SYSTEM] >= last.value[METRIC_CPU_SYSTEM]);
			assert_holds(now.value[METRIC_CPU_USER] + now.value[METRIC_CPU_SYSTEM] ==
				     reading.usage_us);
			last = now;
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_report_comes_just_when_the_last_is_too_far_off),
		TEST(each_report_has_the_highest_peak_since_the_last),
		TEST(buckets_only_grow_and_depend_on_the_maximum_alone),
		TEST(busy_threads_never_read_more_than_their_number),
	};

	return unit_main(tests);
}
