// SPDX-License-Identifier: Apache-2.0
#include "base/lines.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"

/* A log that was truncated under its writer starts with as many NULs as it had bytes. */
#define SKIP_MAX_BYTES BIT(30)
#define BLANK_LINES_MAX 1000000
#define FIRST_ROOM_BYTES ((size_t)4096)

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

int lines_adopt(struct lines *lines, FILE *file, size_t limit, struct error *error)
{
	size_t room = MIN(limit, FIRST_ROOM_BYTES);

	*lines = (struct lines){
		.file = file, .buffer = malloc(room + 1), .room = room, .limit = limit
	};
	return lines->file && lines->buffer ? 0 : error_no_memory(error);
}

int lines_open(struct lines *lines, const char *path, size_t limit, struct error *error)
{
	FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");

	*lines = (struct lines){};
	if (!file)
		return error_errno(error, -errno, "cannot open %s", path);
	return lines_adopt(lines, file, limit, error);
}

void lines_close(struct lines *lines)
{
	if (lines->file && lines->file != stdin)
		fclose(lines->file);
	free(lines->buffer);
	*lines = (struct lines){};
}

/* Without the memory for it, a line counts as too long. */
static void make_room(struct lines *lines)
{
	size_t room = MIN(2 * lines->room, lines->limit);
	char *buffer = realloc(lines->buffer, room + 1);

	if (buffer) {
		lines->buffer = buffer;
		lines->room = room;
	} else {
		lines->limit = lines->room;
	}
}

/*
 * Reads up to a line's end, keeping what fits, but gives up past @most bytes. False at the end of
 * the file.
 */
static bool read_line(struct lines *lines, size_t most, size_t *length)
{
	int c = getc_unlocked(lines->file);

	if (lines->after_cr && c == '\n')
		c = getc_unlocked(lines->file);
	lines->cut_short = false;
	if (c == EOF)
		return false;
	for (*length = 0; c != EOF && c != '\n' && c != '\r'; c = getc_unlocked(lines->file)) {
		if (*length == lines->room && lines->room < lines->limit)
			make_room(lines);
		if (*length < lines->room)
			lines->buffer[*length] = (char)c;
		if (++*length > most)
			break;
	}
	lines->buffer[MIN(*length, lines->room)] = '\0';
	lines->cut_short = *length > most;
	lines->after_cr = c == '\r';
	return true;
}

int lines_next(struct lines *lines, char **line, struct error *error)
{
	size_t length;

	if (lines->cut_short && read_line(lines, SKIP_MAX_BYTES, &length) && lines->cut_short)
		return error_set(error, -EFBIG, "no line break in %s; this is not text",
				 units_size(SKIP_MAX_BYTES).text);
	for (int blank = 0; read_line(lines, lines->limit, &length); blank++) {
		char *text = lines->buffer;

		if (blank > BLANK_LINES_MAX)
			return error_set(error, -EFBIG, "over %d blank lines in a row",
					 BLANK_LINES_MAX);
		lines->number++;
		if (length > lines->limit)
			return error_set(error, -EBADMSG, "the line is longer than %zu bytes",
					 lines->limit);
		if (strlen(text) != length)
			return error_set(error, -EBADMSG,
					 "the line holds a NUL byte, so it is not UTF-8 text");
		/* Joining files leaves marks on later lines too. */
		while (text_after(text, BYTE_ORDER_MARK))
			text += strlen(BYTE_ORDER_MARK);
		lines->indent = strspn(text, " ");
		for (lines->padding = 0;
		     lines->padding < length && lines->buffer[length - lines->padding - 1] == ' ';)
			lines->padding++;
		*line = text_trim(text);
		if (**line)
			return 1;
	}
	return ferror(lines->file) ? error_errno(error, -errno, "cannot read") : 0;
}
