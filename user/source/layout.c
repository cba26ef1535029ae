// SPDX-License-Identifier: Apache-2.0
#include "source/layout.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"

struct mount {
	char *top;
	char *path;
	char *type;
	char *options;
};

/* mountinfo writes a space as \040. */
static char *unescape(char *text)
{
	char *out = text;

	for (const char *in = text; *in; in++) {
		if (*in == '\\' && strspn(in + 1, "01234567") >= 3) {
			*out++ = (char)((in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0'));
			in += 3;
		} else {
			*out++ = *in;
		}
	}
	*out = '\0';
	return text;
}

/* "ID PARENT DEVICE TOP PATH FLAGS [TAG...] - TYPE SOURCE OPTIONS" */
static bool parse_mount(char *line, struct mount *mount)
{
	char *tail = strstr(line, " - ");

	if (!tail)
		return false;
	*tail = '\0';
	tail += strlen(" - ");
	for (int i = 0; i < 3; i++)
		strsep(&line, " ");
	mount->top = strsep(&line, " ");
	mount->path = strsep(&line, " ");
	mount->type = strsep(&tail, " ");
	strsep(&tail, " ");
	mount->options = strsep(&tail, " \n");
	if (!mount->path || !mount->options)
		return false;
	unescape(mount->top);
	unescape(mount->path);
	return true;
}

static bool has_option(const char *options, const char *name)
{
	while (*options) {
		const char *rest = text_after(options, name);

		if (rest && (!*rest || *rest == ','))
			return true;
		options = strchrnul(options, ',');
		options += *options != '\0';
	}
	return false;
}

/* What follows @directory in @path, without a leading slash, or NULL if @path is not within it. */
static const char *path_within(const char *path, const char *directory)
{
	const char *rest = text_after(path, strcmp(directory, "/") == 0 ? "" : directory);

	if (!rest || (*rest && *rest != '/'))
		return NULL;
	return rest + (*rest == '/');
}

/* v1 beats v2. Then the outer mount wins, as inner ones show parts of it; then the later one. */
static int offer(struct hierarchy *hierarchy, const struct mount *mount, bool v1)
{
	if (hierarchy->path && hierarchy->v1 == v1 && strlen(mount->path) > strlen(hierarchy->path))
		return 0;
	if (hierarchy->v1 && !v1)
		return 0;
	hierarchy->v1 = v1;
	/* A cgroup namespace shows what is above its own root as "/..", with no names. */
	hierarchy->above_namespace = text_after(mount->top, "/..");
	if (text_replace(&hierarchy->top, hierarchy->above_namespace ? "/" : mount->top))
		return -ENOMEM;
	return text_replace(&hierarchy->path, mount->path);
}

static int offer_to_all(struct cgroup_layout *layout, const struct mount *mount)
{
	const struct {
		struct hierarchy *hierarchy;
		const char *controller;
	} roles[] = {
		{ &layout->rows, "memory" },	 { &layout->cpu, "cpu" },
		{ &layout->cpuacct, "cpuacct" }, { &layout->hugetlb, "hugetlb" },
		{ &layout->unified, NULL },
	};
	bool v1 = strcmp(mount->type, "cgroup") == 0;

	if (!v1 && strcmp(mount->type, "cgroup2") != 0)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(roles); i++) {
		if (v1 && !(roles[i].controller && has_option(mount->options, roles[i].controller)))
			continue;
		if (offer(roles[i].hierarchy, mount, v1))
			return -ENOMEM;
	}
	return 0;
}

static int find_mounts(struct cgroup_layout *layout, const char *mountinfo, const char *directory,
		       struct error *error)
{
	CLEANUP(close_file) FILE *file = fopen(mountinfo, "re");
	struct mount mount;
	char *line = NULL;
	size_t size = 0;
	int result = 0;

	if (!file)
		return error_errno(error, -errno, "cannot read %s", mountinfo);
	while (!result && getline(&line, &size, file) > 0) {
		if (parse_mount(line, &mount) && path_within(mount.path, directory))
			result = offer_to_all(layout, &mount);
	}
	free(line);
	return result ? error_no_memory(error) : 0;
}

static void open_mount(struct hierarchy *hierarchy)
{
	if (hierarchy->path)
		hierarchy->fd = open(hierarchy->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

int layout_open(struct cgroup_layout *layout, const char *mountinfo, const char *directory,
		struct error *error)
{
	struct hierarchy *rows = &layout->rows;
	char real[PATH_MAX];
	int result;

	*layout = (struct cgroup_layout){
		.rows.fd = -1, .cpu.fd = -1, .cpuacct.fd = -1, .unified.fd = -1, .hugetlb.fd = -1
	};
	if (!realpath(directory, real))
		return error_errno(error, -errno, "cannot find cgroups in %s", directory);
	result = find_mounts(layout, mountinfo, real, error);
	if (result)
		return result;
	if (!rows->path)
		return error_set(error, -ENOENT,
				 "neither cgroup v2 nor v1's memory controller is mounted in %s; "
				 "mount the host's cgroups there, or say where with --cgroup-root",
				 directory);
	open_mount(rows);
	if (rows->fd < 0)
		return error_errno(error, -errno, "cannot open %s", rows->path);
	open_mount(&layout->cpu);
	open_mount(&layout->cpuacct);
	open_mount(&layout->unified);
	open_mount(&layout->hugetlb);

	/* Only v1's root has the first file, and only v2's lacks the second. */
	layout->top_is_host = rows->v1 ? faccessat(rows->fd, "release_agent", F_OK, 0) == 0 :
					 faccessat(rows->fd, "cgroup.type", F_OK, 0) != 0;
	return 0;
}

static void hierarchy_close(struct hierarchy *hierarchy)
{
	close_fd(&hierarchy->fd);
	text_replace(&hierarchy->top, NULL);
	text_replace(&hierarchy->path, NULL);
}

void layout_close(struct cgroup_layout *layout)
{
	hierarchy_close(&layout->rows);
	hierarchy_close(&layout->cpu);
	hierarchy_close(&layout->cpuacct);
	hierarchy_close(&layout->unified);
	hierarchy_close(&layout->hugetlb);
	text_replace(&layout->namespace_root, NULL);
}

const char *layout_name(const struct cgroup_layout *layout)
{
	if (!layout->rows.v1)
		return "v2";
	return layout->unified.path ? "hybrid" : "v1";
}

int hierarchy_open(const struct hierarchy *hierarchy, const char *path, const char *file)
{
	const char *below = hierarchy->fd < 0 ? NULL : path_within(path, hierarchy->top);
	char relative[PATH_MAX];
	int fd;

	if (!below)
		return -ENOENT;
	if (snprintf(relative, sizeof(relative), "./%s/%s", below, file) >= (int)sizeof(relative))
		return -ENAMETOOLONG;
	fd = openat(hierarchy->fd, relative, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

int hierarchy_read(const struct hierarchy *hierarchy, const char *path, const char *file,
		   char *buffer, size_t size)
{
	CLEANUP(close_fd) int fd = hierarchy_open(hierarchy, path, file);

	buffer[0] = '\0';
	return fd < 0 ? fd : file_reread(fd, buffer, size);
}

bool hierarchy_number(const struct hierarchy *hierarchy, const char *path, const char *file,
		      uint64_t *value)
{
	char text[64];

	return !hierarchy_read(hierarchy, path, file, text, sizeof(text)) &&
	       file_number(text, value);
}
