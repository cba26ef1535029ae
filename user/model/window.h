/* SPDX-License-Identifier: Apache-2.0 */
/* The highest value of the recent past, in constant space. Reading it changes nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define WINDOW_STEPS 10

/* All zero is empty. */
struct window {
	uint64_t newest; /* the number of the last step of time that has a value */
	/* By the step's number. Each is one more than the value, and zero for none. */
	uint64_t steps[WINDOW_STEPS + 1];
};

/* A value stays for @width_us, and for at most a tenth longer. */
void window_add(struct window *window, uint64_t width_us, uint64_t now_us, uint64_t value);

/* Adds what @other, of the same width, holds. */
void window_merge(struct window *window, const struct window *other);

/* False if nothing is left. */
bool window_max(const struct window *window, uint64_t width_us, uint64_t now_us, uint64_t *value);
