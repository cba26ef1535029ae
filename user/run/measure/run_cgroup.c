// SPDX-License-Identifier: Apache-2.0
#include "run/measure/run_cgroup.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "source/procfs.h"

#define PREFIX "cgtide-run-"
#define PATIENCE_US (5 * US_PER_S)

static int write_in(int dir_fd, const char *cgroup, const char *file, const char *text)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", cgroup, file);
	return file_write(dir_fd, path, text);
}

static int move(const struct run_cgroup *cgroup, const char *name, pid_t pid)
{
	char text[16];

	snprintf(text, sizeof(text), "%d", pid);
	return write_in(cgroup->parent_fd, name, "cgroup.procs", text);
}

/* One attempt to remove the cgroup @name of @dir_fd and all below, whose processes go @to. */
static bool dissolve(const struct run_cgroup *cgroup, int dir_fd, const char *name, const char *to)
{
	int fd = openat(dir_fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *directory = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;
	char text[8192] = "";
	uint64_t pid;

	if (!directory) {
		close_fd(&fd);
		return errno == ENOENT;
	}
	while ((entry = readdir(directory))) {
		if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 &&
		    strcmp(entry->d_name, "..") != 0)
			dissolve(cgroup, fd, entry->d_name, to);
	}
	file_read(fd, "cgroup.procs", text, sizeof(text));
	closedir(directory);
	for (const char *line = text, *end; (end = strchr(line, '\n')); line = end + 1) {
		if (file_number(line, &pid) && pid)
			move(cgroup, to, (pid_t)pid);
	}
	return !unlinkat(dir_fd, name, AT_REMOVEDIR);
}

/* A process that is exiting can neither be moved nor left, and a busy one may have forked. */
static void remove_cgroup(const struct run_cgroup *cgroup, const char *name, const char *to)
{
	uint64_t deadline_us = clock_monotonic_us() + PATIENCE_US;

	while (!dissolve(cgroup, cgroup->parent_fd, name, to)) {
		if (clock_monotonic_us() > deadline_us) {
			log_warning("cannot remove the cgroup %s: %s", name, strerror(errno));
			return;
		}
		usleep(US_PER_MS);
	}
}

/* A cgtide that was killed outright has left its cgroup. One in use cannot be removed. */
static void sweep(int parent_fd)
{
	int fd = openat(parent_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *directory = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;
	uint64_t pid;

	if (!directory) {
		close_fd(&fd);
		return;
	}
	while ((entry = readdir(directory))) {
		const char *owner = text_after(entry->d_name, PREFIX);

		if (owner && file_number(owner, &pid) && pid && pid <= INT32_MAX &&
		    ((pid_t)pid == getpid() || (kill((pid_t)pid, 0) && errno == ESRCH)))
			unlinkat(parent_fd, entry->d_name, AT_REMOVEDIR);
	}
	closedir(directory);
}

/* v2 hands a controller down only from a cgroup with no process, which cgtide alone can arrange. */
static int delegate_memory(struct run_cgroup *cgroup, struct error *error)
{
	char alone[16];
	char text[32];
	int result;

	snprintf(alone, sizeof(alone), "%d\n", getpid());
	if (file_read(cgroup->parent_fd, "cgroup.procs", text, sizeof(text)) ||
	    strcmp(text, alone) != 0)
		return error_set(error, -EBUSY,
				 "cgtide shares its cgroup with other processes, so one below it "
				 "gets no memory controller; start it with `systemd-run --scope -p "
				 "Delegate=yes`");
	snprintf(cgroup->refuge, sizeof(cgroup->refuge), PREFIX "%d-self", getpid());
	result = mkdirat(cgroup->parent_fd, cgroup->refuge, 0755) ? -errno : 0;
	if (!result)
		result = move(cgroup, cgroup->refuge, getpid());
	if (!result)
		result = write_in(cgroup->parent_fd, ".", "cgroup.subtree_control", "+memory");
	return result ? error_errno(error, result, "cannot hand the memory controller down") : 0;
}

static int make(struct run_cgroup *cgroup, bool v1, pid_t pid, struct error *error)
{
	const char *limit = v1 ? "memory.limit_in_bytes" : "memory.max";
	struct stat status;
	char text[64];
	int result;

	if (fstatat(cgroup->parent_fd, cgroup->name, &status, 0))
		return error_errno(error, -errno, "cannot examine the new cgroup");
	cgroup->id = status.st_ino;
	result = move(cgroup, cgroup->name, pid);
	if (result)
		return error_errno(error, result, "cannot move the command to a cgroup");
	snprintf(text, sizeof(text), "%s/%s", cgroup->name, limit);
	if (faccessat(cgroup->parent_fd, text, F_OK, 0) && delegate_memory(cgroup, error))
		return -EBUSY;
	/* Runtimes size their heaps by the limit of their own cgroup. */
	if (!file_read(cgroup->parent_fd, limit, text, sizeof(text)))
		write_in(cgroup->parent_fd, cgroup->name, limit, text);
	return 0;
}

int run_cgroup_open(struct run_cgroup *cgroup, const struct cgroup_layout *layout, pid_t pid,
		    struct error *error)
{
	char own[PATH_MAX];
	int result;

	*cgroup = (struct run_cgroup){ .parent_fd = -1 };
	if (procfs_read_cgroup(getpid(), layout, own))
		cgroup->parent_fd = hierarchy_open(&layout->rows, own, ".");
	if (cgroup->parent_fd < 0)
		return error_set(error, -ENOENT, "cgtide's own cgroup is not mounted");
	sweep(cgroup->parent_fd);
	snprintf(cgroup->name, sizeof(cgroup->name), PREFIX "%d", getpid());
	if (mkdirat(cgroup->parent_fd, cgroup->name, 0755))
		result = error_errno(error, -errno, "cannot make a cgroup in %s", own);
	else
		result = make(cgroup, layout->rows.v1, pid, error);
	if (result)
		run_cgroup_close(cgroup);
	return result;
}

void run_cgroup_close(struct run_cgroup *cgroup)
{
	if (cgroup->parent_fd < 0)
		return;
	remove_cgroup(cgroup, cgroup->name, cgroup->refuge[0] ? cgroup->refuge : ".");
	if (cgroup->refuge[0]) {
		write_in(cgroup->parent_fd, ".", "cgroup.subtree_control", "-memory");
		remove_cgroup(cgroup, cgroup->refuge, ".");
	}
	close_fd(&cgroup->parent_fd);
}
