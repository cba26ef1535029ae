// SPDX-License-Identifier: Apache-2.0
#include "source/read_time.h"

#include "base/clock.h"

#define TRIES 3

/* Several times what it takes to add up a full table of rows. */
#define HELD_UP_US (10 * US_PER_MS)

struct read_time read_time_begin(void)
{
	return (struct read_time){ .time_us = clock_monotonic_us() };
}

bool read_time_retry(struct read_time *read_time)
{
	uint64_t taken_us = clock_monotonic_us() - read_time->time_us;

	read_time->time_us += taken_us;
	read_time->lag_us = clock_booking_lag_us() + taken_us;
	return taken_us > HELD_UP_US && ++read_time->tries < TRIES;
}

uint64_t read_time_lag_max_us(void)
{
	return clock_booking_lag_us() + HELD_UP_US;
}
