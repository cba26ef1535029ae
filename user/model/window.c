// SPDX-License-Identifier: Apache-2.0
#include "model/window.h"

#include "base/util.h"

#define SLOTS (WINDOW_STEPS + 1)

/* The count starts high enough that a window never reaches back before zero. */
static uint64_t step_at(uint64_t width_us, uint64_t now_us)
{
	return now_us / howmany(width_us, WINDOW_STEPS) + SLOTS;
}

static void raise_step(struct window *window, uint64_t number, uint64_t stored)
{
	if (number + WINDOW_STEPS < window->newest)
		return;
	for (uint64_t step = MAX(window->newest + 1, number - WINDOW_STEPS); step <= number; step++)
		window->steps[step % SLOTS] = 0;
	window->newest = MAX(window->newest, number);
	window->steps[number % SLOTS] = MAX(window->steps[number % SLOTS], stored);
}

void window_add(struct window *window, uint64_t width_us, uint64_t now_us, uint64_t value)
{
	uint64_t number = step_at(width_us, now_us);

	/* The clock has been set back. */
	if (number + WINDOW_STEPS < window->newest)
		*window = (struct window){};
	raise_step(window, number, value + 1);
}

void window_merge(struct window *window, const struct window *other)
{
	for (uint64_t age = 0; other->newest && age < SLOTS; age++)
		raise_step(window, other->newest - age,
			   other->steps[(other->newest - age) % SLOTS]);
}

bool window_max(const struct window *window, uint64_t width_us, uint64_t now_us, uint64_t *value)
{
	uint64_t oldest = MAX(step_at(width_us, now_us), window->newest) - WINDOW_STEPS;
	uint64_t stored = 0;

	for (uint64_t step = oldest; step <= window->newest; step++)
		stored = MAX(stored, window->steps[step % SLOTS]);
	*value = subtract_or_zero(stored, 1);
	return stored;
}
