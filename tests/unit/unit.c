// SPDX-License-Identifier: Apache-2.0
#include "unit/unit.h"

#include <ftw.h>
#include <limits.h>
#include <sys/stat.h>

static char directory[64];

const char *unit_path(const char *name)
{
	static char paths[4][PATH_MAX];
	static unsigned int next;
	char *path = paths[next++ % ARRAY_SIZE(paths)];

	if (!directory[0]) {
		snprintf(directory, sizeof(directory), "/tmp/cgtide-unit-XXXXXX");
		assert_non_null(mkdtemp(directory));
	}
	snprintf(path, PATH_MAX, "%s%s%s", directory, *name ? "/" : "", name);
	return path;
}

const char *unit_file(const char *name, const char *content)
{
	char *path = (char *)unit_path(name);
	FILE *file;

	for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
	if (!content) {
		mkdir(path, 0700);
		return path;
	}
	file = fopen(path, "we");
	assert_non_null(file);
	fputs(content, file);
	assert_int_equal(fclose(file), 0);
	return path;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

int unit_teardown(void **state)
{
	int result = directory[0] ? nftw(directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS) : 0;

	directory[0] = '\0';
	return result;
}
