// SPDX-License-Identifier: Apache-2.0
#include "source/procfs.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "source/walk.h"

/* Processes and directories that one census looks at. */
#define CENSUS_MAX 512

#define PF_EXITING 0x4
#define PF_FORKNOEXEC 0x40

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum {
	STAT_STATE = 3,
	STAT_PPID = 4,
	STAT_GROUP = 5,
	STAT_FLAGS = 9,
	STAT_UTIME = 14,
	STAT_STIME = 15,
	STAT_CUTIME = 16,
	STAT_CSTIME = 17,
	STAT_THREADS = 20,
	STAT_START = 22,
	STAT_WCHAN = 35,
	STAT_EXIT_CODE = 52,
};

struct proc_path {
	char text[64];
};

static struct proc_path proc_path(pid_t pid, const char *file)
{
	struct proc_path path;

	snprintf(path.text, sizeof(path.text), "/proc/%d/%s", pid, file);
	return path;
}

uint64_t procfs_ticks_us(uint64_t ticks)
{
	return ticks * US_PER_S / sysconf(_SC_CLK_TCK);
}

int procfs_read(pid_t pid, const char *file, char *buffer, size_t size)
{
	return file_read(AT_FDCWD, proc_path(pid, file).text, buffer, size);
}

bool procfs_parse_stat(const char *text, struct process_stat *stat)
{
	/* The name may hold anything, brackets and spaces included. */
	const char *name = strchr(text, '(');
	const char *end = strrchr(text, ')');
	uint64_t field[STAT_EXIT_CODE + 1] = {};
	const char *next;
	int number;

	if (!name || !end || end < name || end[1] != ' ')
		return false;
	next = end + 1;
	for (number = STAT_STATE; number <= STAT_EXIT_CODE && next; number++) {
		file_number(next, &field[number]);
		next = strchr(next + 1, ' ');
	}
	if (number <= STAT_START)
		return false;

	*stat = (struct process_stat){
		.ended = (end[2] == 'Z' || end[2] == 'X') && field[STAT_THREADS] <= 1,
		.exiting = field[STAT_FLAGS] & PF_EXITING && field[STAT_THREADS] <= 1,
		.leader_exiting = field[STAT_FLAGS] & PF_EXITING,
		.only_forked = field[STAT_FLAGS] & PF_FORKNOEXEC,
		.ppid = (pid_t)field[STAT_PPID],
		.group = (pid_t)field[STAT_GROUP],
		.reaped_user_ticks = field[STAT_CUTIME],
		.reaped_system_ticks = field[STAT_CSTIME],
		.user_ticks = field[STAT_UTIME],
		.system_ticks = field[STAT_STIME],
		.start_ticks = field[STAT_START],
		.status = (int)field[STAT_EXIT_CODE],
	};
	/* Those who may not trace the process read a status of zero, and a wchan of zero too. */
	stat->status_known = stat->ended && (stat->status || field[STAT_WCHAN]);
	text_copy(stat->comm, MIN((size_t)(end - name), sizeof(stat->comm)), name + 1);
	return true;
}

bool procfs_read_stat(pid_t pid, struct process_stat *stat)
{
	char text[2048];

	return !procfs_read(pid, "stat", text, sizeof(text)) && procfs_parse_stat(text, stat);
}

bool procfs_read_comm(pid_t pid, char comm[COMM_SIZE])
{
	char text[COMM_SIZE + 1];

	if (procfs_read(pid, "comm", text, sizeof(text)) || !text[0])
		return false;
	text[strlen(text) - 1] = '\0';
	text_copy(comm, COMM_SIZE, text);
	return true;
}

/* @seen is relative to the root of our cgroup namespace, and may lead out of it with "/..". */
static void resolve(const char *root, const char *seen, char path[PATH_MAX])
{
	size_t length = root ? strlen(root) : 0;

	while (root && (text_after(seen, "/../") || strcmp(seen, "/..") == 0)) {
		seen += strlen("/..");
		while (length && root[--length] != '/')
			continue;
	}
	snprintf(path, PATH_MAX, "%.*s%s", (int)length, root ? root : "",
		 strcmp(seen, "/") == 0 ? "" : seen);
	if (!path[0])
		text_copy(path, PATH_MAX, "/");
}

/* Lines are "NUMBER:CONTROLLERS:PATH", and only the path may hold a colon. */
bool procfs_read_cgroup(pid_t pid, const struct cgroup_layout *layout, char path[PATH_MAX])
{
	char text[4 * PATH_MAX];
	char *rest = text;

	if (procfs_read(pid, "cgroup", text, sizeof(text)))
		return false;
	while (rest) {
		char *line = strsep(&rest, "\n");
		char *controllers;

		strsep(&line, ":");
		controllers = strsep(&line, ":");
		while (line && controllers) {
			if (strcmp(strsep(&controllers, ","), layout->rows.v1 ? "memory" : "") != 0)
				continue;
			if (text_ends_with(line, " (deleted)"))
				line[strlen(line) - strlen(" (deleted)")] = '\0';
			resolve(layout->namespace_root, line, path);
			return true;
		}
	}
	return false;
}

struct search {
	char path[PATH_MAX]; /* of the directory at hand; a token points to its end */
	char *found;
};

static void *look_for_us(void *context, void *parent, const struct walk_entry *entry)
{
	char text[CENSUS_MAX * sizeof("4194304")] = "\n";
	struct search *search = context;
	char name[PATH_MAX];
	char *end = parent;

	if (search->found || end + 1 + strlen(entry->name) >= search->path + PATH_MAX)
		return NULL;
	end = stpcpy(stpcpy(end, "/"), entry->name);
	snprintf(name, sizeof(name), "%s/cgroup.procs", entry->name);
	file_read(entry->parent_fd, name, text + 1, sizeof(text) - 1);
	snprintf(name, sizeof(name), "\n%d\n", getpid());
	if (strstr(text, name))
		search->found = strdup(search->path);
	return end;
}

void procfs_find_namespace(struct cgroup_layout *layout)
{
	struct search search = {};
	char own[PATH_MAX];

	if (!layout->rows.above_namespace || !procfs_read_cgroup(getpid(), layout, own))
		return;
	walk_cgroups(layout->rows.fd, look_for_us, &search, search.path);
	if (search.found && text_ends_with(search.found, own))
		search.found[strlen(search.found) - strlen(own)] = '\0';
	layout->namespace_root = search.found;
}

static void read_exe(struct sighting *seen)
{
	struct proc_path link = proc_path(seen->pid, "exe");
	char target[PATH_MAX];
	ssize_t length = readlink(link.text, target, sizeof(target) - 1);
	struct statx status;

	/* With this flag, NFS and FUSE answer from their cache, even if their server hangs. */
	if (length <= 0 || statx(AT_FDCWD, link.text, AT_STATX_DONT_SYNC, STATX_INO, &status))
		return;
	target[length] = '\0';
	if (text_ends_with(target, " (deleted)"))
		target[length - strlen(" (deleted)")] = '\0';
	/* The name of a file in memory can have slashes. */
	text_copy(seen->exe, sizeof(seen->exe),
		  text_after(target, "/memfd:") ? target + 1 : basename(target));
	seen->device = makedev(status.stx_dev_major, status.stx_dev_minor);
	seen->inode = status.stx_ino;
}

struct census {
	process_visitor *visit;
	void *context;
	int budget;
};

static void count_process(const struct census *census, pid_t pid)
{
	struct sighting seen = { .pid = pid };
	clockid_t cpu_clock;
	char text[256];
	uint64_t pages;

	/* Kernel threads and zombies have no pages. */
	if (procfs_read(pid, "statm", text, sizeof(text)) ||
	    !file_number(strchrnul(text, ' '), &pages) || !pages ||
	    !procfs_read_comm(pid, seen.comm))
		return;
	seen.rss_bytes = pages * getpagesize();
	if (!clock_getcpuclockid(pid, &cpu_clock))
		seen.cpu_us = clock_read_us(cpu_clock);
	read_exe(&seen);
	census->visit(census->context, &seen);
}

static void *count_cgroup(void *context, void *parent, const struct walk_entry *entry)
{
	struct census *census = context;
	char text[CENSUS_MAX * sizeof("4194304")];
	char path[PATH_MAX];
	uint64_t pid;

	if (census->budget-- <= 0)
		return NULL;
	snprintf(path, sizeof(path), "%s/cgroup.procs", entry->name);
	file_read(entry->parent_fd, path, text, sizeof(text));
	for (const char *line = text, *end; (end = strchr(line, '\n')); line = end + 1) {
		/* A process in another pid namespace is listed as 0. */
		if (file_number(line, &pid) && pid && census->budget-- > 0)
			count_process(census, (pid_t)pid);
	}
	return census;
}

void procfs_census(const struct cgroup_layout *layout, const struct row *row,
		   process_visitor *visit, void *context)
{
	struct census census = { visit, context, CENSUS_MAX };
	CLEANUP(close_fd) int fd = -1;
	struct stat status;

	if (row->kind == KIND_PROCESS) {
		count_process(&census, row->pid);
		return;
	}
	fd = hierarchy_open(&layout->rows, row->path, ".");
	/* The path of a removed cgroup may be another's by now. */
	if (fd < 0 || fstat(fd, &status) || status.st_ino != row->id)
		return;
	count_cgroup(&census, NULL, &(struct walk_entry){ .parent_fd = fd, .name = "." });
	walk_cgroups(fd, count_cgroup, &census, &census);
}

uint64_t procfs_count_frames(void)
{
	CLEANUP(close_file) FILE *file = fopen("/proc/zoneinfo", "re");
	uint64_t lowest = UINT64_MAX;
	uint64_t spanned = 0;
	uint64_t end = 0;
	char line[256];
	uint64_t start;

	while (file && fgets(line, sizeof(line), file)) {
		const char *text = line + strspn(line, " ");

		file_field(text, "spanned", &spanned);
		if (file_field(text, "start_pfn:", &start)) {
			lowest = MIN(lowest, start);
			end = MAX(end, start + spanned);
		}
	}
	return subtract_or_zero(end, lowest);
}
