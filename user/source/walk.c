// SPDX-License-Identifier: Apache-2.0
#include "source/walk.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/util.h"

struct walk {
	walk_visitor *visit;
	void *context;
};

static void walk_below(const struct walk *walk, int parent_fd, const char *name, void *token,
		       unsigned int depth)
{
	int fd = openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *directory = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;

	if (!directory) {
		close_fd(&fd);
		return;
	}
	while ((entry = readdir(directory))) {
		struct stat status;
		void *child;

		if (entry->d_type != DT_DIR || strcmp(entry->d_name, ".") == 0 ||
		    strcmp(entry->d_name, "..") == 0 || fstatat(fd, entry->d_name, &status, 0))
			continue;
		child = walk->visit(walk->context, token,
				    &(struct walk_entry){ fd, entry->d_name, status.st_ino });
		/* Most cgroups are leaves, whose link count spares listing their many files. */
		if (child && status.st_nlink != 2 && depth < WALK_DEPTH_MAX)
			walk_below(walk, fd, entry->d_name, child, depth + 1);
	}
	closedir(directory);
}

void walk_cgroups(int dir_fd, walk_visitor *visit, void *context, void *top)
{
	walk_below(&(struct walk){ visit, context }, dir_fd, ".", top, 1);
}
