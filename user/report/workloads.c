// SPDX-License-Identifier: Apache-2.0
#include "report/workloads.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/object.h"
#include "base/text.h"
#include "format/fields.h"

static void unit_free(struct unit *unit)
{
	free(unit->key);
	free(unit->node);
	free(unit->name);
	free(unit->path);
	free(unit->pod_key);
	free(unit->segment);
	free(unit);
}

static struct unit *find(const struct workloads *workloads, const char *key)
{
	struct unit *unit;

	HASH_FIND_STR(workloads->units, key, unit);
	return unit;
}

static const char *pod_of(const struct row *row, char buffer[ROW_TITLE_SIZE])
{
	if (row->names[NAME_POD_UID] || !row->names[NAME_POD])
		return row->names[NAME_POD_UID];
	snprintf(buffer, ROW_TITLE_SIZE, "%s/%s",
		 row->names[NAME_NAMESPACE] ? row->names[NAME_NAMESPACE] : "",
		 row->names[NAME_POD]);
	return buffer;
}

/* A service goes by its path, as its unit may be that of many users. */
static void make_key(const struct logged_event *event, enum kind kind, char *key, size_t size)
{
	const struct row *row = &event->row;
	char buffer[ROW_TITLE_SIZE];
	const char *pod = pod_of(row, buffer);
	const char *own = row->path;

	if (kind == KIND_POD && pod)
		own = "";
	else if (kind == KIND_CONTAINER && row->names[NAME_CONTAINER])
		own = row->names[NAME_CONTAINER];
	else if (kind == KIND_PROCESS && row->names[NAME_COMM])
		own = row->names[NAME_COMM];
	snprintf(key, size, "%s\n%s\n%s", event->node, pod ? pod : "", own);
}

static struct unit *find_or_add(struct workloads *workloads, const struct logged_event *event)
{
	char key[2 * ROW_TITLE_SIZE];
	struct unit *unit;

	make_key(event, event->row.kind, key, sizeof(key));
	unit = find(workloads, key);
	if (unit)
		return unit;
	unit = calloc(1, sizeof(*unit));
	if (!unit)
		return NULL;
	unit->kind = event->row.kind;
	if (!text_replace(&unit->key, key) && !text_replace(&unit->node, event->node) &&
	    !text_replace(&unit->path, event->row.path))
		HASH_ADD_KEYPTR(hh, workloads->units, unit->key, strlen(key), unit);
	if (!HASH_ADDED(unit)) {
		unit_free(unit);
		return NULL;
	}
	make_key(event, KIND_POD, key, sizeof(key));
	if (unit->kind == KIND_CONTAINER && text_ends_with(key, "\n"))
		text_replace(&unit->pod_key, key);
	return unit;
}

static const char *segment_of(const struct workloads *workloads, const json_t *event)
{
	const char *label = text_after(workloads->by, "labels.");
	const char *value = label ? "" : object_text_or_empty(event, workloads->by);

	return *value ? value :
			object_text_or_empty(json_object_get(event, "labels"),
					     label ? label : workloads->by);
}

static int update(char **field, const char *value)
{
	return !*value || (*field && strcmp(*field, value) == 0) ? 0 : text_replace(field, value);
}

int workloads_note(struct workloads *workloads, const struct logged_event *event)
{
	double used =
		fmin(fmax(json_number_value(json_object_get(event->object, "used")), 0), 1e15);
	const struct sample *sample = &event->sample;
	struct unit *unit = find_or_add(workloads, event);
	uint64_t cpu = event->type == EVENT_CPU_BUCKET ? (uint64_t)llround(used * 1000) :
							 sample_peak_millicores(sample);
	uint64_t memory = event->type == EVENT_MEMORY_BUCKET ? (uint64_t)used : sample_peak(sample);

	if (!unit)
		return -ENOMEM;
	unit->peaks[RESOURCE_CPU] = MAX(unit->peaks[RESOURCE_CPU], cpu);
	unit->peaks[RESOURCE_MEMORY] = MAX(unit->peaks[RESOURCE_MEMORY], memory);
	unit->has_true_peak |= metrics_has(&sample->metrics, METRIC_WORKING_SET_PEAK);
	if (update(&unit->name, row_title(&event->row).text))
		return -ENOMEM;
	return update(&unit->segment, segment_of(workloads, event->object));
}

static bool is_plain(const struct unit *unit)
{
	return unit->kind != KIND_POD && unit->kind != KIND_CONTAINER && unit->kind != KIND_SERVICE;
}

/* A service that holds containers, or a cgroup that holds cgroups, is only their sum. */
static void drop_ancestors(const struct workloads *workloads, const struct unit *unit)
{
	char key[2 * ROW_TITLE_SIZE];
	size_t start = strlen(unit->node) + 2;
	char *slash;

	snprintf(key, sizeof(key), "%s\n\n%s", unit->node, unit->path);
	while ((slash = strrchr(key, '/')) && slash > key + start) {
		struct unit *outer;

		*slash = '\0';
		outer = find(workloads, key);
		if (outer && outer->kind != KIND_CONTAINER)
			outer->counted = false;
	}
}

void workloads_choose_level(struct workloads *workloads)
{
	bool only_plain = true;
	struct unit *unit;

	for (unit = workloads->units; unit; unit = unit->hh.next)
		only_plain &= is_plain(unit);
	for (unit = workloads->units; unit; unit = unit->hh.next)
		unit->counted = is_plain(unit) ? only_plain :
						 !(unit->pod_key && find(workloads, unit->pod_key));
	for (unit = workloads->units; unit; unit = unit->hh.next) {
		if (only_plain || !is_plain(unit))
			drop_ancestors(workloads, unit);
	}
}

void workloads_release(struct workloads *workloads)
{
	struct unit *unit = workloads->units;

	HASH_CLEAR(hh, workloads->units);
	for (struct unit *next; unit; unit = next) {
		next = unit->hh.next;
		unit_free(unit);
	}
}
