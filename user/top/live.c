// SPDX-License-Identifier: Apache-2.0
#include "top/live.h"

#include <fcntl.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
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
	struct entry *entry = view_model_enter(live->model, row, "", "");

	if (entry)
		entry->live = row;
	return entry;
}

static void on_sample(struct sink *sink, struct row *row, const struct sample *sample)
{
	struct live *live = live_of(sink);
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

static void on_oom_kill(struct live *live, const struct cgevent *event)
{
	const struct oom_kill *kill = event->oom_kill;
	const struct process *victim = &kill->victim;

	for (struct row *row = (struct row *)event->row; row; row = row->parent) {
		struct entry *entry = row_is_reported(row) ? enter(live, row) : NULL;

		if (!entry)
			continue;
		view_model_oom_kill(live->model, entry, event->time_us, victim,
				    kill->limit_cgroup ? metrics_get(&kill->sample.metrics,
								     METRIC_MEMORY_LIMIT) :
							 0);
		victim = NULL;
	}
}

static void on_process_exit(struct live *live, const struct cgevent *event)
{
	const struct process_exit *exit = event->process_exit;
	struct ended_process ended = { exit->process, metrics_get(&exit->metrics, METRIC_CPU_USAGE),
				       exit->status };

	ended.process.rss_bytes = metrics_get(&exit->metrics, METRIC_RSS_PEAK);
	for (struct row *row = (struct row *)event->row; row; row = row->parent) {
		struct entry *entry = row_is_reported(row) ? enter(live, row) : NULL;

		if (entry)
			entry_process_exit(entry, &ended);
	}
}

static void on_event(struct sink *sink, const struct cgevent *event)
{
	if (event->type == EVENT_OOM_KILL)
		on_oom_kill(live_of(sink), event);
	else if (event->type == EVENT_PROCESS_EXIT)
		on_process_exit(live_of(sink), event);
}

static void on_departure(struct sink *sink, struct row *row)
{
	struct entry *entry = view_model_find(live_of(sink)->model, row_key(row, "", "").text);

	if (!entry)
		return;
	entry->live = NULL;
	entry->state.ended_us = clock_wall_us();
}

void live_init(struct live *live, struct view_model *model, const struct cgroup_layout *layout)
{
	*live = (struct live){ { .emit = on_event, .sample = on_sample, .depart = on_departure },
			       model,
			       layout };
}

void live_complete(struct live *live, struct entry *entry)
{
	struct metrics more = {};

	if (!live || !entry->live || entry->state.counted_us >= entry->state.heard_us)
		return;
	live->source->ops->complete(live->source, entry->live, DETAIL_ALL, &more);
	entry_complete(entry, &more, clock_wall_us());
}

struct collector {
	struct observer observer;
	struct ended_process *processes;
	size_t most;
	size_t count;
};

static void collect(struct observer *observer, struct row *row, const struct sighting *seen)
{
	struct collector *collector = container_of(observer, struct collector, observer);
	struct ended_process *processes = collector->processes;
	struct ended_process found = { { seen->pid, true, "", seen->rss_bytes } };
	size_t place = collector->count;
	struct process_stat stat;

	while (place && processes[place - 1].process.rss_bytes < seen->rss_bytes)
		place--;
	if (place == collector->most || !procfs_read_stat(seen->pid, &stat))
		return;
	memcpy(found.process.comm, seen->comm, COMM_SIZE);
	found.cpu_us = procfs_ticks_us(stat.user_ticks + stat.system_ticks);
	collector->count = MIN(collector->count + 1, collector->most);
	memmove(processes + place + 1, processes + place,
		(collector->count - place - 1) * sizeof(found));
	processes[place] = found;
}

size_t live_processes(const struct live *live, const struct entry *entry,
		      struct ended_process *processes, size_t most)
{
	struct collector collector = { { .program = collect }, processes, most };

	if (!live || !entry->live)
		return 0;
	if (entry->row.kind == KIND_PROCESS)
		procfs_sight(entry->row.pid, &collector.observer, entry->live);
	else
		procfs_census(live->layout, &collector.observer, entry->live);
	return collector.count;
}
