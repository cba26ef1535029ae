// SPDX-License-Identifier: Apache-2.0
#include "cgroups.h"

#include <errno.h>
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>

#define MOUNT "/sys/fs/cgroup"

struct hierarchy {
	const char *mount;
	const char *controller;
	char own[PATH_MAX / 2];
	size_t existing; /* how much of the root's path was there before us */
	bool usable;
};

static struct hierarchy v1_hierarchies[] = {
	{ MOUNT "/memory", "memory" },	 { MOUNT "/cpu", "cpu" },
	{ MOUNT "/cpuacct", "cpuacct" }, { MOUNT "/unified", "" },
	{ MOUNT "/hugetlb", "hugetlb" },
};
static struct hierarchy v2_hierarchy = { MOUNT, "" };

static struct hierarchy *hierarchies;
static size_t hierarchy_count;
static char root[PATH_MAX / 2 + 64];
static char refuge[PATH_MAX]; /* on v2, where we moved to so as to leave our own cgroup empty */
static const char *obstacle;
static bool root_made;
static bool has_memory_limits;

bool cgroups_are_v1(void)
{
	return access(MOUNT "/memory/memory.stat", F_OK) == 0;
}

static void find_own(struct hierarchy *hierarchy)
{
	FILE *file = fopen("/proc/self/cgroup", "re");
	char line[PATH_MAX / 2];

	while (file && fgets(line, sizeof(line), file)) {
		char *rest = line;
		char *names;

		strsep(&rest, ":");
		names = strsep(&rest, ":");
		if (!rest)
			continue;
		rest[strcspn(rest, "\n")] = '\0';
		while (names) {
			if (strcmp(strsep(&names, ","), hierarchy->controller) != 0)
				continue;
			snprintf(hierarchy->own, sizeof(hierarchy->own), "%s", rest[1] ? rest : "");
			hierarchy->usable = access(hierarchy->mount, W_OK) == 0;
		}
	}
	if (file)
		fclose(file);
}

/* A twin may only be made where it too is beneath our own cgroup. */
static void check_twin(struct hierarchy *hierarchy)
{
	size_t length = strlen(hierarchy->own);
	char path[PATH_MAX];

	if (strncmp(root, hierarchy->own, length) != 0 || root[length] != '/')
		hierarchy->usable = false;
	for (const char *slash = root; slash; slash = strchr(slash + 1, '/')) {
		snprintf(path, sizeof(path), "%s%.*s", hierarchy->mount, (int)(slash - root), root);
		if (access(path, F_OK) == 0)
			hierarchy->existing = slash - root;
	}
}

static bool write_own(const char *file, const char *content)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), MOUNT "%s/%s", v2_hierarchy.own, file);
	return spit(path, content);
}

static void prepare_v2(void)
{
	char file[64];

	if (!v2_hierarchy.own[0])
		return;
	snprintf(refuge, sizeof(refuge), MOUNT "%s/cgtide-runner-%d", v2_hierarchy.own, getpid());
	snprintf(file, sizeof(file), "cgtide-runner-%d/cgroup.procs", getpid());
	if (mkdir(refuge, 0755) || !write_own(file, "0") ||
	    !write_own("cgroup.subtree_control", "+cpu +memory"))
		obstacle = "this v2 cgroup holds other processes, or lacks cpu or memory; "
			   "run under `systemd-run --scope -p Delegate=yes`";
}

void cgroups_init(void)
{
	hierarchies = cgroups_are_v1() ? v1_hierarchies : &v2_hierarchy;
	hierarchy_count = cgroups_are_v1() ? COUNT_OF(v1_hierarchies) : 1;
	for (size_t i = 0; i < hierarchy_count; i++)
		find_own(&hierarchies[i]);
	snprintf(root, sizeof(root), "%s/cgtide-test-%d", hierarchies[0].own, getpid());
	for (size_t i = 0; i < hierarchy_count; i++)
		check_twin(&hierarchies[i]);

	if (geteuid() != 0 || !hierarchies[0].usable)
		obstacle = "needs root and a writable cgroupfs";
	else if (!cgroups_are_v1())
		prepare_v2();
	else if (!hierarchies[1].usable || !hierarchies[2].usable)
		obstacle = "our v1 cpu cgroups are not above our memory cgroup's path";
}

void cgroups_finish(void)
{
	if (!refuge[0])
		return;
	write_own("cgroup.subtree_control", "-cpu -memory");
	write_own("cgroup.procs", "0");
	rmdir(refuge);
}

/* Whatever is still in a test's cgroup descends from a process that the test started. */
static int remove_directory(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	int64_t deadline = now_us() + 10 * SEC;
	char procs[PATH_MAX];
	char line[32];

	snprintf(procs, sizeof(procs), "%s/cgroup.procs", path);
	while (type == FTW_DP && rmdir(path) && errno == EBUSY && now_us() < deadline) {
		FILE *file = fopen(procs, "re");

		while (file && fgets(line, sizeof(line), file)) {
			pid_t pid = (pid_t)strtol(line, NULL, 10);

			if (pid > 0)
				kill(pid, SIGKILL);
		}
		if (file)
			fclose(file);
		usleep(10 * MS);
	}
	return 0;
}

bool cgroups_sweep(void)
{
	bool clean = true;

	has_memory_limits = false;
	for (size_t i = 0; i < hierarchy_count; i++) {
		const struct hierarchy *hierarchy = &hierarchies[i];
		size_t keep = strlen(hierarchy->mount) + hierarchy->existing;
		char path[PATH_MAX];

		if (!hierarchy->usable)
			continue;
		snprintf(path, sizeof(path), "%s%s", hierarchy->mount, root);
		nftw(path, remove_directory, 16, FTW_DEPTH);
		clean &= access(path, F_OK) != 0;
		for (char *slash; (slash = strrchr(path, '/')) && (size_t)(slash - path) > keep;) {
			*slash = '\0';
			rmdir(path);
		}
	}
	root_made = false;
	return clean;
}

const char *cgroup_file(const char *path, const char *name)
{
	return text("%s%s/%s", hierarchies[0].mount, path, name);
}

static void make_in(const struct hierarchy *hierarchy, const char *path)
{
	for (const char *end = path; *end;) {
		const char *parent = text("%s%.*s", hierarchy->mount, (int)(end - path), path);
		bool ours = (size_t)(end - path) >= strlen(root);

		end = strchrnul(end + 1, '/');
		if (ours && !cgroups_are_v1())
			require(spit(text("%s/cgroup.subtree_control", parent), "+cpu +memory"));
		if (mkdir(text("%s%.*s", hierarchy->mount, (int)(end - path), path), 0755))
			require(errno == EEXIST);
	}
}

static void make_everywhere(const char *path)
{
	for (size_t i = 0; i < hierarchy_count; i++) {
		if (hierarchies[i].usable)
			make_in(&hierarchies[i], path);
	}
}

const char *cgroup_root(void)
{
	if (obstacle)
		harness_skip(obstacle);
	if (!root_made) {
		make_everywhere(root);
		root_made = true;
		cgroup_limit_memory(root, TEST_ROOT_LIMIT);
	}
	return root;
}

const char *cgroup_make(const char *name)
{
	const char *path = text("%s/%s", cgroup_root(), name);

	make_everywhere(path);
	return path;
}

const char *cgroup_make_child(const char *parent, const char *name)
{
	const char *path = text("%s/%s", parent, name);

	for (size_t i = 0; i < hierarchy_count; i++) {
		/* cpu and cpuacct are often one hierarchy. */
		if (hierarchies[i].usable && mkdir(text("%s%s", hierarchies[i].mount, path), 0755))
			require(i > 0 && errno == EEXIST);
	}
	return path;
}

void cgroup_make_bare(const char *path)
{
	require(mkdir(cgroup_file(path, ""), 0755) == 0);
}

/* A process that has been reaped can keep its cgroup busy for a moment yet. */
static void remove_in(const struct hierarchy *hierarchy, const char *path)
{
	const char *directory = text("%s%s", hierarchy->mount, path);
	int64_t deadline = now_us() + PATIENCE_US;

	while (rmdir(directory) && errno != ENOENT) {
		require(errno == EBUSY && now_us() < deadline);
		usleep(100);
	}
}

void cgroup_remove_bare(const char *path)
{
	remove_in(&hierarchies[0], path);
}

void cgroup_remove(const char *path)
{
	for (size_t i = 0; i < hierarchy_count; i++) {
		if (hierarchies[i].usable)
			remove_in(&hierarchies[i], path);
	}
}

void cgroup_move(const char *path, pid_t pid)
{
	for (size_t i = 0; i < hierarchy_count; i++) {
		if (hierarchies[i].usable)
			require(spit(text("%s%s/cgroup.procs", hierarchies[i].mount, path),
				     text("%d", pid)));
	}
}

static const char *pick(const char *v1, const char *v2)
{
	return cgroups_are_v1() ? v1 : v2;
}

static const char *cpu_file(const char *path, const char *name)
{
	return text("%s%s/%s", pick(MOUNT "/cpu", MOUNT), path, name);
}

void cgroup_limit_memory(const char *path, int64_t bytes)
{
	has_memory_limits |= strcmp(path, root) != 0;
	require(spit(cgroup_file(path, pick("memory.limit_in_bytes", "memory.max")),
		     text("%ld", bytes)));
	/* Swap would turn an OOM kill into a long wait. */
	spit(cgroup_file(path, pick("memory.swappiness", "memory.swap.max")), "0");
}

void cgroup_request_cpu(const char *path, int64_t millicores)
{
	int64_t shares = millicores * 1024 / 1000;

	if (cgroups_are_v1())
		require(spit(cpu_file(path, "cpu.shares"), text("%ld", shares)));
	else
		require(spit(cpu_file(path, "cpu.weight"),
			     text("%ld", 1 + (shares - 2) * 9999 / 262142)));
}

void cgroup_limit_cpu(const char *path, int64_t quota_us, int64_t period_us)
{
	if (!cgroups_are_v1()) {
		require(spit(cpu_file(path, "cpu.max"), text("%ld %ld", quota_us, period_us)));
		return;
	}
	require(spit(cpu_file(path, "cpu.cfs_period_us"), text("%ld", period_us)));
	require(spit(cpu_file(path, "cpu.cfs_quota_us"), text("%ld", quota_us)));
}

void cgroup_reclaim(const char *path)
{
	has_memory_limits = true;
	/* v2 takes all that it can when the soft limit is lowered. */
	require(spit(cgroup_file(path, pick("memory.force_empty", "memory.high")), "0"));
	if (!cgroups_are_v1())
		require(spit(cgroup_file(path, "memory.high"), "max"));
}

bool cgroups_have_memory_limits(void)
{
	return has_memory_limits;
}

int64_t kernel_cgroup_id(const char *path)
{
	struct stat status;

	require(stat(cgroup_file(path, ""), &status) == 0);
	return (int64_t)status.st_ino;
}

int64_t kernel_cpu_us(const char *path)
{
	if (cgroups_are_v1())
		return number_in(text(MOUNT "/cpuacct%s/cpuacct.usage", path), "") / 1000;
	return number_in(cpu_file(path, "cpu.stat"), "usage_usec");
}

int64_t kernel_throttled_us(const char *path)
{
	return number_in(cpu_file(path, "cpu.stat"), pick("throttled_time", "throttled_usec")) /
	       (cgroups_are_v1() ? 1000 : 1);
}

int64_t kernel_wait_us(const char *path)
{
	const char *pressure =
		slurp(text("%s%s/cpu.pressure", pick(MOUNT "/unified", MOUNT), path));
	const char *total = pressure ? strstr(pressure, "total=") : NULL;

	return total ? strtoll(total + strlen("total="), NULL, 10) : -1;
}

int64_t kernel_usage(const char *path)
{
	return number_in(cgroup_file(path, pick("memory.usage_in_bytes", "memory.current")), "");
}

/*
 * The kernel flushes its statistics for a reader only once it has counted enough changes, and it
 * loses count of those made during a flush. So make enough, and read the cgroup above the test's.
 */
void flush_statistics(void)
{
	size_t size = get_nprocs() * MIB / 2;
	void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	require(pages != MAP_FAILED);
	munmap(pages, size);
	slurp(cgroup_file(hierarchies[0].own, "memory.stat"));
}

int64_t kernel_stat(const char *path, const char *key)
{
	flush_statistics();
	return number_in(cgroup_file(path, "memory.stat"), text("%s%s", pick("total_", ""), key));
}

int64_t kernel_working_set(const char *path)
{
	int64_t inactive_file = kernel_stat(path, "inactive_file");
	int64_t usage = kernel_usage(path);

	return MAX(usage - inactive_file, 0);
}

int64_t kernel_anon_shmem(const char *path)
{
	return kernel_stat(path, "inactive_anon") + kernel_stat(path, "active_anon") +
	       kernel_stat(path, "unevictable");
}

static int64_t kernel_active_pages(const char *path)
{
	return kernel_anon_shmem(path) + kernel_stat(path, "active_file");
}

int64_t kernel_memory(const char *path)
{
	if (cgroups_are_v1())
		return number_in(cgroup_file(path, "memory.kmem.usage_in_bytes"), "");
	if (kernel_is_from("5.18"))
		return kernel_stat(path, "kernel") + kernel_stat(path, "sock");
	return kernel_stat(path, "slab") + kernel_stat(path, "kernel_stack") +
	       kernel_stat(path, "percpu") + kernel_stat(path, "sock");
}

int64_t kernel_host_working_set(void)
{
	int64_t bytes = kernel_active_pages("") + kernel_memory("");
	glob_t found = {};

	/* The rest is what the children are charged, but has no count of its own. */
	glob(cgroup_file("", "*/"), 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *child = found.gl_pathv[i] + strlen(hierarchies[0].mount);

		bytes += kernel_working_set(child) - kernel_active_pages(child) -
			 kernel_memory(child);
	}
	globfree(&found);
	return bytes;
}

int64_t kernel_oom_kills(const char *path)
{
	return number_in(cgroup_file(path, pick("memory.oom_control", "memory.events")),
			 "oom_kill");
}
