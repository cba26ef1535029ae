// SPDX-License-Identifier: Apache-2.0
#include "doctor/root_threads.h"

#include <fcntl.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/file.h"

/* Any part of them gives a lower bound. */
#define THREADS_MAX 8192

static int by_tid(const void *left, const void *right)
{
	return ((const struct thread_time *)left)->tid - ((const struct thread_time *)right)->tid;
}

static bool read_thread(const char *line, struct thread_time *thread)
{
	char path[64];
	char text[128];

	thread->tid = (pid_t)strtol(line, NULL, 10);
	snprintf(path, sizeof(path), "/proc/%d/task/%d/schedstat", thread->tid, thread->tid);
	return !file_read(AT_FDCWD, path, text, sizeof(text)) &&
	       file_number(text, &thread->runtime_ns);
}

void root_threads_read(struct root_threads *snapshot, const struct cgroup_layout *layout)
{
	CLEANUP(close_fd) int fd = hierarchy_open(&layout->rows, "/", "cgroup.threads");
	CLEANUP(close_file) FILE *list = fd < 0 ? NULL : fdopen(fd, "r");
	char line[32];

	root_threads_release(snapshot);
	if (!list)
		return;
	take_fd(&fd);
	snapshot->threads = calloc(THREADS_MAX, sizeof(*snapshot->threads));
	if (!snapshot->threads)
		return;
	while (snapshot->count < THREADS_MAX && fgets(line, sizeof(line), list))
		snapshot->count += read_thread(line, &snapshot->threads[snapshot->count]);
	qsort(snapshot->threads, snapshot->count, sizeof(*snapshot->threads), by_tid);
}

uint64_t root_threads_growth_us(const struct root_threads *earlier,
				const struct root_threads *later)
{
	uint64_t growth_ns = 0;

	for (size_t i = 0; earlier->count && i < later->count; i++) {
		const struct thread_time *now = &later->threads[i];
		const struct thread_time *then =
			bsearch(now, earlier->threads, earlier->count, sizeof(*now), by_tid);

		if (then)
			growth_ns += subtract_or_zero(now->runtime_ns, then->runtime_ns);
	}
	return growth_ns / NS_PER_US;
}

void root_threads_release(struct root_threads *snapshot)
{
	free(snapshot->threads);
	*snapshot = (struct root_threads){};
}
