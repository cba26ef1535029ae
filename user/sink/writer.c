// SPDX-License-Identifier: Apache-2.0
#include "sink/writer.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/privileges.h"
#include "base/thread.h"
#include "base/util.h"

#define FILE_CHUNK_BYTES 65536
#define PATIENCE_US (2 * US_PER_S)

/*
 * Whole lines, written in one call. A pipe takes PIPE_BUF bytes or none, so whoever reads it, and
 * whenever we stop, it holds no half line.
 */
struct chunk {
	struct chunk *prev, *next;
	size_t size;
	size_t length;
	unsigned int lines;
	char text[];
};

struct writer {
	struct logfile file;
	size_t chunk_bytes;
	int work_fd;
	int broken_fd;
	pthread_t thread;

	pthread_mutex_t lock;
	pthread_cond_t progress;
	struct chunk *queue;
	struct chunk *writing;
	uint64_t queued_bytes; /* with the chunk being written */
	int failure;
	bool stopping;
};

static bool is_stopping(struct writer *writer)
{
	return __atomic_load_n(&writer->stopping, __ATOMIC_RELAXED);
}

static int write_all(struct writer *writer, const char *text, size_t length)
{
	while (length) {
		ssize_t written;

		if (is_stopping(writer))
			return -ECANCELED;
		written = write(writer->file.fd, text, length);
		if (written >= 0) {
			text += written;
			length -= written;
		} else if (errno == EAGAIN) {
			poll(&(struct pollfd){ .fd = writer->file.fd, .events = POLLOUT }, 1, -1);
		} else if (errno != EINTR) {
			return -errno;
		}
	}
	return 0;
}

/* Also watches the reader, who may leave while there is nothing to say for ten minutes. */
static int wait_for_work(struct writer *writer)
{
	struct pollfd fds[] = { { .fd = writer->work_fd, .events = POLLIN },
				{ .fd = writer->file.fd } };
	eventfd_t count;

	if (poll(fds, ARRAY_SIZE(fds), -1) <= 0)
		return 0;
	if (fds[1].revents)
		return fds[1].revents & POLLNVAL ? -EBADF : -EPIPE;
	eventfd_read(writer->work_fd, &count);
	return 0;
}

/* Frees the chunk that was written, and takes the next, if there is one. */
static struct chunk *next_chunk(struct writer *writer)
{
	struct chunk *chunk;

	pthread_mutex_lock(&writer->lock);
	if (writer->writing)
		writer->queued_bytes -= writer->writing->length;
	free(writer->writing);
	chunk = writer->writing = writer->queue;
	if (chunk)
		DL_DELETE(writer->queue, chunk);
	pthread_cond_signal(&writer->progress);
	pthread_mutex_unlock(&writer->lock);
	return chunk;
}

static void *run(void *context)
{
	struct writer *writer = context;
	int result = 0;

	privileges_keep_only(writer->file.path ? PRIVILEGES_TO_WRITE : 0);
	while (!result && !is_stopping(writer)) {
		const struct chunk *chunk = next_chunk(writer);

		logfile_follow(&writer->file);
		result = chunk ? write_all(writer, chunk->text, chunk->length) :
				 wait_for_work(writer);
	}
	pthread_mutex_lock(&writer->lock);
	writer->failure = result;
	pthread_cond_signal(&writer->progress);
	pthread_mutex_unlock(&writer->lock);
	eventfd_write(writer->broken_fd, 1);
	return NULL;
}

static void writer_free(struct writer *writer)
{
	struct chunk *chunk;
	struct chunk *next;

	DL_FOREACH_SAFE(writer->queue, chunk, next)
		free(chunk);
	free(writer->writing);
	close_fd(&writer->work_fd);
	close_fd(&writer->broken_fd);
	free(writer);
}

int writer_start(const struct logfile *file, struct writer **started)
{
	struct writer *writer = calloc(1, sizeof(*writer));
	struct stat status;
	int result;

	if (!writer)
		return -ENOMEM;
	writer->file = *file;
	writer->chunk_bytes =
		!fstat(file->fd, &status) && S_ISREG(status.st_mode) ? FILE_CHUNK_BYTES : PIPE_BUF;
	writer->work_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	writer->broken_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	result = writer->work_fd < 0 || writer->broken_fd < 0 ? -errno : 0;
	pthread_mutex_init(&writer->lock, NULL);
	thread_init_condition(&writer->progress);

	if (!result)
		result = thread_start(&writer->thread, run, writer);
	if (result)
		writer_free(writer);
	else
		*started = writer;
	return result;
}

static struct chunk *chunk_with_room(struct writer *writer, size_t length)
{
	struct chunk *chunk = writer->queue ? writer->queue->prev : NULL;
	size_t size = MAX(writer->chunk_bytes, length);

	if (writer->queue && chunk->size - chunk->length >= length)
		return chunk;
	chunk = malloc(sizeof(*chunk) + size);
	if (chunk) {
		*chunk = (struct chunk){ .size = size };
		DL_APPEND(writer->queue, chunk);
	}
	return chunk;
}

int writer_put(struct writer *writer, const char *line)
{
	size_t length = strlen(line) + 1;
	struct chunk *chunk;
	bool was_idle;

	pthread_mutex_lock(&writer->lock);
	was_idle = !writer->queued_bytes;
	chunk = chunk_with_room(writer, length);
	if (chunk) {
		*(char *)mempcpy(chunk->text + chunk->length, line, length - 1) = '\n';
		chunk->length += length;
		chunk->lines++;
		writer->queued_bytes += length;
	}
	pthread_mutex_unlock(&writer->lock);
	if (was_idle)
		eventfd_write(writer->work_fd, 1);
	return chunk ? 0 : -ENOMEM;
}

void writer_reopen(struct writer *writer)
{
	eventfd_write(writer->work_fd, 1);
}

uint64_t writer_queued_bytes(struct writer *writer)
{
	uint64_t bytes;

	pthread_mutex_lock(&writer->lock);
	bytes = writer->queued_bytes;
	pthread_mutex_unlock(&writer->lock);
	return bytes;
}

/* Call with the lock held. */
static int wait_below(struct writer *writer, uint64_t bytes, bool patient)
{
	while (writer->queued_bytes >= bytes && !writer->failure) {
		uint64_t deadline_us = clock_monotonic_us() + PATIENCE_US;

		if (!thread_wait(&writer->progress, &writer->lock, deadline_us) && !patient)
			return -ETIMEDOUT;
	}
	return writer->failure;
}

void writer_wait_below(struct writer *writer, uint64_t bytes)
{
	pthread_mutex_lock(&writer->lock);
	wait_below(writer, bytes, true);
	pthread_mutex_unlock(&writer->lock);
}

int writer_failure(struct writer *writer)
{
	int failure;

	pthread_mutex_lock(&writer->lock);
	failure = writer->failure;
	pthread_mutex_unlock(&writer->lock);
	return failure;
}

int writer_broken_fd(const struct writer *writer)
{
	return writer->broken_fd;
}

int writer_stop(struct writer *writer, bool patient, uint64_t *unwritten)
{
	bool ended;
	const struct chunk *chunk;
	int result;

	pthread_mutex_lock(&writer->lock);
	result = wait_below(writer, 1, patient);
	pthread_mutex_unlock(&writer->lock);
	__atomic_store_n(&writer->stopping, true, __ATOMIC_RELAXED);
	ended = thread_join(writer->thread, PATIENCE_US, true);

	pthread_mutex_lock(&writer->lock);
	*unwritten = writer->writing ? writer->writing->lines : 0;
	DL_FOREACH(writer->queue, chunk)
		*unwritten += chunk->lines;
	pthread_mutex_unlock(&writer->lock);
	if (ended)
		writer_free(writer);
	return result;
}
