/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A sink that gives recorded events lasting rows, as live ones have: one for each thing that was
 * measured, from its first event until it departs.
 */
#pragma once

#include "base/intern.h"
#include "model/event.h"

#define RECORDED_ROWS_MAX 1000000

struct row_table {
	struct sink sink; /* fails with -E2BIG past that many rows */
	struct sink *next;
	/*
	 * Then a final sample ends its row, as a log may have no exits, and samples have parents.
	 */
	bool for_rules;
	struct recorded_row *by_key;
	struct recorded_row *by_place;
	struct recorded_row *ended;
	struct interned origins; /* every event reads its node, so one copy stays in the cache */
};

/*
 * A kill or a process's exit in a cgroup that was not measured keeps the row that it came with,
 * which is not reported. For these two, @next finds the reported rows above by their parents.
 */
void row_table_init(struct row_table *table, struct sink *next);

/* Call when the rows that the events came with are freed: until then, those refer to its own. */
void row_table_sweep(struct sink *sink);

/* Has every row depart. */
void row_table_release(struct row_table *table);
