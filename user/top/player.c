// SPDX-License-Identifier: Apache-2.0
#include "top/player.h"

#include <stdlib.h>
#include <string.h>

struct occupant {
	struct entry *entry;
	UT_hash_handle hh;
};

static void occupy(struct player *player, struct entry *entry)
{
	struct occupant *occupant;

	HASH_FIND_STR(player->occupants, entry->place, occupant);
	if (occupant) {
		occupant->entry = entry;
		return;
	}
	occupant = calloc(1, sizeof(*occupant));
	if (!occupant)
		return;
	occupant->entry = entry;
	HASH_ADD_KEYPTR(hh, player->occupants, entry->place, strlen(entry->place), occupant);
	if (!HASH_ADDED(occupant))
		free(occupant);
}

/* Counts it for the rows above too. Returns whether any but the host is there to show it. */
static bool count_kill(struct player *player, struct entry *entry, const struct cgevent *event)
{
	size_t length = strlen(entry->place);
	bool covered = false;

	entry->state.oom_kills += event_count(event);
	while (row_place_up(entry->place, &length)) {
		struct occupant *above;

		HASH_FIND(hh, player->occupants, entry->place, length, above);
		if (!above || !entry_is_present(above->entry, event->time_us))
			continue;
		above->entry->state.oom_kills += event_count(event);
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

void player_recall(struct player *player, const struct frame *frame)
{
	struct sample sample;
	struct cgevent event = frame_event(frame, &sample);

	view_model_list(player->model, frame->entry, &event);
	if (frame->run == frame->entry->state.run)
		entry_follow_stalls(frame->entry, &event);
	if (event.type == EVENT_OOM_KILL)
		count_kill(player, frame->entry, &event);
}

void player_play(struct player *player, const struct frame *frame)
{
	bool is_measured = frame->known && frame->type != EVENT_PROCESS_EXIT;
	struct view_model *model = player->model;
	struct entry *entry = frame->entry;
	struct sample sample;
	struct cgevent event = frame_event(frame, &sample);

	if (entry->row.kind == KIND_HOST && !entry->state.heard_us)
		end_other_boots(model, entry, frame->time_us);
	if (frame->type == EVENT_PROCESS_EXIT)
		entry_process_exit(entry, &event);
	view_model_list(model, entry, &event);
	/* An agent that stops ends no stall. The next one tells anew of those that go on. */
	if (frame->run != entry->state.run)
		memset(entry->state.stalls, 0, sizeof(entry->state.stalls));
	entry->state.run = frame->run;
	entry_follow_stalls(entry, &event);
	/* The victim's own cgroup may be no reported row, of which no exit would ever come. */
	if (frame->type == EVENT_OOM_KILL && count_kill(player, entry, &event))
		is_measured &= entry->state.heard_us != 0;
	/* An exit has the peak of a whole life, which is news only if it came at the end. */
	if (frame->type == EVENT_CGROUP_EXIT && sample_peak(&sample) <= entry->state.highest_bytes)
		metrics_unset(&sample.metrics, METRIC_WORKING_SET_PEAK);
	if (is_measured && !entry->state.heard_us && entry->row.kind != KIND_PROCESS)
		occupy(player, entry);
	if (is_measured) {
		view_model_sample(model, entry, &sample);
		entry_complete(entry, &sample.metrics, frame->time_us);
	}
	event.row = &entry->row;
	if (event_ends_row(&event))
		entry->state.ended_us = frame->time_us;
}

void player_rewind(struct player *player)
{
	HASH_FREE_ALL(player->occupants, free);
	view_model_rewind(player->model);
}
