// SPDX-License-Identifier: Apache-2.0
#include "sink/courier.h"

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

struct courier {
	struct courier_config config;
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
	bool stopping;
	struct courier_stats stats;
};

static uint64_t parcel_bytes(const struct parcel *parcel)
{
	return sizeof(*parcel) + (parcel->json ? strlen(parcel->json) : 0) +
	       (parcel->line ? strlen(parcel->line) : 0);
}

void courier_post(struct courier *courier, struct parcel *parcel)
{
	bool was_empty;
	bool fits;

	pthread_mutex_lock(&courier->lock);
	was_empty = !courier->queue;
	fits = parcel && courier->queued_bytes <
				 priority_share(parcel->priority, courier->config.queue_bytes);
	if (fits) {
		DL_APPEND(courier->queue, parcel);
		courier->queued_bytes += parcel_bytes(parcel);
	} else if (!parcel || !parcel->memo.erase) {
		courier->stats.dropped++;
	}
	pthread_mutex_unlock(&courier->lock);
	if (!fits)
		parcel_free(parcel);
	else if (was_empty)
		eventfd_write(courier->wake_fd, 1);
}

void courier_read_stats(struct courier *courier, struct courier_stats *stats)
{
	pthread_mutex_lock(&courier->lock);
	*stats = courier->stats;
	pthread_mutex_unlock(&courier->lock);
}

static void publish_stats(struct courier *courier)
{
	const struct outbox_stats *outbox = outbox_stats(courier->outbox);

	pthread_mutex_lock(&courier->lock);
	courier->stats.outbox = *outbox;
	for (size_t i = 0; i < courier->count; i++) {
		courier->stats.sent[i] = courier->senders[i].counts;
		courier->stats.capped[i] = courier->quotas[i].withheld;
	}
	pthread_mutex_unlock(&courier->lock);
}

/* Takes receiver @index off the parcels that it may not have. Returns whether any is left. */
static bool admit(struct courier *courier, size_t index, struct parcel *parcels)
{
	uint64_t backlog = courier->stats.outbox.queues[index].events;
	bool is_grist = courier->receivers[index].wire == WIRE_GRIST;
	struct parcel *parcel;
	uint64_t admitted = 0;

	DL_FOREACH(parcels, parcel) {
		if (!(parcel->receivers & BIT(index)))
			continue;
		if (is_grist && backlog + admitted >= GRIST_BACKLOG_MAX) {
			courier->senders[index].counts.refused++;
		} else if (quota_take(&courier->quotas[index], clock_monotonic_us())) {
			admitted++;
			continue;
		}
		parcel->receivers &= ~BIT(index);
	}
	return admitted > 0;
}

static void store_and_print(struct courier *courier, struct parcel *parcels)
{
	struct parcel *parcel;
	struct parcel *next;
	uint64_t bytes = 0;

	DL_FOREACH(parcels, parcel)
		bytes += parcel_bytes(parcel);
	for (size_t i = 0; i < courier->count; i++) {
		if (!admit(courier, i, parcels))
			continue;
		sender_notify(&courier->senders[i], clock_monotonic_us());
		parcel = courier->receivers[i].max_per_hour ? calloc(1, sizeof(*parcel)) : NULL;
		if (parcel) {
			parcel->memo = quota_memo(&courier->quotas[i]);
			DL_APPEND(parcels, parcel);
		}
	}
	outbox_commit(courier->outbox, parcels);

	DL_FOREACH_SAFE(parcels, parcel, next) {
		if (parcel->line)
			output_offer(courier->config.output, parcel->priority, parcel->line);
		parcel_free(parcel);
	}
	pthread_mutex_lock(&courier->lock);
	courier->queued_bytes -= bytes;
	pthread_mutex_unlock(&courier->lock);
}

/* Returns whether the agent is stopping. */
static bool take_parcels(struct courier *courier)
{
	struct parcel *parcels;
	eventfd_t count;
	bool stopping;

	eventfd_read(courier->wake_fd, &count);
	pthread_mutex_lock(&courier->lock);
	parcels = courier->queue;
	courier->queue = NULL;
	stopping = courier->stopping;
	pthread_mutex_unlock(&courier->lock);
	if (parcels)
		store_and_print(courier, parcels);
	return stopping;
}

static void advance_requests(struct courier *courier)
{
	const CURLMsg *message;
	int unused;

	for (size_t i = 0; i < courier->count; i++)
		sender_step(&courier->senders[i], clock_monotonic_us());
	if (!courier->multi)
		return;
	libcurl.multi_perform(courier->multi, &unused);
	while ((message = libcurl.multi_info_read(courier->multi, &unused))) {
		struct sender *sender = courier->senders;

		while (sender->request.easy != message->easy_handle)
			sender++;
		sender_finish(sender, message->data.result, clock_monotonic_us());
	}
}

/* Waits for work, but not past @limit_us. False if there will be none before then. */
static bool wait_for_work(struct courier *courier, uint64_t limit_us, bool stopping)
{
	struct curl_waitfd wake = { .fd = courier->wake_fd, .events = CURL_WAIT_POLLIN };
	uint64_t now_us = clock_monotonic_us();
	uint64_t until_us = limit_us;
	bool in_flight = false;
	int timeout_ms;

	for (size_t i = 0; i < courier->count; i++) {
		const struct sender *sender = &courier->senders[i];

		in_flight |= sender->in_flight;
		/* A receiver that fails its last try has had its chance. */
		if (!sender->in_flight && sender->due_us && !(stopping && sender->due_us > now_us))
			until_us = MIN(until_us, sender->due_us);
	}
	if (stopping && (now_us >= limit_us || (!in_flight && until_us == limit_us)))
		return false;
	timeout_ms = (int)MIN(howmany(subtract_or_zero(until_us, now_us), US_PER_MS), IDLE_MS);
	if (courier->multi)
		libcurl.multi_poll(courier->multi, &wake, 1, timeout_ms, NULL);
	else
		poll(&(struct pollfd){ .fd = courier->wake_fd, .events = POLLIN }, 1, timeout_ms);
	return true;
}

static bool is_disk_failing(const struct courier *courier)
{
	return courier->config.outbox.directory && !courier->stats.outbox.on_disk;
}

/* A queue that could not be read looked empty, so each sender has to look again. */
static void retry_disk(struct courier *courier)
{
	uint64_t now_us = clock_monotonic_us();

	if (now_us < courier->retry_us)
		return;
	courier->retry_us = now_us + OUTBOX_RETRY_US;
	outbox_mend(courier->outbox, false);
	for (size_t i = 0; i < courier->count; i++)
		sender_notify(&courier->senders[i], now_us);
}

static void *run(void *context)
{
	struct courier *courier = context;
	uint64_t limit_us = UINT64_MAX;
	bool stopping = false;

	privileges_keep_only(privileges_to_read() |
			     (courier->config.outbox.directory ? PRIVILEGES_TO_WRITE : 0));
	do {
		if (take_parcels(courier) && !stopping) {
			stopping = true;
			limit_us = clock_monotonic_us() + FAREWELL_US;
			for (size_t i = 0; i < courier->count; i++)
				sender_hurry(&courier->senders[i], clock_monotonic_us());
		}
		if (!stopping && is_disk_failing(courier))
			retry_disk(courier);
		advance_requests(courier);
		publish_stats(courier);
		if (!stopping)
			limit_us = is_disk_failing(courier) ? courier->retry_us : UINT64_MAX;
	} while (wait_for_work(courier, limit_us, stopping));
	outbox_mend(courier->outbox, true);
	publish_stats(courier);
	return NULL;
}

static void courier_free(struct courier *courier)
{
	for (size_t i = 0; courier->senders && i < courier->count; i++)
		sender_release(&courier->senders[i]);
	free(courier->senders);
	if (courier->multi)
		libcurl.multi_cleanup(courier->multi);
	outbox_close(courier->outbox);
	close_fd(&courier->wake_fd);
	free(courier);
}

static int open_senders(struct courier *courier, struct error *error)
{
	int result = libcurl_load(error);

	if (result)
		return result == -EINVAL ? -EIO : result;
	courier->multi = libcurl.multi_init();
	courier->senders = calloc(courier->count, sizeof(*courier->senders));
	if (!courier->multi || !courier->senders)
		return error_no_memory(error);
	for (size_t i = 0; !result && i < courier->count; i++) {
		struct receiver_config *receiver = &courier->receivers[i];

		*receiver = courier->config.outbox.receivers[i];
		if (!receiver->installation_id)
			receiver->installation_id = (char *)outbox_installation_id(courier->outbox);
		quota_init(&courier->quotas[i], receiver);
		outbox_each_memo(courier->outbox, quota_recall, &courier->quotas[i]);
		result = sender_init(&courier->senders[i], receiver, i, courier->outbox,
				     courier->multi, error);
	}
	return result;
}

int courier_start(const struct courier_config *config, store_memo_visitor *visit, void *context,
		  struct courier **started, struct error *error)
{
	struct courier *courier = calloc(1, sizeof(*courier));
	int result;

	if (!courier)
		return error_no_memory(error);
	courier->config = *config;
	courier->count = config->outbox.receiver_count;
	pthread_mutex_init(&courier->lock, NULL);
	courier->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	result = courier->wake_fd < 0 ? error_errno(error, -errno, "cannot make an eventfd") :
					outbox_open(&config->outbox, &courier->outbox, error);
	if (!result && courier->count)
		result = open_senders(courier, error);
	if (!result) {
		outbox_each_memo(courier->outbox, visit, context);
		publish_stats(courier);
		result = thread_start(&courier->thread, run, courier);
		if (result)
			error_errno(error, result, "cannot start the delivery thread");
	}
	if (result)
		courier_free(courier);
	else
		*started = courier;
	return result;
}

static void report_leftovers(const struct courier *courier)
{
	const struct outbox_stats *stats = &courier->stats.outbox;
	uint64_t waiting = 0;

	for (size_t i = 0; i < courier->count; i++)
		waiting += stats->queues[i].events;
	if (stats->in_memory)
		log_warning("%" PRIu64 " undelivered events are lost%s", stats->in_memory,
			    courier->config.outbox.directory ? "" :
							       "; --state-dir would keep them");
	if (waiting > stats->in_memory)
		log_warning("%" PRIu64 " undelivered events wait in %s for the next run",
			    waiting - stats->in_memory, courier->config.outbox.directory);
}

bool courier_stop(struct courier *courier)
{
	pthread_mutex_lock(&courier->lock);
	courier->stopping = true;
	pthread_mutex_unlock(&courier->lock);
	eventfd_write(courier->wake_fd, 1);
	if (!thread_join(courier->thread, 5 * FAREWELL_US, false))
		return false;
	report_leftovers(courier);
	courier_free(courier);
	return true;
}
