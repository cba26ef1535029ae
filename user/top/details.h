/* SPDX-License-Identifier: Apache-2.0 */
/* The pages of text that `top` shows in place of its list. */
#pragma once

#include "top/live.h"

/* Adds the lines about one row. @live is NULL for a log. */
void details_of_entry(struct strlist *lines, struct entry *entry, int64_t now_us,
		      struct live *live);

void details_of_keys(struct strlist *lines, bool for_log);
