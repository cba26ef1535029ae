// SPDX-License-Identifier: Apache-2.0
#include "sink/delivery_thread.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/privileges.h"
#include "base/thread.h"
#include "sink/quota.h"

#define FAREWELL_US (3 * US_PER_S)
#define IDLE_MS 60000

/* Grist drops new events with this many unsent, and has no time by which to place late ones. */
#define GRIST_BACKLOG_MAX 25

struct delivery_thread {
	struct delivery_thread_config config;
	struct receiver_config receivers[RECEIVERS_MAX];
	size_t count;
	struct outbox *outbox;
	CURLM *multi;
	struct sender *senders;
	struct quota quotas[RECEIVERS_MAX];
	uint64_t retry_us;
	pthread_t thread;
	int wake_fd;

	pthread_mutex_t lock;
	struct parcel *queue;
	uint64_t queued_bytes;
	bool is_behind; /* @stats lack some parcel that has been posted */
	pthread_cond_t published;
	bool stopping;
	struct delivery_thread_stats stats;
};

static uint64_t parcel_bytes(const struct parcel *parcel)
{
	return sizeof(*parcel) + (parcel->json ? strlen(parcel->json) : 0) +
	       (parcel->line ? strlen(parcel->line) : 0);
}

void delivery_thread_post(struct delivery_thread *thread, struct parcel *parcel)
{
	bool was_empty;
	bool fits;

	pthread_mutex_lock(&thread->lock);
	was_empty = !thread->queue;
	fits = parcel &&
	       thread->queued_bytes < priority_share(parcel->priority, thread->config.queue_bytes);
	if (fits) {
		DL_APPEND(thread->queue, parcel);
		thread->queued_bytes += parcel_bytes(parcel);
		thread->is_behind = true;
	} else if (!parcel || !parcel->memo.erase) {
		thread->stats.dropped++;
	}
	pthread_mutex_unlock(&thread->lock);
	if (!fits)
		parcel_free(parcel);
	else if (was_empty)
		eventfd_write(thread->wake_fd, 1);
}

void delivery_thread_read_stats(struct delivery_thread *thread, struct delivery_thread_stats *stats)
{
	pthread_mutex_lock(&thread->lock);
	*stats = thread->stats;
	pthread_mutex_unlock(&thread->lock);
}

void delivery_thread_await_stats(struct delivery_thread *thread)
{
	uint64_t deadline_us = clock_monotonic_us() + FAREWELL_US;

	pthread_mutex_lock(&thread->lock);
	while (thread->is_behind && thread_wait(&thread->published, &thread->lock, deadline_us))
		continue;
	pthread_mutex_unlock(&thread->lock);
}

static void publish_stats(struct delivery_thread *thread)
{
	const struct outbox_stats *outbox = outbox_stats(thread->outbox);

	pthread_mutex_lock(&thread->lock);
	thread->stats.outbox = *outbox;
	for (size_t i = 0; i < thread->count; i++) {
		thread->stats.sent[i] = thread->senders[i].counts;
		thread->stats.capped[i] = thread->quotas[i].withheld;
	}
	thread->is_behind = thread->queue;
	pthread_cond_signal(&thread->published);
	pthread_mutex_unlock(&thread->lock);
}

/* Takes receiver @index off the parcels that it may not have. Returns whether any is left. */
static bool admit(struct delivery_thread *thread, size_t index, struct parcel *parcels)
{
	uint64_t backlog = thread->stats.outbox.queues[index].events;
	bool is_grist = thread->receivers[index].wire == WIRE_GRIST;
	struct parcel *parcel;
	uint64_t admitted = 0;

	DL_FOREACH(parcels, parcel) {
		if (!(parcel->receivers & BIT(index)))
			continue;
		if (is_grist && backlog + admitted >= GRIST_BACKLOG_MAX) {
			thread->senders[index].counts.refused++;
		} else if (quota_take(&thread->quotas[index], clock_monotonic_us())) {
			admitted++;
			continue;
		}
		parcel->receivers &= ~BIT(index);
	}
	return admitted > 0;
}

static void store_and_print(struct delivery_thread *thread, struct parcel *parcels)
{
	struct parcel *parcel;
	struct parcel *next;
	uint64_t bytes = 0;

	DL_FOREACH(parcels, parcel)
		bytes += parcel_bytes(parcel);
	for (size_t i = 0; i < thread->count; i++) {
		if (!admit(thread, i, parcels))
			continue;
		sender_notify(&thread->senders[i], clock_monotonic_us());
		parcel = thread->receivers[i].max_per_hour ? calloc(1, sizeof(*parcel)) : NULL;
		if (parcel) {
			parcel->memo = quota_memo(&thread->quotas[i]);
			DL_APPEND(parcels, parcel);
		}
	}
	outbox_commit(thread->outbox, parcels);

	DL_FOREACH_SAFE(parcels, parcel, next) {
		if (parcel->line)
			output_offer(thread->config.output, parcel->priority, parcel->line);
		parcel_free(parcel);
	}
	pthread_mutex_lock(&thread->lock);
	thread->queued_bytes -= bytes;
	pthread_mutex_unlock(&thread->lock);
}

/* Returns whether the agent is stopping. */
static bool take_parcels(struct delivery_thread *thread)
{
	struct parcel *parcels;
	eventfd_t count;
	bool stopping;

	eventfd_read(thread->wake_fd, &count);
	pthread_mutex_lock(&thread->lock);
	parcels = thread->queue;
	thread->queue = NULL;
	stopping = thread->stopping;
	pthread_mutex_unlock(&thread->lock);
	if (parcels)
		store_and_print(thread, parcels);
	return stopping;
}

static void advance_requests(struct delivery_thread *thread)
{
	const CURLMsg *message;
	int unused;

	for (size_t i = 0; i < thread->count; i++)
		sender_step(&thread->senders[i], clock_monotonic_us());
	if (!thread->multi)
		return;
	libcurl.multi_perform(thread->multi, &unused);
	while ((message = libcurl.multi_info_read(thread->multi, &unused))) {
		struct sender *sender = thread->senders;

		while (sender->request.easy != message->easy_handle)
			sender++;
		sender_finish(sender, message->data.result, clock_monotonic_us());
	}
}

/* Waits for work, but not past @limit_us. False if there will be none before then. */
static bool wait_for_work(struct delivery_thread *thread, uint64_t limit_us, bool stopping)
{
	struct curl_waitfd wake = { .fd = thread->wake_fd, .events = CURL_WAIT_POLLIN };
	uint64_t now_us = clock_monotonic_us();
	uint64_t until_us = limit_us;
	bool in_flight = false;
	int timeout_ms;

	for (size_t i = 0; i < thread->count; i++) {
		const struct sender *sender = &thread->senders[i];

		in_flight |= sender->in_flight;
		/* A receiver that fails its last try has had its chance. */
		if (!sender->in_flight && sender->due_us && !(stopping && sender->due_us > now_us))
			until_us = MIN(until_us, sender->due_us);
	}
	if (stopping && (now_us >= limit_us || (!in_flight && until_us == limit_us)))
		return false;
	timeout_ms = (int)MIN(howmany(subtract_or_zero(until_us, now_us), US_PER_MS), IDLE_MS);
	if (thread->multi)
		libcurl.multi_poll(thread->multi, &wake, 1, timeout_ms, NULL);
	else
		poll(&(struct pollfd){ .fd = thread->wake_fd, .events = POLLIN }, 1, timeout_ms);
	return true;
}

static bool is_disk_failing(const struct delivery_thread *thread)
{
	return thread->config.outbox.directory && !thread->stats.outbox.on_disk;
}

/* A queue that could not be read looked empty, so each sender has to look again. */
static void retry_disk(struct delivery_thread *thread)
{
	uint64_t now_us = clock_monotonic_us();

	if (now_us < thread->retry_us)
		return;
	thread->retry_us = now_us + OUTBOX_RETRY_US;
	outbox_mend(thread->outbox, false);
	for (size_t i = 0; i < thread->count; i++)
		sender_notify(&thread->senders[i], now_us);
}

static void *run(void *context)
{
	struct delivery_thread *thread = context;
	uint64_t limit_us = UINT64_MAX;
	bool stopping = false;

	privileges_keep_only(privileges_to_read() |
			     (thread->config.outbox.directory ? PRIVILEGES_TO_WRITE : 0));
	do {
		if (take_parcels(thread) && !stopping) {
			stopping = true;
			limit_us = clock_monotonic_us() + FAREWELL_US;
			for (size_t i = 0; i < thread->count; i++)
				sender_hurry(&thread->senders[i], clock_monotonic_us());
		}
		if (!stopping && is_disk_failing(thread))
			retry_disk(thread);
		advance_requests(thread);
		publish_stats(thread);
		if (!stopping)
			limit_us = is_disk_failing(thread) ? thread->retry_us : UINT64_MAX;
	} while (wait_for_work(thread, limit_us, stopping));
	outbox_mend(thread->outbox, true);
	publish_stats(thread);
	return NULL;
}

static void delivery_thread_free(struct delivery_thread *thread)
{
	for (size_t i = 0; thread->senders && i < thread->count; i++)
		sender_release(&thread->senders[i]);
	free(thread->senders);
	if (thread->multi)
		libcurl.multi_cleanup(thread->multi);
	outbox_close(thread->outbox);
	close_fd(&thread->wake_fd);
	free(thread);
}

static int open_senders(struct delivery_thread *thread, struct error *error)
{
	int result = libcurl_load(error);

	if (result)
		return result == -EINVAL ? -EIO : result;
	thread->multi = libcurl.multi_init();
	thread->senders = calloc(thread->count, sizeof(*thread->senders));
	if (!thread->multi || !thread->senders)
		return error_no_memory(error);
	for (size_t i = 0; !result && i < thread->count; i++) {
		struct receiver_config *receiver = &thread->receivers[i];

		*receiver = thread->config.outbox.receivers[i];
		if (!receiver->installation_id)
			receiver->installation_id = (char *)outbox_installation_id(thread->outbox);
		quota_init(&thread->quotas[i], receiver);
		outbox_each_memo(thread->outbox, quota_recall, &thread->quotas[i]);
		result = sender_init(&thread->senders[i], receiver, i, thread->outbox,
				     thread->multi, error);
	}
	return result;
}

int delivery_thread_start(const struct delivery_thread_config *config, store_memo_visitor *visit,
			  void *context, struct delivery_thread **started, struct error *error)
{
	struct delivery_thread *thread = calloc(1, sizeof(*thread));
	int result;

	if (!thread)
		return error_no_memory(error);
	thread->config = *config;
	thread->count = config->outbox.receiver_count;
	pthread_mutex_init(&thread->lock, NULL);
	thread_init_condition(&thread->published);
	thread->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	result = thread->wake_fd < 0 ? error_errno(error, -errno, "cannot make an eventfd") :
				       outbox_open(&config->outbox, &thread->outbox, error);
	if (!result && thread->count)
		result = open_senders(thread, error);
	if (!result) {
		outbox_each_memo(thread->outbox, visit, context);
		publish_stats(thread);
		result = thread_start(&thread->thread, run, thread);
		if (result)
			error_errno(error, result, "cannot start the delivery thread");
	}
	if (result)
		delivery_thread_free(thread);
	else
		*started = thread;
	return result;
}

static void report_leftovers(const struct delivery_thread *thread)
{
	const struct outbox_stats *stats = &thread->stats.outbox;
	uint64_t waiting = 0;

	for (size_t i = 0; i < thread->count; i++)
		waiting += stats->queues[i].events;
	if (stats->in_memory)
		log_warning("%" PRIu64 " undelivered events are lost%s", stats->in_memory,
			    thread->config.outbox.directory ? "" : "; --state-dir would keep them");
	if (waiting > stats->in_memory)
		log_warning("%" PRIu64 " undelivered events wait in %s for the next run",
			    waiting - stats->in_memory, thread->config.outbox.directory);
}

bool delivery_thread_stop(struct delivery_thread *thread)
{
	pthread_mutex_lock(&thread->lock);
	thread->stopping = true;
	pthread_mutex_unlock(&thread->lock);
	eventfd_write(thread->wake_fd, 1);
	if (!thread_join(thread->thread, 5 * FAREWELL_US, false))
		return false;
	report_leftovers(thread);
	delivery_thread_free(thread);
	return true;
}
