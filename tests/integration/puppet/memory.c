// SPDX-License-Identifier: Apache-2.0
/* The workload's commands that take memory of each kind. "free" gives all of it back. */
#include "workload.h"

#include <errno.h>
#include <linux/mempolicy.h>
#include <linux/mman.h>
#include <netinet/in.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#define HELD_MAX 16
#define DESCRIPTORS_MAX 900

static struct mapping {
	void *address;
	size_t size;
	char *start; /* of the part in use, at a huge page's boundary */
	size_t used;
} held[HELD_MAX];
static int held_count;

static int descriptors[DESCRIPTORS_MAX];
static int descriptor_count;

static char block[MIB / 2];

/* What one page of page tables maps. */
static size_t huge_page_bytes(void)
{
	return getpagesize() / sizeof(long) * getpagesize();
}

static struct mapping *hold(size_t size, int protection, int flags)
{
	int sharing = flags & MAP_SHARED ? 0 : MAP_PRIVATE;
	char *memory = mmap(NULL, size, protection, MAP_ANONYMOUS | sharing | flags, -1, 0);

	check(memory != MAP_FAILED && held_count < HELD_MAX, "mmap");
	held[held_count] = (struct mapping){ memory, size, memory, size };
	return &held[held_count++];
}

static struct mapping *allocate(long mib, int advice)
{
	struct mapping *mapping =
		hold(mib * MIB + huge_page_bytes(), PROT_READ | PROT_WRITE, MAP_NORESERVE);

	mapping->start += -(unsigned long)mapping->start % huge_page_bytes();
	mapping->used = mib * MIB;
	madvise(mapping->start, mapping->used, advice);
	for (size_t offset = 0; offset < mapping->used; offset += 4096)
		((volatile char *)mapping->start)[offset] = 1;
	return mapping;
}

static void do_anon(long mib, const char *text)
{
	allocate(mib, MADV_NOHUGEPAGE);
}

/* @text is the milliseconds for each mebibyte. Inlined, so that a stack names the command. */
static inline __attribute__((always_inline)) void fill_slowly(long mib, const char *text, long step)
{
	const struct mapping *mapping = hold(mib * MIB, PROT_READ | PROT_WRITE, MAP_NORESERVE);
	long step_ns = strtol(text, NULL, 10) * 1000000 * step / MIB;
	long due_ns = clock_ns(CLOCK_MONOTONIC);

	madvise(mapping->start, mapping->size, MADV_NOHUGEPAGE);
	for (size_t offset = 0; offset < mapping->size; offset += step) {
		long left_ns;

		memset(mapping->start + offset, 1, step);
		due_ns += step_ns;
		left_ns = due_ns - clock_ns(CLOCK_MONOTONIC);
		if (left_ns > 0)
			usleep(left_ns / 1000);
	}
}

static void do_creep(long mib, const char *text)
{
	fill_slowly(mib, text, MIB);
}

static void do_drip(long mib, const char *text)
{
	fill_slowly(mib, text, 8192);
}

static void do_code(long mib, const char *text)
{
	hold(mib * MIB, PROT_READ | PROT_EXEC, 0);
}

static void do_huge(long mib, const char *text)
{
	allocate(mib, MADV_HUGEPAGE);
}

static void do_shared(long mib, const char *text)
{
	hold(mib * MIB, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE);
}

/* With no node named, every page is misplaced, so this works on a machine of one node too. */
static void do_migrate(long number, const char *text)
{
	for (int i = 0; i < held_count; i++)
		check(!syscall(SYS_mbind, held[i].start, held[i].used, MPOL_LOCAL, NULL, 0,
			       MPOL_MF_MOVE),
		      "mbind");
}

/* "collapsible INDEX" lets khugepaged copy an earlier allocation into huge pages. */
static void do_collapsible(long index, const char *text)
{
	check(!madvise(held[index].start, held[index].used, MADV_HUGEPAGE), "madvise");
}

/* "collapse INDEX" does that copying itself. The kernel gives up easily, so try again. */
static void do_collapse(long index, const char *text)
{
	do_collapsible(index, text);
	while (madvise(held[index].start, held[index].used, MADV_COLLAPSE))
		check(errno == EAGAIN || errno == ENOMEM, "madvise");
}

/* "renew INDEX" gives back the second half of each huge page, and takes it again in small pages. */
static void do_renew(long index, const char *text)
{
	size_t half = huge_page_bytes() / 2;

	for (size_t offset = half; offset < held[index].used; offset += 2 * half) {
		madvise(held[index].start + offset, half, MADV_DONTNEED);
		memset(held[index].start + offset, 1, half);
	}
}

static void keep_one_page_in(const struct mapping *mapping, size_t step)
{
	for (size_t offset = 0; offset < mapping->used; offset += step)
		madvise(mapping->start + offset + getpagesize(), step - getpagesize(),
			MADV_DONTNEED);
}

/* Huge pages of which only the first small page stays mapped. The rest stays charged. */
static void do_holes(long mib, const char *text)
{
	keep_one_page_in(allocate(mib, MADV_HUGEPAGE), huge_page_bytes());
}

/* Frees most of what is held, in such a way that no huge page comes free. */
static void do_fragment(long number, const char *text)
{
	for (int i = 0; i < held_count; i++)
		keep_one_page_in(&held[i], MIB / 4);
}

static void do_mergeable(long mib, const char *text)
{
	allocate(mib, MADV_MERGEABLE);
}

/* "locked MIB MILLISECONDS" takes at least that long for each mebibyte, and never sleeps. */
static void do_locked(long mib, const char *text)
{
	const struct mapping *mapping = hold(mib * MIB, PROT_READ | PROT_WRITE, 0);

	madvise(mapping->start, mapping->size, MADV_NOHUGEPAGE);
	check(!mlock2(mapping->start, mapping->size, MLOCK_ONFAULT), "mlock2");
	for (size_t offset = 0; offset < mapping->size; offset += MIB) {
		long due_ns = clock_ns(CLOCK_MONOTONIC) + strtol(text, NULL, 10) * 1000000;

		memset(mapping->start + offset, 1, MIB);
		while (clock_ns(CLOCK_MONOTONIC) < due_ns)
			continue;
	}
}

static void do_populated(long mib, const char *text)
{
	check(!prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0), "prctl");
	hold(mib * MIB, PROT_READ | PROT_WRITE, MAP_LOCKED);
}

/* Takes and frees a mebibyte at a time, with more on its stack than a sample copies. */
static void do_storm(long mib, const char *text)
{
	volatile char frame[40 * 1024];

	for (size_t i = 0; i < sizeof(frame); i++)
		frame[i] = 1;
	while (mib--) {
		const struct mapping *mapping = hold(MIB, PROT_READ | PROT_WRITE, 0);

		memset(mapping->start, 1, MIB);
		munmap(mapping->address, mapping->size);
		held_count--;
	}
}

/* "foreign MIB DIRECTORY" fills the memory of a child in that cgroup, at the child's cost. */
static void do_foreign(long mib, const char *directory)
{
	const struct mapping *mapping = hold(mib * MIB, PROT_READ | PROT_WRITE, 0);
	pid_t child = fork();

	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		join_cgroup(directory);
		raise(SIGSTOP);
		_exit(0);
	}
	check(child > 0 && waitpid(child, NULL, WUNTRACED) == child, "fork");
	for (size_t offset = 0; offset < mapping->size; offset += sizeof(block))
		check(process_vm_writev(child, &(struct iovec){ block, sizeof(block) }, 1,
					&(struct iovec){ mapping->start + offset, sizeof(block) },
					1, 0) == sizeof(block),
		      "process_vm_writev");
}

static void do_hugetlb(long mib, const char *text)
{
	hold(mib * MIB, PROT_READ | PROT_WRITE, MAP_HUGETLB | MAP_POPULATE);
}

static void do_swapped(long mib, const char *text)
{
	const struct mapping *mapping = allocate(mib, MADV_NOHUGEPAGE);

	check(!madvise(mapping->start, mapping->used, MADV_PAGEOUT), "madvise");
}

/* Page tables alone: a read maps the shared page of zeroes. */
static void do_tables(long mib, const char *text)
{
	size_t step = huge_page_bytes();
	const struct mapping *mapping =
		hold(mib * MIB / getpagesize() * step, PROT_READ, MAP_NORESERVE);

	madvise(mapping->start, mapping->size, MADV_NOHUGEPAGE);
	for (size_t offset = 0; offset < mapping->size; offset += step)
		(void)((volatile char *)mapping->start)[offset];
}

static int keep(int fd)
{
	check(fd >= 0 && descriptor_count < DESCRIPTORS_MAX, "descriptor");
	descriptors[descriptor_count++] = fd;
	return fd;
}

static void do_pipes(long mib, const char *text)
{
	while (mib--) {
		int ends[2];

		check(!pipe2(ends, O_CLOEXEC) && fcntl(ends[1], F_SETPIPE_SZ, MIB) > 0, "pipe");
		keep(ends[0]);
		for (size_t done = 0; done < MIB; done += sizeof(block))
			check(write(ends[1], block, sizeof(block)) == sizeof(block), "write");
		close(ends[1]);
	}
}

/* Returns the sending end of a connection on loopback, whose other end has room for a block. */
static int connect_pair(void)
{
	struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	int sender = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	socklen_t size = sizeof(address);

	check(!setsockopt(listener, SOL_SOCKET, SO_RCVBUFFORCE, &(int){ 2 * MIB }, sizeof(int)) &&
		      !bind(listener, (void *)&address, size) && !listen(listener, 1) &&
		      !getsockname(listener, (void *)&address, &size) &&
		      !connect(sender, (void *)&address, size),
	      "connect");
	keep(accept4(listener, NULL, NULL, SOCK_CLOEXEC));
	close(listener);
	return keep(sender);
}

static void send_blocks(const int *senders, long count)
{
	for (long i = 0; i < count; i++)
		check(write(senders[i], block, sizeof(block)) == sizeof(block), "send");
}

/*
 * "sockets MIB [DIRECTORY]" fills TCP buffers: itself, or asleep while a child in that cgroup does.
 */
static void do_sockets(long mib, const char *directory)
{
	int senders[DESCRIPTORS_MAX / 2];
	long count = mib * MIB / (long)sizeof(block);
	int status;

	for (long i = 0; i < count; i++)
		senders[i] = connect_pair();
	if (!*directory) {
		send_blocks(senders, count);
		return;
	}
	if (!fork()) {
		join_cgroup(directory);
		send_blocks(senders, count);
		_exit(0);
	}
	check(wait(&status) > 0 && !status, "sender");
}

static void do_free(long number, const char *text)
{
	for (; held_count; held_count--)
		munmap(held[held_count - 1].address, held[held_count - 1].size);
	while (descriptor_count)
		close(descriptors[--descriptor_count]);
}

/* "drop INDEX MIB" frees the start of an earlier allocation. */
static void do_drop(long index, const char *text)
{
	check(!munmap(held[index].start, strtol(text, NULL, 10) * MIB), "munmap");
}

const struct command memory_commands[] = {
	{ "anon", do_anon },
	{ "creep", do_creep },
	{ "code", do_code },
	{ "huge", do_huge },
	{ "shared", do_shared },
	{ "migrate", do_migrate },
	{ "collapsible", do_collapsible },
	{ "collapse", do_collapse },
	{ "renew", do_renew },
	{ "holes", do_holes },
	{ "fragment", do_fragment },
	{ "locked", do_locked },
	{ "hugetlb", do_hugetlb },
	{ "swapped", do_swapped },
	{ "tables", do_tables },
	{ "pipes", do_pipes },
	{ "sockets", do_sockets },
	{ "free", do_free },
	{ "drop", do_drop },
	{ "mergeable", do_mergeable },
	{ "drip", do_drip },
	{ "populated", do_populated },
	{ "storm", do_storm },
	{ "foreign", do_foreign },
	{},
};
