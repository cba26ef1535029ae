// SPDX-License-Identifier: Apache-2.0
#include "format/page.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/embed.h"
#include "format/json.h"

EMBED_TEXT(page_html, "user/format/page/page.html");
EMBED_TEXT(page_style, "user/format/page/page.css");
EMBED_TEXT(page_common, "user/format/page/common.js");
EMBED_TEXT(page_charts, CHART_JS);

/* Only a "<" could end the element that holds the data. */
static void print_data(FILE *out, const char *json)
{
	for (; *json; json++) {
		if (*json == '<')
			fputs("\\u003c", out);
		else
			fputc(*json, out);
	}
}

/* Prints the template up to its next mark, and moves past that. */
static void print_to_mark(FILE *out, const char **template)
{
	static const char mark[] = "/* filled in */";
	const char *end = strstr(*template, mark);

	fwrite(*template, 1, end - *template, out);
	*template = end + strlen(mark);
}

int page_write(FILE *out, const char *script, const json_t *data)
{
	const char *const parts[] = { page_style, NULL, page_charts, page_common, script };
	const char *template = page_html;
	char *json = format_json_dump(data);

	if (!json)
		return -ENOMEM;
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		print_to_mark(out, &template);
		if (parts[i])
			fputs(parts[i], out);
		else
			print_data(out, json);
	}
	fputs(template, out);
	free(json);
	return 0;
}
