// SPDX-License-Identifier: Apache-2.0
#include "base/statedir.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/text.h"

/* A process that was killed a moment ago holds its lock until the kernel has cleared it away. */
#define LOCK_TRIES 20
#define LOCK_PAUSE_US 50000

static void make_directories(const char *path)
{
	char parent[PATH_MAX];

	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		text_copy(parent, MIN((size_t)(slash - path) + 1, sizeof(parent)), path);
		mkdir(parent, 0755);
	}
}

static int lock(int fd)
{
	for (int try = 0; try < LOCK_TRIES; try++) {
		if (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
			return 0; /* where flock() is missing, SQLite's own lock has to do */
		usleep(LOCK_PAUSE_US);
	}
	return -EBUSY;
}

int statedir_acquire(struct statedir *directory, const char *path, struct error *error)
{
	CLEANUP(close_fd) int fd = -1;

	if (directory->fd >= 0)
		return 0;
	/* The dot keeps SQLite from reading a relative path as a URI. */
	if (snprintf(directory->database, PATH_MAX, "%s%s/" STATEDIR_DATABASE,
		     path[0] == '/' ? "" : "./", path) >= PATH_MAX)
		return error_set(error, -ENAMETOOLONG, "%s", strerror(ENAMETOOLONG));
	make_directories(path);
	if (mkdir(path, 0700) && errno != EEXIST)
		return error_errno(error, -errno, "cannot make it");
	fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return error_errno(error, -errno, "cannot open it");
	if (lock(fd))
		return error_set(error, -EBUSY,
				 "another cgtide is using %s; give each its own --state-dir", path);
	directory->fd = take_fd(&fd);
	return 0;
}

int statedir_set_aside(const struct statedir *directory, struct error *error)
{
	static const char *const names[][2] = {
		{ STATEDIR_DATABASE, STATEDIR_DATABASE ".corrupt" },
		{ STATEDIR_DATABASE "-wal", STATEDIR_DATABASE ".corrupt-wal" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (renameat(directory->fd, names[i][0], directory->fd, names[i][1]) &&
		    errno != ENOENT)
			return error_errno(error, -errno,
					   "the database is corrupt, and cannot be moved");
	}
	return 0;
}

void statedir_release(struct statedir *directory)
{
	close_fd(&directory->fd);
}
