/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Raising the rows' peaks to their present memory. */
#pragma once

#include "rows.h"

/* Returns the parent's slot. */
u32 look_at_row(u32 slot);

/* Each ancestor is read as a whole: its peak is the peak of the sum, not the sum of the peaks. */
static __always_inline int look_upwards(u32 slot)
{
	for (u32 depth = 0; depth <= TIDE_DEPTH_MAX && slot != TIDE_NO_SLOT; depth++)
		slot = look_at_row(slot);
	return 0;
}
