// SPDX-License-Identifier: Apache-2.0
#include "sink/outbox/outbox.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/statedir.h"

struct tier {
	struct store *store;
	unsigned int serial;
	/* A full disk can refuse even a delete, and what was delivered must not go out again. */
	int64_t removed_through[RECEIVERS_MAX];
	int64_t deleted_through[RECEIVERS_MAX];
};

struct outbox {
	struct outbox_config config;
	struct statedir directory;
	struct tier disk;
	struct tier memory;
	unsigned int serials;
	bool disk_failing;
	uint64_t retry_disk_us;
	struct uuid installation_id;
	struct outbox_stats stats;
};

void parcel_free(struct parcel *parcel)
{
	if (!parcel)
		return;
	free(parcel->json);
	free(parcel->line);
	free(parcel);
}

/* Of a configured receiver, else -1. */
static int receiver_index(const struct outbox *outbox, const char *name)
{
	for (size_t i = 0; i < outbox->config.receiver_count; i++) {
		if (strcmp(outbox->config.receivers[i].name, name) == 0)
			return (int)i;
	}
	return -1;
}

static int tier_open(struct outbox *outbox, struct tier *tier, const char *path,
		     struct error *error)
{
	*tier = (struct tier){ .serial = ++outbox->serials };
	return store_open(path, outbox->config.boot_id, &tier->store, error);
}

static void note_failure(struct outbox *outbox, const char *why)
{
	if (!outbox->disk_failing)
		log_warning(
			"cannot keep state in %s: %s. Monitoring goes on; until that is mended, "
			"new events and buckets are kept in memory only",
			outbox->config.directory, why);
	outbox->disk_failing = true;
	outbox->stats.errors++;
	outbox->retry_disk_us = clock_monotonic_us() + OUTBOX_RETRY_US;
}

static int set_aside(struct outbox *outbox, struct error *error)
{
	struct error why = *error;
	int result = statedir_set_aside(&outbox->directory, error);

	if (result)
		return result;
	outbox->stats.errors++;
	log_warning("%s is corrupt (%s). It is kept as %s.corrupt; the events in it are not sent, "
		    "and buckets may be announced again",
		    outbox->directory.database, why.text, outbox->directory.database);
	return 0;
}

/* Returns -EBUSY, with @error, if another agent has the directory. */
static int open_disk(struct outbox *outbox, struct error *error)
{
	int result = statedir_acquire(&outbox->directory, outbox->config.directory, error);

	if (!result)
		result = tier_open(outbox, &outbox->disk, outbox->directory.database, error);
	if (result == -EUCLEAN && !set_aside(outbox, error))
		result = tier_open(outbox, &outbox->disk, outbox->directory.database, error);
	return result;
}

/* Takes note of a failure of @tier's store, if @result is one. Returns @result. */
static int check(struct outbox *outbox, struct tier *tier, int result)
{
	struct error error;

	if (!result)
		return 0;
	if (tier == &outbox->memory) {
		outbox->stats.errors++;
		return result;
	}
	error_set(&error, result, "%s", store_error(tier->store));
	if (result == -EUCLEAN) {
		store_close(tier->store);
		tier->store = NULL;
		if (!set_aside(outbox, &error))
			return result;
	}
	note_failure(outbox, error.text);
	return result;
}

static void warn_of_orphans(void *context, const struct backlog *backlog)
{
	if (receiver_index(context, backlog->receiver) < 0)
		log_warning("%" PRIu64 " stored events wait for the receiver \"%s\", which is not "
			    "configured",
			    backlog->events, backlog->receiver);
}

int outbox_open(const struct outbox_config *config, struct outbox **opened, struct error *error)
{
	struct outbox *outbox = calloc(1, sizeof(*outbox));
	struct store *identity;
	int result;

	if (!outbox)
		return error_no_memory(error);
	outbox->config = *config;
	outbox->directory.fd = -1;
	result = tier_open(outbox, &outbox->memory, NULL, error);
	if (!result && config->directory) {
		result = open_disk(outbox, error);
		if (result && result != -EBUSY) {
			note_failure(outbox, error->text);
			result = 0;
		}
	}
	if (result) {
		outbox_close(outbox);
		return result;
	}
	identity = outbox->disk.store ? outbox->disk.store : outbox->memory.store;
	snprintf(outbox->installation_id.text, sizeof(outbox->installation_id.text), "%s",
		 store_installation_id(identity));
	store_each_backlog(identity, warn_of_orphans, outbox);
	*opened = outbox;
	return 0;
}

static int catch_up_deletes(struct outbox *outbox, struct tier *tier)
{
	for (size_t i = 0; tier->store && i < outbox->config.receiver_count; i++) {
		int result;

		if (tier->deleted_through[i] == tier->removed_through[i])
			continue;
		result = store_delete_through(tier->store, outbox->config.receivers[i].name,
					      tier->removed_through[i]);
		if (result)
			return result;
		tier->deleted_through[i] = tier->removed_through[i];
	}
	return 0;
}

void outbox_close(struct outbox *outbox)
{
	if (!outbox)
		return;
	catch_up_deletes(outbox, &outbox->disk);
	store_close(outbox->disk.store);
	store_close(outbox->memory.store);
	statedir_release(&outbox->directory);
	free(outbox);
}

const char *outbox_installation_id(const struct outbox *outbox)
{
	return outbox->installation_id.text;
}

void outbox_each_memo(struct outbox *outbox, store_memo_visitor *visit, void *context)
{
	if (outbox->disk.store)
		check(outbox, &outbox->disk, store_each_memo(outbox->disk.store, visit, context));
}

static int add_parcel(const struct outbox *outbox, struct store *store, const struct parcel *parcel,
		      uint32_t receivers)
{
	int result = 0;

	for (size_t i = 0; !result && i < outbox->config.receiver_count; i++) {
		if (parcel->receivers & receivers & BIT(i))
			result = store_add_event(store, outbox->config.receivers[i].name,
						 parcel->priority, parcel->json);
	}
	return result;
}

static int make_room(const struct outbox *outbox, struct store *store, uint64_t *evicted)
{
	char name[RECEIVER_NAME_SIZE];
	uint64_t bytes;
	int result;

	while (!(result = store_total_bytes(store, &bytes)) && bytes > outbox->config.max_bytes) {
		int index;

		result = store_evict(store, name);
		if (result)
			break;
		index = receiver_index(outbox, name);
		if (index >= 0)
			evicted[index]++;
	}
	return result == -ENOENT ? 0 : result;
}

static void count_evictions(struct outbox *outbox, const uint64_t *evicted)
{
	for (size_t i = 0; i < outbox->config.receiver_count; i++) {
		if (evicted[i] && !outbox->stats.queues[i].evicted)
			log_warning(
				"the outbox is full, so events for the receiver \"%s\" are being "
				"dropped, samples first; see --outbox-size",
				outbox->config.receivers[i].name);
		outbox->stats.queues[i].evicted += evicted[i];
	}
}

/* Stores the events that are for any of @receivers, and perhaps the memos. */
static int commit_to(struct outbox *outbox, struct tier *tier, const struct parcel *parcels,
		     uint32_t receivers, bool memos)
{
	uint64_t evicted[RECEIVERS_MAX] = {};
	int result = catch_up_deletes(outbox, tier);
	const struct parcel *parcel;

	if (!result)
		result = store_begin(tier->store);
	if (result)
		return check(outbox, tier, result);
	DL_FOREACH(parcels, parcel) {
		if (!result)
			result = add_parcel(outbox, tier->store, parcel, receivers);
		if (!result && memos && parcel->memo.key[0])
			result = store_put_memo(tier->store, &parcel->memo);
	}
	if (!result)
		result = make_room(outbox, tier->store, evicted);
	result = store_end(tier->store, result);
	if (!result)
		count_evictions(outbox, evicted);
	return check(outbox, tier, result);
}

static bool disk_is_worth_a_try(struct outbox *outbox)
{
	struct error error;

	if (!outbox->config.directory || clock_monotonic_us() < outbox->retry_disk_us)
		return false;
	if (!outbox->disk.store && open_disk(outbox, &error))
		note_failure(outbox, error.text);
	return outbox->disk.store != NULL;
}

/* Grist's events carry no time, so one from before a restart would mislead. */
static uint32_t lasting_receivers(const struct outbox *outbox)
{
	uint32_t receivers = 0;

	for (size_t i = 0; i < outbox->config.receiver_count; i++) {
		if (outbox->config.receivers[i].wire != WIRE_GRIST)
			receivers |= BIT(i);
	}
	return receivers;
}

static bool commit_to_disk(struct outbox *outbox, const struct parcel *parcels)
{
	if (!disk_is_worth_a_try(outbox) ||
	    commit_to(outbox, &outbox->disk, parcels, lasting_receivers(outbox), true))
		return false;
	if (outbox->disk_failing)
		log_warning("state is kept in %s again", outbox->config.directory);
	outbox->disk_failing = false;
	return true;
}

void outbox_commit(struct outbox *outbox, const struct parcel *parcels)
{
	uint32_t lasting = lasting_receivers(outbox);
	const struct parcel *parcel;
	bool has_memo = false;
	uint32_t unstored = 0;

	DL_FOREACH(parcels, parcel) {
		unstored |= parcel->receivers;
		has_memo |= parcel->memo.key[0] != '\0';
	}
	/* Memos that wait in memory are older than these, and so have to go first. */
	if (outbox->disk_failing)
		outbox_mend(outbox, false);
	if ((unstored & lasting || has_memo) && commit_to_disk(outbox, parcels)) {
		unstored &= ~lasting;
		has_memo = false;
	}
	if (unstored || has_memo)
		commit_to(outbox, &outbox->memory, parcels, unstored, has_memo);
}

/* What is in memory, as parcels again. */
struct salvage {
	struct parcel *parcels;
	uint32_t receiver;
	bool incomplete;
};

static struct parcel *salvage_one(struct salvage *salvage)
{
	struct parcel *parcel = calloc(1, sizeof(*parcel));

	if (parcel)
		DL_APPEND(salvage->parcels, parcel);
	salvage->incomplete |= !parcel;
	return parcel;
}

static void salvage_memo(void *salvage, const struct memo *memo)
{
	struct parcel *parcel = salvage_one(salvage);

	if (parcel)
		parcel->memo = *memo;
}

static bool salvage_event(void *context, int64_t id, enum priority priority, const char *json)
{
	struct salvage *salvage = context;
	struct parcel *parcel = salvage_one(salvage);

	if (!parcel)
		return false;
	parcel->priority = priority;
	parcel->json = strdup(json);
	parcel->receivers = parcel->json ? salvage->receiver : 0;
	salvage->incomplete |= !parcel->json;
	return true;
}

void outbox_mend(struct outbox *outbox, bool closing)
{
	uint32_t receivers = closing ? lasting_receivers(outbox) : 0;
	const struct receiver_config *configs = outbox->config.receivers;
	struct store *memory = outbox->memory.store;
	struct salvage salvage = {};
	struct parcel *parcel;
	struct parcel *next;

	if (closing)
		outbox->retry_disk_us = 0;
	if (!disk_is_worth_a_try(outbox))
		return;
	store_each_memo(memory, salvage_memo, &salvage);
	for (size_t i = 0; i < outbox->config.receiver_count; i++) {
		salvage.receiver = receivers & BIT(i);
		if (salvage.receiver)
			store_each_event(memory, configs[i].name, 0, salvage_event, &salvage);
	}
	if (salvage.parcels && !salvage.incomplete && commit_to_disk(outbox, salvage.parcels)) {
		store_clear_memos(memory);
		for (size_t i = 0; i < outbox->config.receiver_count; i++) {
			if (receivers & BIT(i))
				store_delete_through(memory, configs[i].name, INT64_MAX);
		}
	}
	DL_FOREACH_SAFE(salvage.parcels, parcel, next)
		parcel_free(parcel);
}

struct reading {
	bool (*take)(void *context, const char *json);
	void *context;
	int64_t last_id;
};

static bool offer(void *context, int64_t id, enum priority priority, const char *json)
{
	struct reading *reading = context;

	if (!reading->take(reading->context, json))
		return false;
	reading->last_id = id;
	return true;
}

bool outbox_read(struct outbox *outbox, size_t receiver,
		 bool (*take)(void *context, const char *json), void *context,
		 struct ticket *ticket)
{
	/* What is in memory is the more at risk. */
	struct tier *tiers[] = { &outbox->memory, &outbox->disk };
	struct reading reading = { take, context, 0 };

	for (size_t i = 0; i < ARRAY_SIZE(tiers) && !reading.last_id; i++) {
		struct tier *tier = tiers[i];

		if (tier->store)
			check(outbox, tier,
			      store_each_event(tier->store, outbox->config.receivers[receiver].name,
					       tier->removed_through[receiver], offer, &reading));
		*ticket = (struct ticket){ tier->serial, reading.last_id };
	}
	return reading.last_id != 0;
}

void outbox_remove(struct outbox *outbox, size_t receiver, const struct ticket *ticket)
{
	struct tier *tier = ticket->store == outbox->disk.serial ? &outbox->disk : &outbox->memory;

	if (ticket->store != tier->serial)
		return;
	tier->removed_through[receiver] = ticket->id;
	check(outbox, tier, catch_up_deletes(outbox, tier));
}

static void add_backlog(void *context, const struct backlog *backlog)
{
	struct outbox *outbox = context;
	int index = receiver_index(outbox, backlog->receiver);

	if (index < 0)
		return;
	outbox->stats.queues[index].events += backlog->events;
	outbox->stats.queues[index].bytes += backlog->bytes;
}

const struct outbox_stats *outbox_stats(struct outbox *outbox)
{
	struct outbox_stats *stats = &outbox->stats;

	for (size_t i = 0; i < RECEIVERS_MAX; i++)
		stats->queues[i].events = stats->queues[i].bytes = 0;
	store_each_backlog(outbox->memory.store, add_backlog, outbox);
	stats->in_memory = 0;
	for (size_t i = 0; i < RECEIVERS_MAX; i++)
		stats->in_memory += stats->queues[i].events;
	if (outbox->disk.store)
		store_each_backlog(outbox->disk.store, add_backlog, outbox);
	stats->on_disk = outbox->disk.store && !outbox->disk_failing;
	return stats;
}
