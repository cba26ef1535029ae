// SPDX-License-Identifier: Apache-2.0
#include "tui/feed.h"

#include <fcntl.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "source/memfiles.h"
#include "source/procfs.h"

static struct feed *feed_of(struct sink *sink)
{
	return container_of(sink, struct feed, sink);
}

/* What the kernel has counted beyond the kills that were seen to happen. */
static uint64_t unseen_kills(const struct feed *feed, const struct entry *entry)
{
	return subtract_or_zero(memfiles_oom_kills(feed->layout, &entry->row),
				entry->state.oom_kills);
}

static struct entry *enter(struct feed *feed, struct row *row)
{
	struct entry *entry = board_enter(feed->board, row, "", "");

	if (entry)
		entry->live = row;
	return entry;
}

static void on_sample(struct sink *sink, struct row *row, const struct sample *sample)
{
	struct feed *feed = feed_of(sink);
	struct entry *entry = enter(feed, row);

	if (!entry)
		return;
	if (!entry->state.heard_us && row->preexisting && row->kind != KIND_PROCESS)
		board_note_earlier(feed->board, entry, unseen_kills(feed, entry),
				   memfiles_usage_peak(feed->layout, row));
	/* Without BPF, the kernel's count is all that tells of a kill. */
	if (!feed->source->sees_oom_kills && row->kind != KIND_PROCESS)
		board_count_kills(feed->board, entry, sample->time_us,
				  subtract_or_zero(unseen_kills(feed, entry),
						   entry->state.earlier_oom_kills));
	board_sample(feed->board, entry, sample);
}

static void on_oom_kill(struct feed *feed, const struct cgevent *event)
{
	const struct oom_kill *kill = event->oom_kill;
	const struct process *victim = &kill->victim;

	for (struct row *row = (struct row *)event->row; row; row = row->parent) {
		struct entry *entry = row_is_reported(row) ? enter(feed, row) : NULL;

		if (!entry)
			continue;
		board_oom_kill(feed->board, entry, event->time_us, victim,
			       kill->limit_cgroup ?
				       metrics_get(&kill->sample.metrics, METRIC_MEMORY_LIMIT) :
				       0);
		victim = NULL;
	}
}

static void on_process_exit(struct feed *feed, const struct cgevent *event)
{
	const struct process_exit *exit = event->process_exit;
	struct ended_process ended = { exit->process, metrics_get(&exit->metrics, METRIC_CPU_USAGE),
				       exit->status };

	ended.process.rss_bytes = metrics_get(&exit->metrics, METRIC_RSS_PEAK);
	for (struct row *row = (struct row *)event->row; row; row = row->parent) {
		struct entry *entry = row_is_reported(row) ? enter(feed, row) : NULL;

		if (entry)
			entry_process_exit(entry, &ended);
	}
}

static void on_event(struct sink *sink, const struct cgevent *event)
{
	if (event->type == EVENT_OOM_KILL)
		on_oom_kill(feed_of(sink), event);
	else if (event->type == EVENT_PROCESS_EXIT)
		on_process_exit(feed_of(sink), event);
}

static void on_departure(struct sink *sink, struct row *row)
{
	struct entry *entry = board_find(feed_of(sink)->board, row_key(row, "", "").text);

	if (!entry)
		return;
	entry->live = NULL;
	entry->state.ended_us = clock_wall_us();
}

void feed_init(struct feed *feed, struct board *board, const struct cgroup_layout *layout)
{
	*feed = (struct feed){ { .emit = on_event, .sample = on_sample, .depart = on_departure },
			       board,
			       layout };
}

void feed_complete(struct feed *feed, struct entry *entry)
{
	struct metrics more = {};

	if (!feed || !entry->live || entry->state.counted_us >= entry->state.heard_us)
		return;
	feed->source->ops->complete(feed->source, entry->live, DETAIL_ALL, &more);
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

size_t feed_processes(const struct feed *feed, const struct entry *entry,
		      struct ended_process *processes, size_t most)
{
	struct collector collector = { { .program = collect }, processes, most };

	if (!feed || !entry->live)
		return 0;
	if (entry->row.kind == KIND_PROCESS)
		procfs_sight(entry->row.pid, &collector.observer, entry->live);
	else
		procfs_census(feed->layout, &collector.observer, entry->live);
	return collector.count;
}
