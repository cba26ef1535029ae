/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The one reader of text that people save: it takes LF, CRLF or CR, byte order marks, blank lines
 * and stray spaces in its stride.
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"

struct lines {
	unsigned long number; /* of the line last returned, from 1 */
	size_t indent;	      /* the spaces that it began with */
	size_t padding;	      /* and ended with */

	FILE *file;
	char *buffer;
	size_t room; /* in @buffer, which grows up to @limit */
	size_t limit;
	bool after_cr;
	bool cut_short; /* the rest of the last line is yet to be skipped */
};

/* Reads @path, or stdin for "-". Lines may be @limit bytes long. */
int lines_open(struct lines *lines, const char *path, size_t limit, struct error *error);

/* The same for a stream, which it takes over. That may be NULL, for lack of memory. */
int lines_adopt(struct lines *lines, FILE *file, size_t limit, struct error *error);

void lines_close(struct lines *lines);

/*
 * Points @line at the next line that is not blank, trimmed and valid until the next call. Returns
 * 1, or 0 at the end, or -EBADMSG for a line that is too long or binary, after which reading may
 * go on. Any other negative errno is final.
 */
int lines_next(struct lines *lines, char **line, struct error *error);
