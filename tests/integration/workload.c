// SPDX-License-Identifier: Apache-2.0
/*
 * A puppet for the tests. It reads commands from stdin, one a line with steps separated by
 * semicolons, and answers each line once it is done.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MIB (1024 * 1024L)
#define HUGE_PAGE (2 * MIB)
#define THREADS_MAX 16
#define HELD_MAX 16

static struct {
	void *address;
	size_t size;
} held[HELD_MAX];
static int held_count;

static void check(bool good, const char *what)
{
	if (good)
		return;
	perror(what);
	exit(99);
}

static long clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static long cpu_ms(void)
{
	return clock_ns(CLOCK_THREAD_CPUTIME_ID) / 1000000;
}

/* Zero is for ever, without reading the clock, which would make the kernel book the time. */
static void *spin(void *milliseconds)
{
	long end = cpu_ms() + *(long *)milliseconds;

	while (!*(long *)milliseconds || cpu_ms() < end) {
		for (volatile int i = 0; i < 20000; i++)
			continue;
	}
	return NULL;
}

static void do_spin(long number, const char *text)
{
	spin(&number);
}

/* "threads COUNT MILLISECONDS" */
static void do_threads(long count, const char *text)
{
	long milliseconds = strtol(text, NULL, 10);
	pthread_t threads[THREADS_MAX];

	for (long i = 0; i < count; i++)
		check(!pthread_create(&threads[i], NULL, spin, &milliseconds), "pthread_create");
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

static void *idle(void *unused)
{
	for (;;)
		pause();
	return NULL;
}

static void do_sleepers(long count, const char *text)
{
	pthread_t thread;

	while (count--)
		check(!pthread_create(&thread, NULL, idle, NULL), "pthread_create");
}

static void do_syscalls(long milliseconds, const char *text)
{
	static char buffer[MIB];
	long end = cpu_ms() + milliseconds;
	int fd = open("/dev/zero", O_RDONLY | O_CLOEXEC);

	while (cpu_ms() < end)
		check(read(fd, buffer, sizeof(buffer)) > 0, "read");
	close(fd);
}

static void do_pin(long cpu, const char *text)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	check(!sched_setaffinity(0, sizeof(set), &set), "sched_setaffinity");
}

static void allocate(long mib, int advice)
{
	size_t size = mib * MIB + HUGE_PAGE;
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	check(memory != MAP_FAILED && held_count < HELD_MAX, "mmap");
	held[held_count].address = memory;
	held[held_count++].size = size;
	memory += -(unsigned long)memory % HUGE_PAGE;
	madvise(memory, mib * MIB, advice);
	for (long offset = 0; offset < mib * MIB; offset += 4096)
		((volatile char *)memory)[offset] = 1;
}

static void do_anon(long mib, const char *text)
{
	allocate(mib, MADV_NOHUGEPAGE);
}

static void do_huge(long mib, const char *text)
{
	allocate(mib, MADV_HUGEPAGE);
}

static void do_free(long number, const char *text)
{
	while (held_count--)
		munmap(held[held_count].address, held[held_count].size);
	held_count = 0;
}

/* "drop INDEX MIB" frees the start of an earlier allocation. */
static void do_drop(long index, const char *text)
{
	char *memory = held[index].address;

	memory += -(unsigned long)memory % HUGE_PAGE;
	check(!munmap(memory, strtol(text, NULL, 10) * MIB), "munmap");
}

/* "copies COUNT MILLISECONDS" forks, and so shares our pages for that long. */
static void do_copies(long count, const char *text)
{
	while (count--) {
		if (!fork()) {
			usleep(strtol(text, NULL, 10) * 1000);
			_exit(0);
		}
	}
	while (wait(NULL) > 0)
		continue;
}

static int doze(void *milliseconds)
{
	return usleep(*(long *)milliseconds * 1000);
}

/* A child that has our very memory for a while, as between vfork() and exec(). */
static void do_borrower(long milliseconds, const char *text)
{
	static char stack[16384] __attribute__((aligned(16)));

	clone(doze, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | SIGCHLD, &milliseconds);
	check(wait(NULL) > 0, "clone");
}

/* "write MIB PATH" */
static void do_write(long mib, const char *path)
{
	static char block[64 * 1024];
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	check(fd >= 0, path);
	for (long left = mib * MIB; left > 0; left -= sizeof(block))
		check(write(fd, block, sizeof(block)) == sizeof(block), path);
	close(fd);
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

static int linger(void *nanoseconds)
{
	long end_ns = clock_ns(CLOCK_MONOTONIC) + *(long *)nanoseconds;

	while (clock_ns(CLOCK_MONOTONIC) < end_ns)
		continue;
	return 0;
}

/*
 * Sharing our memory makes each so cheap that even an emulated guest can run many thousands. Their
 * times are spread over a microsecond: were they all alike, they would all be rounded the same way.
 */
static void do_forks(long count, const char *text)
{
	static char stack[16384] __attribute__((aligned(16)));

	while (count--) {
		long nanoseconds = count % 1000;
		pid_t child = clone(linger, stack + sizeof(stack), CLONE_VM | CLONE_FILES | SIGCHLD,
				    &nanoseconds);

		check(child > 0 && waitpid(child, NULL, 0) == child, "clone");
	}
}

/* Starts two children in a new pid namespace, of which the first exits. Reaps neither. */
static void do_namespace(long number, const char *text)
{
	check(!unshare(CLONE_NEWPID), "unshare");
	if (!fork()) {
		while (kill(2, 0))
			usleep(1000);
		_exit(7);
	}
	if (!fork())
		idle(NULL);
}

static void do_sleep(long milliseconds, const char *text)
{
	usleep(milliseconds * 1000);
}

static void do_name(long number, const char *name)
{
	prctl(PR_SET_NAME, name);
}

static void do_exit(long status, const char *text)
{
	_exit((int)status);
}

static void do_shell(long number, const char *command)
{
	execl("/bin/sh", "sh", "-c", command, NULL);
	check(false, "/bin/sh");
}

static const struct {
	const char *name;
	void (*run)(long number, const char *text);
} commands[] = {
	{ "spin", do_spin },	     { "threads", do_threads },	  { "sleepers", do_sleepers },
	{ "syscalls", do_syscalls }, { "pin", do_pin },		  { "anon", do_anon },
	{ "huge", do_huge },	     { "free", do_free },	  { "write", do_write },
	{ "read", do_read },	     { "sync", do_sync },	  { "unlink", do_unlink },
	{ "forks", do_forks },	     { "sleep", do_sleep },	  { "name", do_name },
	{ "exit", do_exit },	     { "shell", do_shell },	  { "drop", do_drop },
	{ "copies", do_copies },     { "borrower", do_borrower }, { "namespace", do_namespace },
};

/* "NAME [NUMBER] [TEXT]" */
static void run_step(char *step)
{
	const char *name;
	char *text = "";
	long number = 0;

	step += strspn(step, " ");
	name = strsep(&step, " ");
	if (step)
		number = strtol(step, &text, 10);
	for (size_t i = 0; i < sizeof(commands) / sizeof(commands[0]); i++) {
		if (strcmp(name, commands[i].name) == 0) {
			commands[i].run(number, text + strspn(text, " "));
			return;
		}
	}
	check(!*name, name);
}

int main(void)
{
	char line[1024];

	while (fgets(line, sizeof(line), stdin)) {
		char *rest = line;

		line[strcspn(line, "\n")] = '\0';
		while (rest)
			run_step(strsep(&rest, ";"));
		check(write(STDOUT_FILENO, "\n", 1) == 1, "answer");
	}
	return 0;
}
