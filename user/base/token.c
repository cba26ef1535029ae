// SPDX-License-Identifier: Apache-2.0
#include "base/token.h"

#include <errno.h>

#include "base/lines.h"
#include "base/text.h"

static int parse(struct lines *lines, char token[TOKEN_MAX + 1], struct error *error)
{
	char *line = NULL;
	int result = lines_next(lines, &line, error);

	if (result <= 0)
		return result ? result : error_set(error, -EINVAL, "it is empty");
	for (const char *c = line; *c; c++) {
		if ((unsigned char)*c < ' ')
			return error_set(error, -EINVAL, "it holds a control character");
	}
	text_copy(token, TOKEN_MAX + 1, line);
	return lines_next(lines, &line, error) ? error_set(error, -EINVAL, "it has a second line") :
						 0;
}

int token_read(const char *path, char token[TOKEN_MAX + 1], struct error *error)
{
	char fresh[TOKEN_MAX + 1];
	struct lines lines;
	int result = lines_open(&lines, path, TOKEN_MAX, error);

	/* Someone may have given the secret itself in place of the path. */
	if (result)
		error_errno(error, result, "cannot open it");
	else
		result = parse(&lines, fresh, error);
	lines_close(&lines);
	if (result)
		return error_wrap(error, result, "the token file");
	text_copy(token, TOKEN_MAX + 1, fresh);
	return 0;
}
