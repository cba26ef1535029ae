// SPDX-License-Identifier: Apache-2.0
#include "top/frames.h"

#include <errno.h>
#include <stdlib.h>

#include "base/text.h"
#include "format/log_fields.h"

static int make_room(struct frames *frames)
{
	size_t capacity = 2 * frames->capacity + 1024;
	struct frame **all;

	if (frames->count == FRAMES_MAX)
		return -E2BIG;
	if (frames->count < frames->capacity)
		return 0;
	all = reallocarray(frames->all, capacity, sizeof(struct frame *));
	if (!all)
		return -ENOMEM;
	frames->all = all;
	frames->capacity = capacity;
	return 0;
}

static struct entry *enter(struct frames *frames, const struct cgevent *event)
{
	const struct origin *origin = event->origin;
	struct row *row = event->row;
	struct entry *entry = row->view;
	struct row_key boot;

	if (entry)
		return entry_identify(entry, row) ? NULL : entry;
	/* A pid can be used again, so each process that had it gets an entry of its own. */
	snprintf(boot.text, sizeof(boot.text), row->kind == KIND_PROCESS ? "%s\n%llu" : "%s",
		 text_or_empty(origin->boot_id), (unsigned long long)frames->processes++);
	entry = view_model_enter(frames->model, row, text_or_empty(origin->node), boot.text);
	if (row_is_reported(row))
		row->view = entry;
	return entry;
}

/* From a log come all of an event's fields, most of which the frame or its entry has. */
static json_t *own_details(const struct cgevent *event)
{
	json_t *details = json_object();
	const char *key;
	json_t *value;

	json_object_foreach(event->details, key, value) {
		if (details && !log_field_is_common(event, key) &&
		    json_object_set(details, key, value)) {
			json_decref(details);
			return NULL;
		}
	}
	return details;
}

static uint32_t hash_run(const struct origin *origin)
{
	const char *id = text_or_empty(origin->run_id);
	unsigned int hash;

	HASH_VALUE(id, strlen(id), hash);
	return hash;
}

static int add(struct frames *frames, const struct cgevent *event)
{
	static const struct sample unmeasured;
	const struct event_info *info = &event_table[event->type];
	const struct sample *sample = event->sample ? event->sample : &unmeasured;
	const struct metrics *metrics = &sample->metrics;
	bool has_details = info->of_process || info->listed || event_is_failed_exit(event);
	int result = make_room(frames);
	struct frame *frame;
	size_t count = 0;

	if (result)
		return result;
	frame = malloc(sizeof(*frame) + __builtin_popcountll(metrics->known) * sizeof(uint64_t));
	if (!frame)
		return -ENOMEM;
	*frame = (struct frame){
		.time_us = event->time_us,
		.entry = enter(frames, event),
		.order = frames->count,
		.run = hash_run(event->origin),
		.type = event->type,
		.partial = sample->partial,
		.continues = json_array_size(json_object_get(event->details, "reasons")) &&
			     !event_has_reason(event, REASON_FIRST),
		.details = has_details ? own_details(event) : NULL,
		.known = metrics->known,
	};
	for (uint64_t left = metrics->known; left; left &= left - 1)
		frame->values[count++] = metrics_get(metrics, __builtin_ctzll(left));
	frames->all[frames->count++] = frame;
	if (event->type == EVENT_SAMPLE) {
		frames->samples++;
		frames->sampled_us += metrics_get(metrics, METRIC_INTERVAL);
	}
	return !frame->entry || (has_details && !frame->details) ? -ENOMEM : 0;
}

static void emit(struct sink *sink, const struct cgevent *event)
{
	if (event->row && (event->sample || event_table[event->type].listed ||
			   event_table[event->type].of_process || event_ends_row(event)))
		sink->failure = add(container_of(sink, struct frames, sink), event);
}

static int by_time(const void *left, const void *right)
{
	const struct frame *a = *(struct frame *const *)left;
	const struct frame *b = *(struct frame *const *)right;

	if (a->time_us != b->time_us)
		return a->time_us < b->time_us ? -1 : 1;
	return a->order < b->order ? -1 : 1;
}

int frames_read(struct frames *frames, struct cursor *cursor, struct error *error)
{
	int result;

	frames->sink = (struct sink){ emit };
	result = cursor_read(cursor, &frames->sink, error);
	if (frames->sink.failure == -E2BIG)
		return error_set(error, -E2BIG,
				 "there are over %d events; narrow them with the filters",
				 FRAMES_MAX);
	if (!result && frames->count)
		qsort(frames->all, frames->count, sizeof(struct frame *), by_time);
	return result;
}

struct cgevent frame_event(const struct frame *frame, struct sample *sample)
{
	size_t count = 0;

	*sample = (struct sample){ frame->time_us, frame->partial };
	for (uint64_t left = frame->known; left; left &= left - 1)
		metrics_set(&sample->metrics, __builtin_ctzll(left), frame->values[count++]);
	return (struct cgevent){ frame->type, .time_us = frame->time_us, .sample = sample,
				 .details = frame->details };
}

void frames_clear(struct frames *frames)
{
	for (size_t i = 0; i < frames->count; i++) {
		json_decref(frames->all[i]->details);
		free(frames->all[i]);
	}
	free(frames->all);
	*frames = (struct frames){ .model = frames->model };
}
