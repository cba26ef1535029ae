// SPDX-License-Identifier: Apache-2.0
#include "source/stamp.h"

#include "base/clock.h"

#define TRIES 3

/* Several times what it takes to add up a full table of rows. */
#define HELD_UP_US (10 * US_PER_MS)

struct stamp stamp_begin(void)
{
	return (struct stamp){ .time_us = clock_monotonic_us() };
}

bool stamp_retry(struct stamp *stamp)
{
	uint64_t taken_us = clock_monotonic_us() - stamp->time_us;

	stamp->time_us += taken_us;
	stamp->lag_us = clock_booking_lag_us() + taken_us;
	return taken_us > HELD_UP_US && ++stamp->tries < TRIES;
}

uint64_t stamp_lag_max_us(void)
{
	return clock_booking_lag_us() + HELD_UP_US;
}
