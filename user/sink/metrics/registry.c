// SPDX-License-Identifier: Apache-2.0
#include "sink/metrics/registry.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/object.h"
#include "base/state_file.h"
#include "base/text.h"
#include "sink/metrics/label_sets.h"

struct registry {
	struct sink sink;
	struct state_file kills;

	pthread_mutex_t lock; /* for the rest */
	struct label_sets sets;
	uint64_t version;
	uint64_t events[EVENT_TYPE_COUNT];
};

static struct registry *lock(struct registry *registry)
{
	pthread_mutex_lock(&registry->lock);
	return registry;
}

static void unlock(struct registry *registry)
{
	pthread_mutex_unlock(&registry->lock);
}

static void on_event(struct sink *sink, const struct cgevent *event)
{
	struct registry *registry = lock(container_of(sink, struct registry, sink));

	registry->version++;
	registry->events[event->type] += event->seq != 0;
	if (event->type == EVENT_SAMPLE)
		label_sets_sample(&registry->sets, event->row, event->sample);
	if (event->type == EVENT_OOM_KILL)
		label_sets_count_kills(&registry->sets, event->row, event_count(event),
				       event->time_us);
	if (event->type == EVENT_CGROUP_EXIT)
		label_sets_count_exit(&registry->sets, event);
	if (event->type == EVENT_STALL && event_stall_cause(event) >= 0)
		label_sets_count_stall(&registry->sets, event->row, event_stall_cause(event),
				       json_object_get(event->details, "duration_us"));
	unlock(registry);
	if (event->type == EVENT_OOM_KILL)
		state_file_update(&registry->kills);
}

static void on_arrival(struct sink *sink, struct row *row)
{
	struct registry *registry = lock(container_of(sink, struct registry, sink));
	bool moved_kills = label_sets_rename(&registry->sets, row);

	unlock(registry);
	if (moved_kills)
		state_file_update(&registry->kills);
}

static void on_departure(struct sink *sink, struct row *row)
{
	struct registry *registry = lock(container_of(sink, struct registry, sink));

	label_sets_remove(&registry->sets, row);
	registry->version++;
	unlock(registry);
}

static json_t *describe_kills(struct state_file *file)
{
	struct registry *registry = lock(container_of(file, struct registry, kills));
	json_t *all = json_object();

	for (const struct label_set *each = registry->sets.series; each; each = each->hh.next) {
		json_int_t kills = (json_int_t)metrics_get(&each->kept, METRIC_OOM_KILLS);

		if (kills)
			json_object_set_new(all, each->labels,
					    json_pack("{sIsI}", "kills", kills, "last_us",
						      (json_int_t)metrics_get(
							      &each->kept, METRIC_LAST_OOM_KILL)));
	}
	unlock(registry);
	return all;
}

void registry_keep_kills(struct registry *registry, const char *state_dir, struct workers *workers)
{
	json_auto_t *all = state_file_open(&registry->kills, state_dir, "oom-series.json", workers);
	json_int_t kills, last_us;
	const char *labels;
	json_t *each;

	lock(registry);
	json_object_foreach(all, labels, each) {
		if (!json_unpack(each, "{sIsI}", "kills", &kills, "last_us", &last_us) &&
		    kills > 0 && text_after(labels, ",kind=\"") && !strchr(labels, '\n'))
			label_sets_recall_kills(&registry->sets, labels, kills, last_us);
	}
	unlock(registry);
}

void registry_end_period(struct registry *registry)
{
	struct label_sets *sets = &lock(registry)->sets;
	bool dropped_kills = sets->dropped_kills;

	sets->dropped_kills = false;
	unlock(registry);
	if (dropped_kills)
		state_file_update(&registry->kills);
	else
		state_file_retry(&registry->kills);
}

uint64_t registry_version(struct registry *registry)
{
	uint64_t version = lock(registry)->version;

	unlock(registry);
	return version;
}

static void drop_rows(struct registry_snapshot *snapshot)
{
	BYTES_FOR_EACH(struct registry_row, row, &snapshot->rows)
		free(row->location.path);
	bytes_release(&snapshot->rows);
}

static bool copy_rows(const struct label_sets *sets, struct registry_snapshot *snapshot)
{
	snapshot->omitted_rows = 0;
	for (const struct member *each = sets->members; each; each = each->hh.next) {
		struct registry_row *row;

		snapshot->omitted_rows += !each->series;
		if (!each->series || each->is_complete)
			continue;
		if (!bytes_reserve(&snapshot->rows, sizeof(*row)))
			return false;
		row = (void *)(snapshot->rows.data + snapshot->rows.size);
		*row = (struct registry_row){ each->row, each->location, { each->sampled } };
		row->location.path = strdup(each->location.path);
		if (!row->location.path)
			return false;
		snapshot->rows.size += sizeof(*row);
	}
	return true;
}

bool registry_list_rows(struct registry *registry, struct registry_snapshot *snapshot)
{
	bool is_whole = copy_rows(&lock(registry)->sets, snapshot);

	unlock(registry);
	return is_whole;
}

static bool copy_series(struct label_sets *sets, struct registry_snapshot *snapshot)
{
	uint64_t now_us = clock_monotonic_us();

	bytes_clear(&snapshot->series);
	bytes_clear(&snapshot->labels);
	for (struct label_set *each = sets->series; each; each = each->hh.next) {
		struct registry_series copy = { snapshot->labels.size, each->hh.keylen,
						label_sets_read(sets, each, now_us),
						label_sets_stalled(each) };

		memcpy(copy.info, each->info, sizeof(copy.info));
		memcpy(copy.stalls, each->stalls, sizeof(copy.stalls));
		bytes_put(&snapshot->series, &copy, sizeof(copy));
		bytes_put_text(&snapshot->labels, each->labels);
	}
	return !snapshot->series.failed && !snapshot->labels.failed;
}

bool registry_list_series(struct registry *registry, struct registry_snapshot *snapshot)
{
	struct label_sets *sets = &lock(registry)->sets;
	bool is_whole;

	BYTES_FOR_EACH(const struct registry_row, row, &snapshot->rows) {
		struct member *member = label_sets_member(sets, row->live);

		if (member && member->location.id == row->location.id)
			label_sets_complete(member, &row->more);
	}
	label_sets_expire(sets);
	is_whole = copy_series(sets, snapshot);
	memcpy(snapshot->events, registry->events, sizeof(snapshot->events));
	unlock(registry);
	drop_rows(snapshot);
	return is_whole;
}

void registry_snapshot_release(struct registry_snapshot *snapshot)
{
	drop_rows(snapshot);
	bytes_release(&snapshot->series);
	bytes_release(&snapshot->labels);
}

struct registry *registry_new(const struct registry_config *config)
{
	struct registry *registry = calloc(1, sizeof(*registry));
	uint64_t families = 0;

	if (!registry)
		return NULL;
	registry->sink = (struct sink){
		.emit = on_event, .arrive = on_arrival, .depart = on_departure, .all_samples = true
	};
	registry->kills.describe = describe_kills;
	pthread_mutex_init(&registry->lock, NULL);
	for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
		families += metric_table[metric].family != NULL;
	registry->sets = (struct label_sets){ config->max_series / MAX(families, 1),
					      config->peak_window_us };
	return registry;
}

void registry_free(struct registry *registry)
{
	if (!registry)
		return;
	label_sets_release(&registry->sets);
	free(registry);
}

struct sink *registry_sink(struct registry *registry)
{
	return &registry->sink;
}
