/* SPDX-License-Identifier: Apache-2.0 */
/* The event loop. */
#pragma once

#include <event2/event.h>

/* One whose timers use the precise clock, not the coarse one. NULL without memory. */
struct event_base *loop_new(void);
