// SPDX-License-Identifier: Apache-2.0
#include "history/row_table.h"

#include <errno.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/text.h"

struct recorded_row {
	struct row row;
	struct origin origin;
	struct labels labels;
	char *run_id;

	uint32_t seen_version; /* of the names of the row that it was last given */
	bool has_ended;
	bool placed;
	char *place;
	struct recorded_row *next_ended;
	UT_hash_handle hh, by_place;
	char key[];
};

static struct row_table *table_of(struct sink *sink)
{
	return container_of(sink, struct row_table, sink);
}

static void recorded_row_free(struct recorded_row *recorded)
{
	row_release(&recorded->row);
	labels_clear(&recorded->labels);
	free(recorded->run_id);
	free(recorded->place);
	free(recorded);
}

static void unplace(struct row_table *table, struct recorded_row *recorded)
{
	if (recorded->placed && table->by_place)
		HASH_DELETE(by_place, table->by_place, recorded);
	recorded->placed = false;
}

/* A path belongs to the row that had it last. */
static int place(struct row_table *table, struct recorded_row *recorded)
{
	struct row_key where = row_place_on(&recorded->row, recorded->origin.node);
	struct recorded_row *other;

	unplace(table, recorded);
	if (recorded->row.kind == KIND_PROCESS)
		return 0;
	if (text_replace(&recorded->place, where.text))
		return -ENOMEM;
	HASH_FIND(by_place, table->by_place, where.text, strlen(where.text), other);
	if (other)
		unplace(table, other);
	HASH_ADD_KEYPTR(by_place, table->by_place, recorded->place, strlen(where.text), recorded);
	recorded->placed = recorded->by_place.tbl != NULL;
	return recorded->placed ? 0 : -ENOMEM;
}

static void link_parents(const struct row_table *table, struct row *row, const char *node)
{
	struct row_key where = row_place_on(row, node);
	size_t length = strlen(where.text);

	while (row_place_up(where.text, &length)) {
		struct recorded_row *above;

		HASH_FIND(by_place, table->by_place, where.text, length, above);
		if (above && &above->row != row) {
			row->parent = &above->row;
			row = row->parent;
		}
	}
	row->parent = NULL;
}

static bool share(struct row_table *table, const char *text, const char **shared)
{
	*shared = text ? intern(&table->origins, text, strlen(text)) : NULL;
	return *shared || !text;
}

static struct recorded_row *add(struct row_table *table, const char *key,
				const struct origin *origin)
{
	struct recorded_row *recorded;
	struct origin shared = {};

	if (!share(table, origin->node, &shared.node) ||
	    !share(table, origin->boot_id, &shared.boot_id))
		return NULL;
	recorded = calloc(1, sizeof(*recorded) + strlen(key) + 1);
	if (!recorded)
		return NULL;
	text_copy(recorded->key, strlen(key) + 1, key);
	recorded->origin = shared;
	recorded->origin.labels = &recorded->labels;
	recorded->row.selection = SELECT_ALWAYS;
	HASH_ADD_STR(table->by_key, key, recorded);
	if (HASH_ADDED(recorded))
		return recorded;
	free(recorded);
	return NULL;
}

static int identify(struct row_table *table, struct recorded_row *recorded,
		    const struct cgevent *event)
{
	bool moved = !recorded->placed || !text_same(recorded->row.path, event->row->path);

	/* A new run starts the delta and stall rules afresh. */
	if (recorded->run_id && event->origin->run_id &&
	    strcmp(recorded->run_id, event->origin->run_id) != 0) {
		recorded->row.rules.delta = (struct delta_state){};
		recorded->row.rules.stalls = (struct stall_state){};
	}
	if (row_identify_as(&recorded->row, event->row) ||
	    (!text_same(recorded->run_id, event->origin->run_id) &&
	     text_replace(&recorded->run_id, event->origin->run_id)))
		return -ENOMEM;
	recorded->origin.run_id = recorded->run_id;
	labels_clear(&recorded->labels);
	if (event->origin->labels)
		labels_add(&recorded->labels, event->origin->labels);
	recorded->seen_version = event->row->names_version;
	event->row->view = recorded;
	return moved ? place(table, recorded) : 0;
}

/* Sets @found to the event's lasting row, or to NULL if it is to have none. */
static int find(struct row_table *table, const struct cgevent *event, struct recorded_row **found)
{
	struct recorded_row *recorded = event->row->view;
	struct row_key key;

	*found = recorded;
	if (recorded && !recorded->has_ended && recorded->seen_version == event->row->names_version)
		return 0;
	event->row->view = NULL;
	key = row_key(event->row, event->origin->node, event->origin->boot_id);
	HASH_FIND_STR(table->by_key, key.text, recorded);
	*found = recorded;
	if (!recorded && event_table[event->type].of_process)
		return 0;
	if (!recorded && HASH_COUNT(table->by_key) >= RECORDED_ROWS_MAX)
		return -E2BIG;
	*found = recorded ? recorded : add(table, key.text, event->origin);
	return *found ? identify(table, *found, event) : -ENOMEM;
}

static void end(struct row_table *table, struct recorded_row *recorded)
{
	if (table->next->depart)
		table->next->depart(table->next, &recorded->row);
	unplace(table, recorded);
	HASH_DEL(table->by_key, recorded);
	recorded->has_ended = true;
	LL_PREPEND2(table->ended, recorded, next_ended);
}

static void emit(struct sink *sink, const struct cgevent *event)
{
	struct row_table *table = table_of(sink);
	struct recorded_row *recorded = NULL;
	struct cgevent lasting = *event;

	sink->failure = event->row ? find(table, event, &recorded) : 0;
	if (sink->failure)
		return;
	if (recorded) {
		lasting.row = &recorded->row;
		lasting.origin = &recorded->origin;
	}
	if (lasting.row && (event_table[event->type].of_process || table->for_rules))
		link_parents(table, lasting.row, event->origin->node);
	table->next->emit(table->next, &lasting);
	if (recorded && (event_ends_row(&lasting) ||
			 (table->for_rules && event->type == EVENT_SAMPLE && event->sample->final)))
		end(table, recorded);
	sink->failure = table->next->failure;
}

void row_table_init(struct row_table *table, struct sink *next)
{
	*table = (struct row_table){ { emit }, next };
}

void row_table_sweep(struct sink *sink)
{
	struct row_table *table = table_of(sink);

	while (table->ended) {
		struct recorded_row *recorded = table->ended;

		table->ended = recorded->next_ended;
		recorded_row_free(recorded);
	}
}

void row_table_release(struct row_table *table)
{
	while (table->by_key)
		end(table, table->by_key);
	row_table_sweep(&table->sink);
	interned_release(&table->origins);
}
