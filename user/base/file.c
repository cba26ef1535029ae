// SPDX-License-Identifier: Apache-2.0
#include "base/file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "base/util.h"

int file_reread(int fd, char *buffer, size_t size)
{
	ssize_t length = pread(fd, buffer, size - 1, 0);

	buffer[MAX(length, 0)] = '\0';
	return length < 0 ? -errno : 0;
}

int file_read(int dir_fd, const char *path, char *buffer, size_t size)
{
	CLEANUP(close_fd) int fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC);

	buffer[0] = '\0';
	return fd < 0 ? -errno : file_reread(fd, buffer, size);
}

int file_write(int dir_fd, const char *path, const char *text)
{
	CLEANUP(close_fd) int fd = openat(dir_fd, path, O_WRONLY | O_CLOEXEC);

	return fd < 0 || write(fd, text, strlen(text)) < 0 ? -errno : 0;
}

bool file_number(const char *text, uint64_t *value)
{
	text += strspn(text, " \t");
	if (!isdigit((unsigned char)*text))
		return false;
	*value = strtoull(text, NULL, 10);
	return true;
}

bool file_field(const char *text, const char *key, uint64_t *value)
{
	while (*text) {
		const char *rest = text_after(text, key);

		if (rest && isblank((unsigned char)*rest))
			return file_number(rest, value);
		text = strchrnul(text, '\n');
		text += *text != '\0';
	}
	return false;
}

bool file_list_has(const char *list, uint64_t number)
{
	uint64_t first, last;

	while (file_number(list, &first)) {
		list += strcspn(list, ",-");
		if (*list != '-' || !file_number(list + 1, &last))
			last = first;
		if (number >= first && number <= last)
			return true;
		list += strcspn(list, ",");
		list += *list == ',';
	}
	return false;
}

bool file_is_same(const char *path, const char *other)
{
	struct stat a, b;

	return !stat(path, &a) && !stat(other, &b) && S_ISREG(a.st_mode) && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}
