// SPDX-License-Identifier: Apache-2.0
#include "base/strlist.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

int strlist_add(struct strlist *list, const char *item)
{
	char **items = reallocarray(list->items, list->count + 1, sizeof(*items));

	if (!items)
		return -ENOMEM;
	list->items = items;
	items[list->count] = strdup(item);
	if (!items[list->count])
		return -ENOMEM;
	list->count++;
	return 0;
}

void strlist_clear(struct strlist *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->items[i]);
	free(list->items);
	*list = (struct strlist){};
}

bool strlist_matches(const struct strlist *globs, const char *text)
{
	for (size_t i = 0; text && i < globs->count; i++) {
		/* systemd's names hold backslashes, and people paste those as they are. */
		if (strcmp(globs->items[i], text) == 0 ||
		    fnmatch(globs->items[i], text, FNM_NOESCAPE) == 0)
			return true;
	}
	return false;
}
