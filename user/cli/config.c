// SPDX-License-Identifier: Apache-2.0
#include "cli/config.h"

#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <string.h>

#include "base/lines.h"
#include "base/text.h"

struct reader {
	struct lines lines;
	config_handler *handle;
	void *context;
	struct error *error;
	int result;
	char word[32]; /* how the latest line starts, to quote: the rest could be a secret */
};

/* inih sees only trimmed lines, so it never takes an indented one for a continuation. */
static char *next_line(char *buffer, int size, void *context)
{
	struct reader *reader = context;
	size_t word;
	char *line;
	int result = lines_next(&reader->lines, &line, reader->error);

	if (result > 0 && reader->lines.number > CONFIG_LINES_MAX)
		result = error_set(reader->error, -E2BIG, "the file has more than %d lines",
				   CONFIG_LINES_MAX);
	if (result <= 0) {
		reader->result = result;
		return NULL;
	}
	word = strspn(line, "[abcdefghijklmnopqrstuvwxyz-_");
	if (word >= sizeof(reader->word) || (line[word] && !isblank((unsigned char)line[word])))
		word = 0;
	text_copy(reader->word, word + 1, line);
	text_copy(buffer, size, line);
	return buffer;
}

static bool starts_comment(const char *text)
{
	return *text == '#' || *text == ';';
}

/* Removes quotes, and a comment after a blank. Only quotes keep such a comment sign in a value. */
static char *bare_value(char *value)
{
	char *close = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;

	if (close) {
		const char *rest = close + 1 + strspn(close + 1, " \t");

		if (!*rest || starts_comment(rest)) {
			*close = '\0';
			return value + 1;
		}
	}
	for (char *c = value; *c; c++) {
		if (starts_comment(c) && (c == value || isblank((unsigned char)c[-1]))) {
			*c = '\0';
			break;
		}
	}
	return text_trim(value);
}

static int on_pair(void *context, const char *section, const char *name, const char *text)
{
	struct reader *reader = context;
	char value[CONFIG_LINE_MAX + 1];
	char heading[64];
	char key[64];

	text_copy(heading, sizeof(heading), section);
	text_copy(key, sizeof(key), name);
	text_copy(value, sizeof(value), text);
	for (char *c = key; *c; c++)
		*c = (char)(*c == '_' ? '-' : tolower((unsigned char)*c));
	reader->result = reader->handle(reader->context, text_trim(heading), text_trim(key),
					bare_value(text_trim(value)), reader->error);
	return reader->result == 0;
}

int config_read(const char *path, config_handler *handle, void *context, struct error *error)
{
	struct reader reader = { .handle = handle, .context = context, .error = error };
	int result = lines_open(&reader.lines, path, CONFIG_LINE_MAX, error);

	ini_max_line = CONFIG_LINE_MAX + sizeof("\r\n");
	ini_allow_inline_comments = false;
	ini_stop_on_first_error = true;
	if (!result) {
		if (ini_parse_stream(next_line, &reader, on_pair, &reader) && !reader.result)
			reader.result =
				error_set(error, -EINVAL,
					  "%s%sthe line is neither `name = value` nor a [section]",
					  reader.word, reader.word[0] ? ": " : "");
		result = reader.result;
		if (result)
			error_wrap(error, result, "%s:%lu", path, reader.lines.number);
	}
	lines_close(&reader.lines);
	return result;
}
