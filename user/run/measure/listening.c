// SPDX-License-Identifier: Apache-2.0
#include "run/measure/listening.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#define SOCKETS_MAX 1024
#define STATE_LISTEN "0A"

/* Columns of /proc/net/tcp, from 1. */
enum {
	COLUMN_STATE = 4,
	COLUMN_INODE = 10,
};

/* Adds each listening socket as its descriptor's link reads. The kernel lists those first. */
static void list_sockets(pid_t pid, const char *table, struct strlist *links)
{
	CLEANUP(close_file) FILE *file = NULL;
	char line[512];

	snprintf(line, sizeof(line), "/proc/%d/net/%s", pid, table);
	file = fopen(line, "re");
	for (int row = 0; file && row < SOCKETS_MAX && fgets(line, sizeof(line), file); row++) {
		char *rest = NULL;
		char *word = strtok_r(line, " ", &rest);
		char link[64];

		for (int column = 1; word && column < COLUMN_INODE; column++) {
			bool listens = column != COLUMN_STATE || strcmp(word, STATE_LISTEN) == 0;

			word = listens ? strtok_r(NULL, " ", &rest) : NULL;
		}
		if (!word)
			continue;
		snprintf(link, sizeof(link), "socket:[%s]", word);
		strlist_add(links, link);
	}
}

static bool holds_any(pid_t pid, const struct strlist *links)
{
	const struct dirent *entry;
	bool found = false;
	char text[64];
	DIR *fds;

	snprintf(text, sizeof(text), "/proc/%d/fd", pid);
	fds = links->count ? opendir(text) : NULL;
	if (!fds)
		return false;
	while (!found && (entry = readdir(fds))) {
		text[MAX(readlinkat(dirfd(fds), entry->d_name, text, sizeof(text) - 1), 0)] = '\0';
		for (size_t i = 0; i < links->count; i++)
			found |= strcmp(links->items[i], text) == 0;
	}
	closedir(fds);
	return found;
}

bool process_tree_listens(const struct process_tree *tree)
{
	const struct relative *relative;
	struct strlist links = {};
	bool found = false;

	list_sockets(getpid(), "tcp", &links);
	list_sockets(getpid(), "tcp6", &links);
	DL_FOREACH(tree->members, relative)
		found = found || holds_any(relative->pid, &links);
	strlist_clear(&links);
	return found;
}
