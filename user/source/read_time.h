/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The moment that a reading of CPU time belongs to. If the agent is preempted or throttled between
 * the counter and the clock, the time in between lands in the next period, as cores that were never
 * used. So a reading that was held up is taken again.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct read_time {
	uint64_t time_us; /* these two are as in struct cpu_reading */
	uint64_t lag_us;
	int tries;
};

/* Just before the counter is read. */
struct read_time read_time_begin(void);

/* Just after. True if it is to be read again. */
bool read_time_retry(struct read_time *read_time);

/* The most that a reading lags, unless every try was held up. No period should be shorter. */
uint64_t read_time_lag_max_us(void);
