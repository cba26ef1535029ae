// SPDX-License-Identifier: Apache-2.0
#include "harness.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <ftw.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>

#include "cgroups.h"

struct undo {
	void (*run)(void *what);
	void *what;
	struct undo *next;
};

static struct undo *undos;
static const char *evidence;
static void (*before_failing)(const char *message);
static char disk_directory[64];
static char tmpfs_directory[64];

void at_teardown(void (*run)(void *what), void *what)
{
	struct undo *undo = malloc(sizeof(*undo));

	if (!undo)
		abort();
	*undo = (struct undo){ run, what, undos };
	undos = undo;
}

void *scratch(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		abort();
	at_teardown(free, memory);
	return memory;
}

const char *text(const char *format, ...)
{
	va_list arguments;
	char *result;
	int length;

	va_start(arguments, format);
	length = vasprintf(&result, format, arguments);
	va_end(arguments);
	if (length < 0)
		abort();
	at_teardown(free, result);
	return result;
}

static const char *setting(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

void harness_keep_evidence(const char *path)
{
	evidence = path;
}

void harness_before_failing(void (*call)(const char *message))
{
	before_failing = call;
}

void harness_fail(const char *file, int line, const char *message)
{
	const char *log = evidence ? slurp(evidence) : NULL;
	const size_t shown = 3000;

	if (log)
		fprintf(stderr, "The output ends:\n%s", log + MAX(strlen(log), shown) - shown);
	fprintf(stderr, "%s:%d: %s\n", file, line, message);
	_fail(file, line);
	abort();
}

void harness_skip(const char *reason)
{
	if (setting("CI"))
		fail_with("cannot run, which CI does not allow: %s", reason);
	print_message("skipped: %s\n", reason);
	skip();
	abort();
}

void harness_require_guest(void)
{
	if (setting("TEST_GUEST"))
		return;
	fputs("These tests run only in a guest: use `make test-vm`.\n", stderr);
	exit(1);
}

void harness_between(int64_t value, int64_t low, int64_t high, const char *what, const char *file,
		     int line)
{
	const char *message;

	if (value >= low && value <= high)
		return;
	message = text("%s is %ld, not %ld to %ld", what, value, low, high);
	if (before_failing)
		before_failing(message);
	harness_fail(file, line, message);
}

void harness_near(int64_t value, int64_t expected, int64_t tolerance, const char *what,
		  const char *file, int line)
{
	if (setting("TEST_VERBOSE"))
		print_message("    %s: %ld, off by %+ld\n", what, value, value - expected);
	harness_between(value, expected - tolerance, expected + tolerance, what, file, line);
}

void harness_contains(const char *haystack, const char *needle, const char *file, int line)
{
	if (!strstr(haystack, needle))
		harness_fail(file, line, text("no \"%s\" in: %s", needle, haystack));
}

const char *disk_path(const char *name)
{
	mkdir(disk_directory, 0755);
	return text("%s/%s", disk_directory, name);
}

const char *tmpfs_path(const char *name)
{
	mkdir(tmpfs_directory, 0755);
	return text("%s/%s", tmpfs_directory, name);
}

const char *slurp(const char *path)
{
	FILE *file = fopen(path, "re");
	char *content = NULL;
	size_t size = 0;
	ssize_t length;

	if (!file)
		return NULL;
	length = getdelim(&content, &size, '\0', file);
	fclose(file);
	at_teardown(free, content);
	return length > 0 ? content : "";
}

bool spit(const char *path, const char *content)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
	bool written = fd >= 0 && write(fd, content, strlen(content)) == (ssize_t)strlen(content);

	if (fd >= 0)
		close(fd);
	return written;
}

void await_content(const char *path, const char *content)
{
	int64_t deadline = now_us() + PATIENCE_US;

	for (; !slurp(path) || !strstr(slurp(path), content); usleep(10 * MS))
		require(now_us() < deadline);
}

int64_t number_in(const char *path, const char *key)
{
	FILE *file = fopen(path, "re");
	size_t length = strlen(key);
	bool found = false;
	char line[256];

	if (!file)
		fail_with("cannot read %s: %m", path);
	while (!found && fgets(line, sizeof(line), file))
		found = !length || (strncmp(line, key, length) == 0 && strchr(" \t", line[length]));
	fclose(file);
	if (!found)
		fail_with("no %s in %s", key, path);
	return strtoll(line + length, NULL, 10);
}

int scaled(int count)
{
	const char *percent = setting("TEST_SCALE");

	return percent ? count * (int)strtol(percent, NULL, 10) / 100 : count;
}

static int64_t read_clock(int (*read)(clockid_t clock, struct timespec *time), clockid_t clock)
{
	struct timespec time;

	read(clock, &time);
	return time.tv_sec * SEC + time.tv_nsec / 1000;
}

bool kernel_is_from(const char *version)
{
	return strverscmp(slurp("/proc/sys/kernel/osrelease"), version) >= 0;
}

int64_t now_us(void)
{
	return read_clock(clock_gettime, CLOCK_MONOTONIC);
}

int64_t wall_us(void)
{
	return read_clock(clock_gettime, CLOCK_REALTIME);
}

void step_clock(int64_t seconds)
{
	struct timespec now;

	harness_require_guest();
	clock_gettime(CLOCK_REALTIME, &now);
	now.tv_sec += seconds;
	require(!clock_settime(CLOCK_REALTIME, &now));
}

int64_t tick_us(void)
{
	return read_clock(clock_getres, CLOCK_MONOTONIC_COARSE);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	remove(path);
	return 0;
}

static bool sweep(void)
{
	nftw(disk_directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	nftw(tmpfs_directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	return cgroups_sweep();
}

int harness_teardown(void **state)
{
	evidence = NULL;
	before_failing = NULL;
	while (undos) {
		struct undo *undo = undos;

		undos = undo->next;
		undo->run(undo->what);
		free(undo);
	}
	return sweep() ? 0 : -1;
}

static pid_t runner;

static void stop_runner(int signal)
{
	kill(runner, SIGKILL);
}

static bool picks_any(const char *filter, const struct CMUnitTest *tests, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!fnmatch(filter, tests[i].name, 0))
			return true;
	}
	return false;
}

int harness_run(const struct CMUnitTest *tests, size_t count)
{
	const char *filter = setting("TEST_SUITE_FILTER");
	int status = 0;

	/* TEST_FILTER goes to every suite, so it may well pick nothing in this one. */
	if (!filter) {
		filter = setting("TEST_FILTER");
	} else if (!picks_any(filter, tests, count)) {
		fprintf(stderr, "No test of this suite matches %s\n", filter);
		return 1;
	}
	snprintf(disk_directory, sizeof(disk_directory), "/var/tmp/cgtide-test-%d", getpid());
	snprintf(tmpfs_directory, sizeof(tmpfs_directory), "/dev/shm/cgtide-test-%d", getpid());
	umask(022);
	/* Nothing of the caller's may steer the agent, least of all to another host. */
	for (char **each = environ; *each;) {
		char name[128];

		snprintf(name, sizeof(name), "%.*s", (int)strcspn(*each, "="), *each);
		if ((strcasestr(name, "_proxy") ||
		     strncmp(name, "CGTIDE_", strlen("CGTIDE_")) == 0) &&
		    getenv(name))
			unsetenv(name);
		else
			each++;
	}
	cgroups_init();
	runner = fork();
	if (runner == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		signal(SIGPIPE, SIG_IGN);
		if (filter)
			cmocka_set_test_filter(filter);
		exit(_cmocka_run_group_tests("integration", tests, count, NULL, NULL) != 0);
	}
	signal(SIGINT, stop_runner);
	signal(SIGTERM, stop_runner);
	signal(SIGHUP, stop_runner);
	if (runner < 0 || waitpid(runner, &status, 0) < 0)
		status = -1;
	if (!sweep())
		status = -1;
	cgroups_finish();
	return status != 0;
}
