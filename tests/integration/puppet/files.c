// SPDX-License-Identifier: Apache-2.0
/* The workload's commands on files. */
#include "workload.h"

#include <sys/stat.h>

static void write_file(long bytes, const char *path)
{
	static char block[64 * 1024];
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	check(fd >= 0, path);
	for (long left = bytes; left > 0; left -= sizeof(block))
		check(write(fd, block, sizeof(block)) == sizeof(block), path);
	close(fd);
}

/* "write MIB PATH" */
static void do_write(long mib, const char *path)
{
	write_file(mib * MIB, path);
}

/* "log KIB PATH" */
static void do_log(long kib, const char *path)
{
	write_file(kib * 1024, path);
}

static void do_read(long number, const char *path)
{
	static char block[64 * 1024];
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	check(fd >= 0, path);
	while (read(fd, block, sizeof(block)) > 0)
		continue;
	close(fd);
}

/* "sync 1 PATH" also drops the file from the cache. */
static void do_sync(long evict, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	check(fd >= 0 && !fdatasync(fd), path);
	if (evict)
		posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	close(fd);
}

static void do_unlink(long number, const char *path)
{
	check(!unlink(path), path);
}

/* "dentries COUNT PATH" makes a directory, and leaves slab for that many names that it lacks. */
static void do_dentries(long count, const char *path)
{
	char name[NAME_MAX];
	int fd;

	check(!mkdir(path, 0700), path);
	fd = open(path, O_PATH | O_CLOEXEC);
	while (count--) {
		snprintf(name, sizeof(name), "%0240ld", count);
		check(faccessat(fd, name, F_OK, 0), name);
	}
	close(fd);
}

/* "copy FROM TO", for a small file. */
static void do_copy(long number, const char *paths)
{
	char from[PATH_MAX], to[PATH_MAX], content[256];
	ssize_t length;
	int fd;

	check(sscanf(paths, "%4095s %4095s", from, to) == 2, paths);
	fd = open(from, O_RDONLY | O_CLOEXEC);
	length = read(fd, content, sizeof(content));
	close(fd);
	fd = open(to, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	check(length > 0 && write(fd, content, length) == length, paths);
	close(fd);
}

static void do_rmdir(long number, const char *path)
{
	check(!rmdir(path), path);
}

const struct command file_commands[] = {
	{ "write", do_write }, { "log", do_log },	{ "read", do_read },
	{ "sync", do_sync },   { "unlink", do_unlink }, { "dentries", do_dentries },
	{ "rmdir", do_rmdir }, { "copy", do_copy },	{},
};
