// SPDX-License-Identifier: Apache-2.0
#include "tui/tape.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/object.h"
#include "base/text.h"
#include "format/fields.h"

/* The rows of one period are not all stamped with the very same time. */
#define MOMENT_US 20000

/* An event in little room: only the measurements that it has. */
struct frame {
	int64_t time_us;
	struct entry *entry;
	uint32_t order; /* in the input */
	uint8_t type;
	bool partial;
	bool at_limit;
	struct ended_process *process; /* that was killed, or has ended */
	uint64_t known;
	uint64_t values[];
};

static struct ended_process *read_process(const struct archived *event)
{
	struct ended_process *ended = calloc(1, sizeof(*ended));
	const json_t *object = event->object;

	if (!ended)
		return NULL;
	ended->process.pid = (pid_t)field_number(object, "pid");
	text_copy(ended->process.comm, COMM_SIZE, object_text_or_empty(object, "comm"));
	ended->process.rss_bytes = field_number(
		object, event->type == EVENT_OOM_KILL ? "rss_bytes" : "rss_peak_bytes");
	ended->cpu_us = field_number(object, "cpu_usage_us");
	ended->status = (int)((field_number(object, "exit_status") & 0xff) << 8 |
			      (field_number(object, "signal") & 0x7f));
	return ended;
}

static int make_room(struct tape *tape, struct error *error)
{
	size_t capacity = 2 * tape->capacity + 1024;
	struct frame **frames;

	if (tape->count == TAPE_EVENTS_MAX)
		return error_set(error, -E2BIG, "it has over %d events; narrow it with the filters",
				 TAPE_EVENTS_MAX);
	if (tape->count < tape->capacity)
		return 0;
	frames = reallocarray(tape->frames, capacity, sizeof(struct frame *));
	if (!frames)
		return error_no_memory(error);
	tape->frames = frames;
	tape->capacity = capacity;
	return 0;
}

static int record(void *context, const struct archived *event, struct error *error)
{
	const struct metrics *metrics = &event->sample.metrics;
	bool of_process = event->type == EVENT_OOM_KILL || event->type == EVENT_PROCESS_EXIT;
	struct tape *tape = context;
	struct row row = event->row;
	struct frame *frame;
	size_t count = 0;
	int result;

	if (!row.path || !filter_passes(tape->filter, &row, event->type == EVENT_OOM_KILL) ||
	    event->type == EVENT_CPU_BUCKET || event->type == EVENT_MEMORY_BUCKET)
		return 0;
	result = make_room(tape, error);
	if (result)
		return result;
	frame = malloc(sizeof(*frame) + __builtin_popcountll(metrics->known) * sizeof(uint64_t));
	if (!frame)
		return error_no_memory(error);
	if (of_process && row.kind != KIND_PROCESS)
		row.names[NAME_COMM] = NULL;
	*frame = (struct frame){
		.time_us = event->sample.time_us,
		.entry = board_enter(tape->board, &row, event->node, event->boot_id),
		.order = tape->count,
		.type = event->type,
		.partial = event->sample.partial,
		.at_limit = strcmp(object_text_or_empty(event->object, "constraint"), "host") != 0,
		.process = of_process ? read_process(event) : NULL,
		.known = metrics->known,
	};
	for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
		if (metrics_has(metrics, metric))
			frame->values[count++] = metrics_get(metrics, metric);
	}
	tape->frames[tape->count++] = frame;
	return !frame->entry || (of_process && !frame->process) ? error_no_memory(error) : 0;
}

static int by_time(const void *left, const void *right)
{
	const struct frame *a = *(struct frame *const *)left;
	const struct frame *b = *(struct frame *const *)right;

	if (a->time_us != b->time_us)
		return a->time_us < b->time_us ? -1 : 1;
	return a->order < b->order ? -1 : 1;
}

int tape_load(struct tape *tape, const struct strlist *paths, struct error *error)
{
	struct archive_counts counts;
	int result = archive_read(paths, record, tape, &counts, error);

	if (result)
		return result;
	if (!tape->count)
		return error_set(error, -ENODATA, "the log has no measurement of any such row");
	qsort(tape->frames, tape->count, sizeof(struct frame *), by_time);
	return 0;
}

void tape_release(struct tape *tape)
{
	for (size_t i = 0; i < tape->count; i++) {
		free(tape->frames[i]->process);
		free(tape->frames[i]);
	}
	free(tape->frames);
}

int64_t tape_start_us(const struct tape *tape)
{
	return tape->frames[0]->time_us;
}

int64_t tape_end_us(const struct tape *tape)
{
	return tape->frames[tape->count - 1]->time_us;
}

static bool lies_within(const struct entry *entry, const struct entry *other)
{
	const char *rest = text_after(entry->place, other->place);

	return rest && (*rest == '/' || (*rest && other->row.kind == KIND_HOST));
}

/* Counts it for the rows above too. Returns whether any but the host is there to show it. */
static bool play_oom_kill(struct board *board, const struct frame *frame, uint64_t limit_bytes)
{
	bool covered = false;

	board_oom_kill(board, frame->entry, frame->time_us, &frame->process->process, limit_bytes);
	for (struct entry *other = board->entries; other; other = other->hh.next) {
		if (!entry_is_present(other, frame->time_us) || !lies_within(frame->entry, other))
			continue;
		board_oom_kill(board, other, frame->time_us, NULL, 0);
		covered |= other->row.kind != KIND_HOST;
	}
	return covered;
}

/* A crash leaves no exits. The host's row is the first that is heard of after it. */
static void end_other_boots(struct board *board, const struct entry *host, int64_t time_us)
{
	size_t boot_length = strrchr(host->key, '\n') + 1 - host->key;

	for (struct entry *other = board->entries; other; other = other->hh.next) {
		if (other->state.heard_us && !other->state.ended_us &&
		    strcmp(other->node, host->node) == 0 &&
		    strncmp(other->key, host->key, boot_length) != 0)
			other->state.ended_us = time_us;
	}
}

static void play(struct board *board, const struct frame *frame)
{
	struct sample sample = { frame->time_us, frame->partial };
	struct entry *entry = frame->entry;
	bool is_measured = frame->known && frame->type != EVENT_PROCESS_EXIT;
	size_t count = 0;

	for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
		if (frame->known & BIT(metric))
			metrics_set(&sample.metrics, metric, frame->values[count++]);
	}
	if (entry->row.kind == KIND_HOST && !entry->state.heard_us)
		end_other_boots(board, entry, frame->time_us);
	if (frame->type == EVENT_PROCESS_EXIT)
		entry_process_exit(entry, frame->process);
	/* The victim's own cgroup may be no reported row, of which no exit would ever come. */
	if (frame->type == EVENT_OOM_KILL &&
	    play_oom_kill(board, frame,
			  frame->at_limit ? metrics_get(&sample.metrics, METRIC_MEMORY_LIMIT) : 0))
		is_measured &= entry->state.heard_us != 0;
	/* An exit has the peak of a whole life, which is news only if it came at the end. */
	if (frame->type == EVENT_CGROUP_EXIT && sample_peak(&sample) <= entry->state.highest_bytes)
		metrics_unset(&sample.metrics, METRIC_WORKING_SET_PEAK);
	if (is_measured) {
		board_sample(board, entry, &sample);
		entry_complete(entry, &sample.metrics, frame->time_us);
	}
	if (frame->type == EVENT_CGROUP_EXIT ||
	    (frame->type == EVENT_PROCESS_EXIT && entry->row.kind == KIND_PROCESS))
		entry->state.ended_us = frame->time_us;
}

void tape_seek(struct tape *tape, int64_t time_us)
{
	time_us = MIN(MAX(time_us, tape_start_us(tape)), tape_end_us(tape));
	if (time_us < tape->board->now_us) {
		board_rewind(tape->board);
		tape->played = 0;
	}
	while (tape->played < tape->count && tape->frames[tape->played]->time_us <= time_us)
		play(tape->board, tape->frames[tape->played++]);
	tape->board->now_us = time_us;
}

void tape_step(struct tape *tape, bool forward)
{
	size_t index = tape->played;

	if (forward) {
		int64_t until_us = tape->frames[MIN(index, tape->count - 1)]->time_us + MOMENT_US;

		while (index < tape->count && tape->frames[index]->time_us <= until_us)
			index++;
	} else {
		while (index > 1 &&
		       tape->frames[index - 1]->time_us >= tape->board->now_us - MOMENT_US)
			index--;
	}
	tape_seek(tape, tape->frames[MAX(index, 1) - 1]->time_us);
}

void tape_seek_oom_kill(struct tape *tape, bool forward)
{
	for (size_t i = forward ? tape->played : tape->played - 1; i < tape->count;
	     i += forward ? 1 : -1) {
		const struct frame *frame = tape->frames[i];

		if (frame->type == EVENT_OOM_KILL && frame->time_us != tape->board->now_us) {
			tape_seek(tape, frame->time_us);
			return;
		}
	}
}

int tape_seek_text(struct tape *tape, const char *text)
{
	const int64_t day_us = 24 * 3600 * (int64_t)US_PER_S;
	/* One that is given to the second or the minute may be a little outside. */
	const int64_t slack_us = 60 * (int64_t)US_PER_S;
	int64_t near_us = tape->played ? tape->board->now_us : tape_start_us(tape);
	int64_t time_us;

	if (clock_parse_near(text, near_us, &time_us))
		return -EINVAL;
	if (!strchr(text, '-') && time_us < tape_start_us(tape) - slack_us)
		time_us += day_us;
	else if (!strchr(text, '-') && time_us > tape_end_us(tape) + slack_us)
		time_us -= day_us;
	if (time_us < tape_start_us(tape) - slack_us || time_us > tape_end_us(tape) + slack_us)
		return -ERANGE;
	tape_seek(tape, time_us);
	return 0;
}
