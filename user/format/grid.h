/* SPDX-License-Identifier: Apache-2.0 */
/* A table for people: aligned text, or Markdown. Cells may hold any bytes. */
#pragma once

#include "base/strlist.h"
#include "base/util.h"

#define GRID_COLUMNS_MAX 16

struct grid {
	const char *const *headings; /* up to a NULL; a leading ">" aligns the column right */
	struct strlist cells;	     /* row by row */
};

void grid_add(struct grid *grid, const char *format, ...) PRINTF_LIKE(2);

/* Each prints nothing for a grid without rows, and empties it. */
void grid_print_text(struct grid *grid, FILE *out);
void grid_print_markdown(struct grid *grid, FILE *out);

/* Writes @text so that Markdown shows it as it is, and makes no link or mention of it. */
void markdown_print(FILE *out, const char *text);
