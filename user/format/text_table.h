/* SPDX-License-Identifier: Apache-2.0 */
/* A table for people: aligned text, or Markdown. Cells may hold any bytes. */
#pragma once

#include "base/strlist.h"
#include "base/util.h"

#define TEXT_TABLE_COLUMNS_MAX 16

struct text_table {
	const char *const *headings; /* up to a NULL; a leading ">" aligns the column right */
	struct strlist cells;	     /* row by row */
};

void text_table_add(struct text_table *table, const char *format, ...) PRINTF_LIKE(2);

/* Each prints nothing for a table without rows, and empties it. */
void text_table_print_text(struct text_table *table, FILE *out);
void text_table_print_markdown(struct text_table *table, FILE *out);

/* Writes @text so that Markdown shows it as it is, and makes no link or mention of it. */
void markdown_print(FILE *out, const char *text);
