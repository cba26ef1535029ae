// SPDX-License-Identifier: Apache-2.0
#include "model/meter.h"

void cpu_meter_start(struct cpu_meter *meter, const struct cpu_reading *baseline)
{
	*meter = (struct cpu_meter){ .last = *baseline };
	meter->last.user = 0;
	meter->last.system = 0;
}

/* Scales the sampled split to the exact usage, without letting either part fall. */
static void split(struct cpu_reading *next, const struct cpu_reading *last)
{
	double whole = (double)next->user + (double)next->system;
	uint64_t system = 0;

	if (whole > 0)
		system = (uint64_t)((double)next->usage_us * ((double)next->system / whole));
	next->system = MIN(MAX(system, last->system), next->usage_us - last->user);
	next->user = next->usage_us - next->system;
}

/*
 * Time that the previous reading was too early to see lands in this period, so one busy thread can
 * read 1.004 cores and reach bucket 2. Returns the excess over N cores that N lags can explain.
 */
static uint64_t excess_us(uint64_t delta_us, uint64_t interval_us, uint64_t lag_us)
{
	uint64_t cores = delta_us / interval_us;
	uint64_t excess = delta_us % interval_us;

	return excess <= cores * lag_us ? excess : 0;
}

void cpu_meter_advance(struct cpu_meter *meter, const struct cpu_reading *reading,
		       struct metrics *metrics)
{
	struct cpu_reading *last = &meter->last;
	uint64_t interval_us = MAX(subtract_or_zero(reading->time_us, last->time_us), 1);
	struct cpu_reading next = *reading;
	uint64_t delta_us;

	metrics_set(metrics, METRIC_INTERVAL, interval_us);
	if (!reading->known) {
		last->time_us = reading->time_us;
		last->known = false;
		return;
	}

	next.usage_us = MAX(next.usage_us, last->usage_us);
	split(&next, last);
	metrics_set(metrics, METRIC_CPU_USAGE, next.usage_us);
	metrics_set(metrics, METRIC_CPU_USER, next.user);
	metrics_set(metrics, METRIC_CPU_SYSTEM, next.system);

	if (last->known) {
		delta_us = next.usage_us - last->usage_us + meter->carry_us;
		meter->carry_us = excess_us(delta_us, interval_us, last->lag_us);
		metrics_set(metrics, METRIC_CPU_DELTA, delta_us - meter->carry_us);
		/* What is carried stems from the earlier reading, so its lag still applies. */
		if (meter->carry_us)
			next.lag_us = MAX(next.lag_us, last->lag_us);
	}
	*last = next;
}
