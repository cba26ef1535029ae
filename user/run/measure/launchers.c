// SPDX-License-Identifier: Apache-2.0
#include "run/measure/launchers.h"

#include <fcntl.h>
#include <string.h>

#include "base/strlist.h"
#include "base/text.h"

static bool is_among(const char *word, const char *const *globs, size_t count)
{
	return strlist_matches(&(struct strlist){ (char **)globs, count }, word);
}

/* False once the process has let go of its memory, which holds them. */
static bool read_arguments(pid_t pid, char *line, size_t size)
{
	CLEANUP(close_fd) int fd = -1;
	ssize_t length;

	snprintf(line, size, "/proc/%d/cmdline", pid);
	fd = open(line, O_RDONLY | O_CLOEXEC);
	length = fd < 0 ? 0 : read(fd, line, size - 1);
	for (ssize_t i = 0; i < length; i++)
		line[i] = (char)(line[i] ? line[i] : ' ');
	line[MAX(length, 0)] = '\0';
	return length > 0;
}

/* The line is "node /usr/bin/npm start", or just "npm start" once it has set its title. */
static bool is_launcher(char *line)
{
	static const char *const programs[] = { "npm",	     "npm-cli.js", "yarn",
						"yarn*.*js", "pnpm",	   "pnpm.cjs" };
	static const char *const verbs[] = { "start", "run", "run-script", "test", "exec" };
	char *rest;
	char *word = strtok_r(line, " ", &rest);

	if (word && text_after(basename(word), "node"))
		word = strtok_r(NULL, " ", &rest);
	if (word && text_after(basename(word), "npx"))
		return true;
	if (!word || !is_among(basename(word), programs, ARRAY_SIZE(programs)))
		return false;
	do
		word = strtok_r(NULL, " ", &rest);
	while (word && *word == '-');
	return is_among(word, verbs, ARRAY_SIZE(verbs));
}

static uint64_t size_as_launcher(const struct relative *member)
{
	static const char *const names[] = { "node*", "MainThread", "npm*", "yarn*", "pnpm*" };
	char line[1024];

	if (member->stat.ended || !is_among(member->stat.comm, names, ARRAY_SIZE(names)))
		return 0;
	/* Until exec(), a launcher's child has its name, its arguments and its pages. */
	if (member->stat.only_forked)
		return 0;
	/* An exiting process shows no memory in /proc while the kernel is still freeing it. */
	if (!member->now.size || !read_arguments(member->pid, line, sizeof(line)))
		return member->launcher_bytes;
	return is_launcher(line) ? member->now.anon : 0;
}

uint64_t launchers_measure(struct process_tree *tree)
{
	struct relative *member;
	uint64_t bytes = 0;

	DL_FOREACH(tree->members, member) {
		member->launcher_bytes = size_as_launcher(member);
		bytes += member->launcher_bytes;
	}
	return bytes;
}
