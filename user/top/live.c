// SPDX-License-Identifier: Apache-2.0
#include "top/live.h"

#include <math.h>
#include <string.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "source/memfiles.h"
#include "source/procfs.h"

static struct live *live_of(struct sink *sink)
{
	return container_of(sink, struct live, sink);
}

/* What the kernel has counted beyond the kills that were seen to happen. */
static uint64_t unseen_kills(const struct live *live, const struct entry *entry)
{
	return subtract_or_zero(memfiles_oom_kills(live->layout, &entry->row),
				entry->state.oom_kills);
}

static struct entry *enter(struct live *live, struct row *row)
{
	struct entry *entry = row->view;

	if (entry)
		return entry_identify(entry, row) ? NULL : entry;
	entry = view_model_enter(live->model, row, "", "");
	if (entry)
		entry->live = row;
	row->view = entry;
	return entry;
}

static void take_sample(struct live *live, struct row *row, const struct sample *sample)
{
	struct entry *entry = enter(live, row);

	if (!entry)
		return;
	if (!entry->state.heard_us && row->preexisting && row->kind != KIND_PROCESS)
		view_model_note_earlier(live->model, entry, unseen_kills(live, entry),
					memfiles_usage_peak(live->layout, row));
	/* Without BPF, the kernel's count is all that tells of a kill. */
	if (!live->source->sees_oom_kills && row->kind != KIND_PROCESS)
		view_model_count_kills(live->model, entry, sample->time_us,
				       subtract_or_zero(unseen_kills(live, entry),
							entry->state.earlier_oom_kills));
	view_model_sample(live->model, entry, sample);
}

/* It is listed in the nearest reported row. What befalls a process counts in those above too. */
static void on_event(struct sink *sink, const struct cgevent *event)
{
	struct live *live = live_of(sink);
	bool listed = false;

	if (event->type == EVENT_SAMPLE) {
		take_sample(live, event->row, event->sample);
		return;
	}
	for (struct row *row = event->row; row; row = row->parent) {
		struct entry *entry = row_is_reported(row) ? enter(live, row) : NULL;

		if (entry && !listed) {
			view_model_list(live->model, entry, event);
			entry_follow_stalls(entry, event);
		}
		listed |= entry != NULL;
		if (entry && event->type == EVENT_OOM_KILL)
			entry->state.oom_kills++;
		if (entry && event->type == EVENT_PROCESS_EXIT)
			entry_process_exit(entry, event);
	}
}

static void on_departure(struct sink *sink, struct row *row)
{
	struct entry *entry = row->view;

	if (!entry)
		return;
	entry->live = NULL;
	entry->state.ended_us = clock_wall_us();
}

void live_init(struct live *live, struct view_model *model, const struct cgroup_layout *layout)
{
	*live = (struct live){ { .emit = on_event, .depart = on_departure, .all_samples = true },
			       model,
			       layout };
}

void live_complete(struct live *live, struct entry *entry)
{
	struct metrics more = entry->state.latest;

	if (!live || !entry->live || entry->state.counted_us >= entry->state.heard_us)
		return;
	live->source->ops->complete(live->source, entry->live, DETAIL_ALL, &more);
	entry_complete(entry, &more, clock_wall_us());
}

static void keep_sighting(void *sightings, const struct sighting *seen)
{
	bytes_put(sightings, seen, sizeof(*seen));
}

static void take_census(const struct live *live, struct entry *entry)
{
	CLEANUP(bytes_release) struct bytes all = {};

	procfs_census(live->layout, entry->live, keep_sighting, &all);
	process_times_restart(entry->row.times);
	process_times_take_census(&entry->row.times, (const void *)all.data,
				  all.size / sizeof(struct sighting), false);
	entry->earlier_census_us = entry->census_us;
	entry->census_us = clock_wall_us();
}

static bool comes_before(const struct running_process *one, const struct running_process *other)
{
	/* As shown, so that idle processes stay in the order of their size. */
	long lead = lround(one->cores * 100) - lround(other->cores * 100);

	return lead ? lead > 0 : one->process.rss_bytes > other->process.rss_bytes;
}

size_t live_processes(const struct live *live, struct entry *entry,
		      struct running_process *processes, size_t most)
{
	const struct process_times *times;
	size_t count = 0;

	if (!live || !entry->live)
		return 0;
	if (entry->census_us < entry->state.heard_us)
		take_census(live, entry);
	times = entry->row.times;
	for (uint32_t i = 0; times && i < times->count; i++) {
		const struct timed_process *each = &times->all[i];
		struct running_process found = { *each, -1 };
		size_t place = count;

		if (entry->earlier_census_us)
			found.cores = (double)subtract_or_zero(each->cpu_us, each->before_us) /
				      (double)MAX(entry->census_us - entry->earlier_census_us, 1);
		while (place && comes_before(&found, &processes[place - 1]))
			place--;
		if (!each->pid || place == most)
			continue;
		count = MIN(count + 1, most);
		memmove(processes + place + 1, processes + place,
			(count - place - 1) * sizeof(found));
		processes[place] = found;
	}
	return count;
}
