// SPDX-License-Identifier: Apache-2.0
#include "model/window.h"

#include "base/util.h"

static uint64_t step_at(uint64_t width_us, uint64_t now_us)
{
	return now_us / howmany(width_us, WINDOW_STEPS) + 1;
}

static void raise_step(struct window *window, uint64_t number, uint64_t value)
{
	size_t index = number % ARRAY_SIZE(window->steps);

	if (number < window->steps[index].number)
		return;
	if (number == window->steps[index].number)
		value = MAX(value, window->steps[index].value);
	window->steps[index].number = number;
	window->steps[index].value = value;
}

void window_add(struct window *window, uint64_t width_us, uint64_t now_us, uint64_t value)
{
	raise_step(window, step_at(width_us, now_us), value);
}

void window_merge(struct window *window, const struct window *other)
{
	for (size_t i = 0; i < ARRAY_SIZE(other->steps); i++)
		raise_step(window, other->steps[i].number, other->steps[i].value);
}

bool window_max(const struct window *window, uint64_t width_us, uint64_t now_us, uint64_t *value)
{
	uint64_t number = step_at(width_us, now_us);
	bool found = false;

	*value = 0;
	for (size_t i = 0; i < ARRAY_SIZE(window->steps); i++) {
		if (!window->steps[i].number || window->steps[i].number + WINDOW_STEPS < number)
			continue;
		*value = MAX(*value, window->steps[i].value);
		found = true;
	}
	return found;
}
