// SPDX-License-Identifier: Apache-2.0
#include "compare/owners.h"

#include <errno.h>
#include <string.h>

#include "base/lines.h"
#include "base/text.h"

#define LINE_MAX_BYTES 4096
#define LINES_MAX 10000
#define SEPARATORS " \t=:,;"
#define UNOWNED "(unowned)"

/* As a spreadsheet may have written it. */
static char *unquote(char *text)
{
	size_t length = strlen(text = text_trim(text));

	if (length < 2 || !strchr("\"'", *text) || text[length - 1] != *text)
		return text;
	text[length - 1] = '\0';
	return text_trim(text + 1);
}

static int read_rule(struct owners *owners, char *line, struct error *error)
{
	char *remark = strstr(line, " #");
	char *team;

	if (remark)
		*remark = '\0';
	team = line + strcspn(line, SEPARATORS);
	if (*team)
		*team++ = '\0';
	team = unquote(team + strspn(team, SEPARATORS));
	if (!*line || !*team)
		return error_set(error, -EBADMSG, "write a package's glob, then its team");
	if (strlist_add(&owners->globs, unquote(line)) || strlist_add(&owners->teams, team))
		return error_no_memory(error);
	return 0;
}

int owners_read(struct owners *owners, const char *path, struct error *error)
{
	struct lines lines;
	int result = lines_open(&lines, path, LINE_MAX_BYTES, error);
	bool opened = !result;
	char *line;

	while (!result && (result = lines_next(&lines, &line, error)) > 0) {
		if (lines.number > LINES_MAX)
			result = error_set(error, -E2BIG, "the file has more than %d lines",
					   LINES_MAX);
		else
			result = *line == '#' ? 0 : read_rule(owners, line, error);
	}
	if (result && opened)
		error_wrap(error, result, "%s: line %lu", path, lines.number);
	lines_close(&lines);
	return result;
}

void owners_release(struct owners *owners)
{
	strlist_clear(&owners->globs);
	strlist_clear(&owners->teams);
}

static const char *team_of(const struct owners *owners, const char *package)
{
	for (size_t i = owners->globs.count; i > 0; i--) {
		if (strlist_matches(&(struct strlist){ &owners->globs.items[i - 1], 1 }, package))
			return owners->teams.items[i - 1];
	}
	return UNOWNED;
}

int owners_add_totals(const struct owners *owners, struct ci_metrics *figures)
{
	size_t count = HASH_COUNT(figures->all);
	const struct figure *figure = figures->all;
	char family[512];

	/* The totals go on the end, past @count. */
	for (; figure && count--; figure = figure->hh.next) {
		if (!figure->name || figure->word)
			continue;
		snprintf(family, sizeof(family), TEAM_PREFIX "%s", figure->family);
		if (!ci_metrics_add_package(figures, family, team_of(owners, figure->name), "",
					    figure->value))
			return -ENOMEM;
	}
	return 0;
}
