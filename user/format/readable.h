/* SPDX-License-Identifier: Apache-2.0 */
/* Events as text for people. No byte of a name reaches a terminal as a control character. */
#pragma once

#include "model/event.h"

/* One line without its end, for the caller to free; NULL without memory. */
char *format_readable_line(const struct cgevent *event);
