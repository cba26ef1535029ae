// SPDX-License-Identifier: Apache-2.0
#include "format/grid.h"

#include <stdarg.h>
#include <string.h>

#include "base/text.h"

void grid_add(struct grid *grid, const char *format, ...)
{
	char printable[1024];
	char text[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments); /* NOLINT(*-valist.Uninitialized) */
	va_end(arguments);
	strlist_add(&grid->cells, text_printable(printable, sizeof(printable), text));
}

static size_t count_columns(const struct grid *grid)
{
	size_t count = 1;

	while (count < GRID_COLUMNS_MAX && grid->headings[count])
		count++;
	return count;
}

static bool is_right(const struct grid *grid, size_t column)
{
	return *grid->headings[column] == '>';
}

/* The headings are the first row. */
static const char *cell_at(const struct grid *grid, size_t columns, size_t index)
{
	return index < columns ? grid->headings[index] + is_right(grid, index) :
				 grid->cells.items[index - columns];
}

static int count_characters(const char *text)
{
	int count = 0;

	for (; *text; text++)
		count += (*text & 0xc0) != 0x80;
	return count;
}

void grid_print_text(struct grid *grid, FILE *out)
{
	size_t columns = count_columns(grid);
	size_t count = grid->cells.count ? columns + grid->cells.count : 0;
	int widths[GRID_COLUMNS_MAX] = {};
	int owed = 0;

	for (size_t i = 0; i < count; i++)
		widths[i % columns] =
			MAX(widths[i % columns], count_characters(cell_at(grid, columns, i)));
	for (size_t i = 0; i < count; i++) {
		const char *cell = cell_at(grid, columns, i);
		int padding = widths[i % columns] - count_characters(cell);
		bool right = is_right(grid, i % columns);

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
	strlist_clear(&grid->cells);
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

void grid_print_markdown(struct grid *grid, FILE *out)
{
	size_t columns = count_columns(grid);
	size_t count = grid->cells.count ? columns + grid->cells.count : 0;

	for (size_t i = 0; i < count; i++) {
		fputs("| ", out);
		markdown_print(out, cell_at(grid, columns, i));
		fputs(i % columns == columns - 1 ? " |\n" : " ", out);
		for (size_t column = 0; i == columns - 1 && column < columns; column++)
			fprintf(out, "|---%s%s", is_right(grid, column) ? ":" : "",
				column == columns - 1 ? "|\n" : "");
	}
	strlist_clear(&grid->cells);
}
