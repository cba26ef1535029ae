// SPDX-License-Identifier: Apache-2.0
#include "format/text_table.h"

#include <stdarg.h>
#include <string.h>

#include "base/text.h"

void text_table_add(struct text_table *table, const char *format, ...)
{
	char printable[1024];
	char text[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments); /* NOLINT(*-valist.Uninitialized) */
	va_end(arguments);
	strlist_add(&table->cells, text_printable(printable, sizeof(printable), text));
}

static size_t count_columns(const struct text_table *table)
{
	size_t count = 1;

	while (count < TEXT_TABLE_COLUMNS_MAX && table->headings[count])
		count++;
	return count;
}

static bool is_right(const struct text_table *table, size_t column)
{
	return *table->headings[column] == '>';
}

/* The headings are the first row. */
static const char *cell_at(const struct text_table *table, size_t columns, size_t index)
{
	return index < columns ? table->headings[index] + is_right(table, index) :
				 table->cells.items[index - columns];
}

static int count_characters(const char *text)
{
	int count = 0;

	for (; *text; text++)
		count += (*text & 0xc0) != 0x80;
	return count;
}

void text_table_print_text(struct text_table *table, FILE *out)
{
	size_t columns = count_columns(table);
	size_t count = table->cells.count ? columns + table->cells.count : 0;
	int widths[TEXT_TABLE_COLUMNS_MAX] = {};
	int owed = 0;

	for (size_t i = 0; i < count; i++)
		widths[i % columns] =
			MAX(widths[i % columns], count_characters(cell_at(table, columns, i)));
	for (size_t i = 0; i < count; i++) {
		const char *cell = cell_at(table, columns, i);
		int padding = widths[i % columns] - count_characters(cell);
		bool right = is_right(table, i % columns);

		owed += right ? padding : 0;
		if (*cell) {
			fprintf(out, "%*s%s", owed, "", cell);
			owed = 0;
		}
		owed += 2 + (right ? 0 : padding);
		if (i % columns == columns - 1) {
			fputc('\n', out);
			owed = 0;
		}
	}
	strlist_clear(&table->cells);
}

void markdown_print(FILE *out, const char *text)
{
	for (const char *c = text; *c; c++) {
		/* Between two letters, an underscore is no emphasis. */
		bool is_inner = *c == '_' && c > text && c[-1] >= 'a' && c[1] >= 'a';

		if (strchr("\\`*_[]<>|~&#@!$:", *c) && !is_inner)
			fputc('\\', out);
		fputc(*c, out);
	}
}

void text_table_print_markdown(struct text_table *table, FILE *out)
{
	size_t columns = count_columns(table);
	size_t count = table->cells.count ? columns + table->cells.count : 0;

	for (size_t i = 0; i < count; i++) {
		fputs("| ", out);
		markdown_print(out, cell_at(table, columns, i));
		fputs(i % columns == columns - 1 ? " |\n" : " ", out);
		for (size_t column = 0; i == columns - 1 && column < columns; column++)
			fprintf(out, "|---%s%s", is_right(table, column) ? ":" : "",
				column == columns - 1 ? "|\n" : "");
	}
	strlist_clear(&table->cells);
}
