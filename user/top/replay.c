// SPDX-License-Identifier: Apache-2.0
#include "top/replay.h"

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
	bool continues;		       /* the agent had reported this row before */
	struct ended_process *process; /* that was killed, or has ended */
	uint64_t known;
	uint64_t values[];
};

struct occupant {
	struct entry *entry;
	UT_hash_handle hh;
};

static struct ended_process *read_process(const struct logged_event *event)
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

static int make_room(struct replay *replay, struct error *error)
{
	size_t capacity = 2 * replay->capacity + 1024;
	struct frame **frames;

	if (replay->count == REPLAY_EVENTS_MAX)
		return error_set(error, -E2BIG, "it has over %d events; narrow it with the filters",
				 REPLAY_EVENTS_MAX);
	if (replay->count < replay->capacity)
		return 0;
	frames = reallocarray(replay->frames, capacity, sizeof(struct frame *));
	if (!frames)
		return error_no_memory(error);
	replay->frames = frames;
	replay->capacity = capacity;
	return 0;
}

/* A pid can be used again, so each process that had it gets an entry of its own. */
static struct entry *enter(struct replay *replay, const struct row *row,
			   const struct logged_event *event)
{
	struct row_key key, boot;
	json_int_t earlier;

	if (row->kind != KIND_PROCESS)
		return view_model_enter(replay->model, row, event->node, event->boot_id);
	key = row_key(row, event->node, event->boot_id);
	earlier = field_number(replay->exits, key.text);
	if (event->type == EVENT_PROCESS_EXIT)
		field_set(replay->exits, key.text, earlier + 1);
	snprintf(boot.text, sizeof(boot.text), "%s\n%lld", event->boot_id, earlier);
	return view_model_enter(replay->model, row, event->node, boot.text);
}

static bool continues(const struct logged_event *event)
{
	const char *reason =
		json_string_value(json_array_get(json_object_get(event->object, "reasons"), 0));

	return event->type == EVENT_USAGE && reason &&
	       strcmp(reason, reason_names[REASON_FIRST]) != 0;
}

static int record(void *context, const struct logged_event *event, struct error *error)
{
	const struct metrics *metrics = &event->sample.metrics;
	bool of_process = event->type == EVENT_OOM_KILL || event->type == EVENT_PROCESS_EXIT;
	struct replay *replay = context;
	struct row row = event->row;
	struct frame *frame;
	size_t count = 0;
	int result;

	if (!row.path || !filter_passes(replay->filter, &row, event->type == EVENT_OOM_KILL) ||
	    event->type == EVENT_CPU_BUCKET || event->type == EVENT_MEMORY_BUCKET)
		return 0;
	result = make_room(replay, error);
	if (result)
		return result;
	frame = malloc(sizeof(*frame) + __builtin_popcountll(metrics->known) * sizeof(uint64_t));
	if (!frame)
		return error_no_memory(error);
	if (of_process && row.kind != KIND_PROCESS)
		row.names[NAME_COMM] = NULL;
	*frame = (struct frame){
		.time_us = event->sample.time_us,
		.entry = enter(replay, &row, event),
		.order = replay->count,
		.type = event->type,
		.partial = event->sample.partial,
		.at_limit = strcmp(object_text_or_empty(event->object, "constraint"), "host") != 0,
		.continues = continues(event),
		.process = of_process ? read_process(event) : NULL,
		.known = metrics->known,
	};
	for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
		if (metrics_has(metrics, metric))
			frame->values[count++] = metrics_get(metrics, metric);
	}
	replay->frames[replay->count++] = frame;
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

/*
 * A row speaks only when it changes, so a log that begins in mid-run lacks the quiet ones at first.
 */
static void find_quiet_rows(const struct replay *replay)
{
	/* Going backwards, each row's first event has the last word. */
	for (size_t i = replay->count; i > 0; i--) {
		const struct frame *frame = replay->frames[i - 1];

		frame->entry->quiet_since_us =
			frame->continues ?
				MAX(replay_start_us(replay), frame->time_us - SILENCE_MAX_US) :
				0;
	}
}

static void forget_occupants(struct replay *replay)
{
	struct occupant *occupant = replay->occupants;

	HASH_CLEAR(hh, replay->occupants);
	for (struct occupant *next; occupant; occupant = next) {
		next = occupant->hh.next;
		free(occupant);
	}
}

int replay_load(struct replay *replay, const struct strlist *paths, struct error *error)
{
	struct log_counts counts;
	json_auto_t *exits = json_object();
	int result;

	replay->exits = exits;
	result = log_reader_read(paths, WITH_PROGRESS, record, replay, &counts, error);
	replay->exits = NULL;
	if (result)
		return result;
	if (!replay->count)
		return error_set(error, -ENODATA, "the log has no measurement of any such row");
	qsort(replay->frames, replay->count, sizeof(struct frame *), by_time);
	find_quiet_rows(replay);
	return 0;
}

void replay_release(struct replay *replay)
{
	for (size_t i = 0; i < replay->count; i++) {
		free(replay->frames[i]->process);
		free(replay->frames[i]);
	}
	free(replay->frames);
	forget_occupants(replay);
}

int64_t replay_start_us(const struct replay *replay)
{
	return replay->frames[0]->time_us;
}

int64_t replay_end_us(const struct replay *replay)
{
	return replay->frames[replay->count - 1]->time_us;
}

static void occupy(struct replay *replay, struct entry *entry)
{
	struct occupant *occupant;

	HASH_FIND_STR(replay->occupants, entry->place, occupant);
	if (occupant) {
		occupant->entry = entry;
		return;
	}
	occupant = calloc(1, sizeof(*occupant));
	if (!occupant)
		return;
	occupant->entry = entry;
	HASH_ADD_KEYPTR(hh, replay->occupants, entry->place, strlen(entry->place), occupant);
	if (!HASH_ADDED(occupant))
		free(occupant);
}

/* Counts it for the rows above too. Returns whether any but the host is there to show it. */
static bool play_oom_kill(struct replay *replay, const struct frame *frame, uint64_t limit_bytes)
{
	const char *place = frame->entry->place;
	size_t root = strlen(frame->entry->node) + 1;
	bool covered = false;

	view_model_oom_kill(replay->model, frame->entry, frame->time_us, &frame->process->process,
			    limit_bytes);
	for (size_t end = root; place[end]; end++) {
		struct occupant *above = NULL;

		if (place[end] == '/' && place[end + 1])
			HASH_FIND(hh, replay->occupants, place, end + (end == root), above);
		if (!above || !entry_is_present(above->entry, frame->time_us))
			continue;
		view_model_oom_kill(replay->model, above->entry, frame->time_us, NULL, 0);
		covered |= above->entry->row.kind != KIND_HOST;
	}
	return covered;
}

/* A crash leaves no exits. The host's row is the first that is heard of after it. */
static void end_other_boots(struct view_model *model, const struct entry *host, int64_t time_us)
{
	size_t boot_length = strrchr(host->key, '\n') + 1 - host->key;

	for (struct entry *other = model->entries; other; other = other->hh.next) {
		if (other->state.heard_us && !other->state.ended_us &&
		    strcmp(other->node, host->node) == 0 &&
		    strncmp(other->key, host->key, boot_length) != 0)
			other->state.ended_us = time_us;
	}
}

static void play(struct replay *replay, const struct frame *frame)
{
	struct view_model *model = replay->model;
	struct sample sample = { frame->time_us, frame->partial };
	struct entry *entry = frame->entry;
	bool is_measured = frame->known && frame->type != EVENT_PROCESS_EXIT;
	size_t count = 0;

	for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
		if (frame->known & BIT(metric))
			metrics_set(&sample.metrics, metric, frame->values[count++]);
	}
	if (entry->row.kind == KIND_HOST && !entry->state.heard_us)
		end_other_boots(model, entry, frame->time_us);
	if (frame->type == EVENT_PROCESS_EXIT)
		entry_process_exit(entry, frame->process);
	/* The victim's own cgroup may be no reported row, of which no exit would ever come. */
	if (frame->type == EVENT_OOM_KILL &&
	    play_oom_kill(replay, frame,
			  frame->at_limit ? metrics_get(&sample.metrics, METRIC_MEMORY_LIMIT) : 0))
		is_measured &= entry->state.heard_us != 0;
	/* An exit has the peak of a whole life, which is news only if it came at the end. */
	if (frame->type == EVENT_CGROUP_EXIT && sample_peak(&sample) <= entry->state.highest_bytes)
		metrics_unset(&sample.metrics, METRIC_WORKING_SET_PEAK);
	if (is_measured && !entry->state.heard_us && entry->row.kind != KIND_PROCESS)
		occupy(replay, entry);
	if (is_measured) {
		view_model_sample(model, entry, &sample);
		entry_complete(entry, &sample.metrics, frame->time_us);
	}
	if (frame->type == EVENT_CGROUP_EXIT ||
	    (frame->type == EVENT_PROCESS_EXIT && entry->row.kind == KIND_PROCESS))
		entry->state.ended_us = frame->time_us;
}

void replay_seek(struct replay *replay, int64_t time_us)
{
	time_us = MIN(MAX(time_us, replay_start_us(replay)), replay_end_us(replay));
	if (time_us < replay->model->now_us) {
		view_model_rewind(replay->model);
		forget_occupants(replay);
		replay->played = 0;
	}
	while (replay->played < replay->count && replay->frames[replay->played]->time_us <= time_us)
		play(replay, replay->frames[replay->played++]);
	replay->model->now_us = time_us;
}

void replay_step(struct replay *replay, bool forward)
{
	size_t index = replay->played;

	if (forward) {
		int64_t until_us =
			replay->frames[MIN(index, replay->count - 1)]->time_us + MOMENT_US;

		while (index < replay->count && replay->frames[index]->time_us <= until_us)
			index++;
	} else {
		while (index > 1 &&
		       replay->frames[index - 1]->time_us >= replay->model->now_us - MOMENT_US)
			index--;
	}
	replay_seek(replay, replay->frames[MAX(index, 1) - 1]->time_us);
}

void replay_seek_oom_kill(struct replay *replay, bool forward)
{
	for (size_t i = forward ? replay->played : replay->played - 1; i < replay->count;
	     i += forward ? 1 : -1) {
		const struct frame *frame = replay->frames[i];

		if (frame->type == EVENT_OOM_KILL && frame->time_us != replay->model->now_us) {
			replay_seek(replay, frame->time_us);
			return;
		}
	}
}

int replay_seek_text(struct replay *replay, const char *text)
{
	const int64_t day_us = 24 * 3600 * (int64_t)US_PER_S;
	/* One that is given to the second or the minute may be a little outside. */
	const int64_t slack_us = 60 * (int64_t)US_PER_S;
	int64_t near_us = replay->played ? replay->model->now_us : replay_start_us(replay);
	int64_t time_us;

	if (clock_parse_near(text, near_us, &time_us))
		return -EINVAL;
	if (!strchr(text, '-') && time_us < replay_start_us(replay) - slack_us)
		time_us += day_us;
	else if (!strchr(text, '-') && time_us > replay_end_us(replay) + slack_us)
		time_us -= day_us;
	if (time_us < replay_start_us(replay) - slack_us ||
	    time_us > replay_end_us(replay) + slack_us)
		return -ERANGE;
	replay_seek(replay, time_us);
	return 0;
}
