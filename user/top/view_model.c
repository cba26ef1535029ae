// SPDX-License-Identifier: Apache-2.0
#include "top/view_model.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/object.h"
#include "base/text.h"
#include "base/units.h"
#include "format/fields.h"
#include "format/phrases.h"
#include "format/readable.h"

#define LINGER_US (30 * (int64_t)US_PER_S)
#define LINGER_AFTER_OOM_US (600 * (int64_t)US_PER_S)
#define DEAD_KEPT 2000
#define SPIKE_MIN_BYTES (16 * 1024 * 1024ULL)
#define SPIKE_MIN_FRACTION 5 /* a fifth */

static void state_clear(struct state *state)
{
	series_release(&state->recent);
	for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++)
		json_decref(state->findings[kind]);
	*state = (struct state){};
}

static void entry_free(struct entry *entry)
{
	row_release(&entry->row);
	state_clear(&entry->state);
	free(entry->node);
	free(entry->title);
	free(entry->place);
	free(entry);
}

struct entry *view_model_find(const struct view_model *model, const char *key)
{
	struct entry *entry;

	HASH_FIND_STR(model->entries, key, entry);
	return entry;
}

static struct entry *add(struct view_model *model, const char *key, const char *node)
{
	struct entry *entry = calloc(1, sizeof(*entry) + strlen(key) + 1);

	if (!entry)
		return NULL;
	text_copy(entry->key, strlen(key) + 1, key);
	entry->silence_max_us = SILENCE_MAX_US;
	model->many_nodes |= model->entries && strcmp(model->entries->node, node) != 0;
	if (!text_replace(&entry->node, node))
		HASH_ADD_STR(model->entries, key, entry);
	if (HASH_ADDED(entry))
		return entry;
	entry_free(entry);
	return NULL;
}

/* Returns whether that was a change. A name that is known stays. */
static bool update(char **field, const char *value)
{
	return value && (!*field || strcmp(*field, value) != 0) && !text_replace(field, value);
}

static int identify(struct entry *entry, const struct row *row)
{
	bool changed = update(&entry->row.path, row->path) || entry->row.kind != row->kind;

	entry->names_version = row->names_version;
	entry->row.kind = row->kind;
	entry->row.pid = row->kind == KIND_PROCESS ? row->pid : 0;
	for (enum name name = 0; name < NAME_COUNT; name++)
		changed |= update(&entry->row.names[name], row->names[name]);
	if (changed || !entry->title || !entry->place) {
		update(&entry->title, row_title(&entry->row).text);
		update(&entry->place, row_place_on(row, entry->node).text);
	}
	return entry->title && entry->place ? 0 : -ENOMEM;
}

int entry_identify(struct entry *entry, const struct row *row)
{
	return entry->names_version == row->names_version ? 0 : identify(entry, row);
}

struct entry *view_model_enter(struct view_model *model, const struct row *row, const char *node,
			       const char *boot_id)
{
	struct row_key key = row_key(row, node, boot_id);
	struct entry *entry = view_model_find(model, key.text);

	entry = entry ? entry : add(model, key.text, node);
	return entry && !identify(entry, row) ? entry : NULL;
}

static PRINTF_LIKE(4) void notify(struct view_model *model, int64_t time_us, bool is_oom_kill,
				  const char *format, ...)
{
	size_t leaving = MIN(model->notice_count, NOTICES_KEPT - 1);
	size_t place = 0;
	va_list arguments;

	/* When the list is full, spikes must not push a kill off it. */
	while (model->notice_count == NOTICES_KEPT && leaving > NOTICES_KEPT / 2 &&
	       model->notices[leaving].is_oom_kill)
		leaving--;
	while (time_us && place < leaving && model->notices[place].time_us > time_us)
		place++;
	memmove(model->notices + place + 1, model->notices + place,
		(leaving - place) * sizeof(model->notices[0]));
	model->notice_count = MIN(model->notice_count + 1, NOTICES_KEPT);
	model->notices[place] = (struct notice){ time_us, is_oom_kill };
	va_start(arguments, format);
	/* NOLINTNEXTLINE(*-valist.Uninitialized) */
	vsnprintf(model->notices[place].text, sizeof(model->notices[0].text), format, arguments);
	va_end(arguments);
}

/* The end of a long name is what tells it apart. */
static const char *short_title(const struct entry *entry)
{
	const char *start = entry->title + subtract_or_zero(strlen(entry->title), 100);

	while ((*start & 0xc0) == 0x80)
		start++;
	return start;
}

void entry_complete(struct entry *entry, const struct metrics *metrics, int64_t time_us)
{
	struct state *state = &entry->state;
	int64_t elapsed_us = time_us - state->counted_us;

	metrics_merge(&state->latest, metrics);
	if (elapsed_us <= 0)
		return;
	state->shares = (struct metrics){};
	for (uint64_t left = metrics->known & state->counters.known; left; left &= left - 1) {
		enum metric metric = __builtin_ctzll(left);
		uint64_t growth = subtract_or_zero(metrics_get(metrics, metric),
						   metrics_get(&state->counters, metric));

		if (metric_table[metric].kind == METRIC_IS_WAIT)
			metrics_set(&state->shares, metric,
				    (uint64_t)fmin((double)growth * 1e6 / (double)elapsed_us, 1e9));
	}
	state->counters = *metrics;
	state->counted_us = time_us;
}

void view_model_sample(struct view_model *model, struct entry *entry, const struct sample *sample)
{
	struct state *state = &entry->state;
	uint64_t settled = MAX(metrics_get(&sample->metrics, METRIC_WORKING_SET),
			       metrics_get(&state->latest, METRIC_WORKING_SET));
	struct point point = point_of(sample);
	uint64_t peak = point.peak_bytes;

	/* In a log, a period's usage event follows its sample. */
	if (sample->time_us == state->heard_us)
		return;
	if (peak > settled + MAX(SPIKE_MIN_BYTES, settled / SPIKE_MIN_FRACTION) &&
	    entry->row.kind != KIND_POD)
		notify(model, sample->time_us, false, "spike to %s from %s in %s",
		       units_size(peak).text, units_size(settled).text, short_title(entry));
	state->heard_us = sample->time_us;
	model->now_us = MAX(model->now_us, sample->time_us);
	state->latest = sample->metrics;
	state->cores = metrics_has(&sample->metrics, METRIC_CPU_DELTA) ? sample_cores(sample) : -1;
	state->highest_bytes = MAX(state->highest_bytes, peak);
	window_add(&state->peaks, PEAK_WINDOW_US, sample->time_us, peak);
	series_push(&state->recent, &point, SPARKLINE_POINTS);
}

static void list_oom_kill(struct view_model *model, const struct entry *entry,
			  const struct cgevent *event)
{
	uint64_t limit_bytes = metrics_get(&event->sample->metrics, METRIC_MEMORY_LIMIT);

	if (json_object_get(event->details, "missed")) {
		notify(model, event->time_us, true, "OOM kill, while no agent ran, in %s",
		       short_title(entry));
		return;
	}
	if (text_same(object_text(event->details, "constraint"), "host"))
		limit_bytes = 0;
	notify(model, event->time_us, true, "OOM kill of %.15s (%s, %s%s) in %s",
	       object_text_or_empty(event->details, "comm"),
	       units_size(field_number(event->details, "rss_bytes")).text,
	       limit_bytes ? "limit " : "the host ran out", units_size_or(limit_bytes, "").text,
	       short_title(entry));
}

static bool is_start(const struct cgevent *stall)
{
	return !text_same(object_text(stall->details, "state"), "ended");
}

static void list_stall(struct view_model *model, struct entry *entry, struct cgevent event)
{
	double share = json_number_value(json_object_get(event.details, "share"));
	const json_t *first = json_array_get(json_object_get(event.details, "neighbours"), 0);
	struct phrase cause;

	event.row = &entry->row;
	cause = phrase_of_cause(&event);
	if (is_start(&event))
		notify(model, event.time_us, false, "stall in %s: %.0f%% lost to %.40s%s%.60s",
		       short_title(entry), share * 100, cause.text, first ? ", most by " : "",
		       (first ? phrase_of_row(first) : (struct phrase){}).text);
}

void entry_follow_stalls(struct entry *entry, const struct cgevent *event)
{
	int cause = event_stall_cause(event);

	if (cause < 0 || event->time_us < entry->state.stalls[cause].told_us)
		return;
	entry->state.stalls[cause] = (struct shown_stall){
		.goes_on = is_start(event),
		.share = json_number_value(json_object_get(event->details, "share")),
		.told_us = event->time_us,
	};
}

static void keep_finding(struct entry *entry, struct cgevent event)
{
	int kind = finding_kind_of(&event);
	json_t **kept = kind < 0 ? NULL : &entry->state.findings[kind];

	/* Earlier events can be recalled later. */
	if (!kept ||
	    strcmp(object_text_or_empty(*kept, "time"), clock_format(event.time_us).text) > 0 ||
	    (kind == FINDING_EXIT && entry->state.oom_kills))
		return;
	json_decref(*kept);
	event.row = &entry->row;
	event.origin = &(struct origin){ entry->node };
	*kept = finding_event(&event);
}

static void list_leak(struct view_model *model, const struct entry *entry, int64_t time_us)
{
	json_auto_t *described = entry_finding(entry, FINDING_LEAK);

	notify(model, time_us, false, "%s", object_text_or_empty(described, "headline"));
}

json_t *entry_finding(const struct entry *entry, enum finding_kind kind)
{
	struct finding finding = { kind, entry->state.findings[kind], 1 };

	if (!finding.event ||
	    clock_parse(object_text_or_empty(finding.event, "time"), &finding.time_us))
		return NULL;
	finding.first_us = finding.time_us;
	finding.lasted_us =
		kind < FINDING_OOM_KILL ? field_number(finding.event, "duration_us") : 0;
	finding.leaks = entry->state.findings[FINDING_LEAK];
	return finding_describe(&finding);
}

void view_model_list(struct view_model *model, struct entry *entry, const struct cgevent *event)
{
	char *details;

	keep_finding(entry, *event);
	if (event->type == EVENT_OOM_KILL) {
		list_oom_kill(model, entry, event);
	} else if (event_stall_cause(event) >= 0) {
		list_stall(model, entry, *event);
	} else if (event->type == EVENT_LEAK) {
		list_leak(model, entry, event->time_us);
	} else if (event_table[event->type].listed) {
		details = format_readable_details(event);
		notify(model, event->time_us, false, "%s%.120s in %s",
		       event_table[event->type].name, text_or_empty(details), short_title(entry));
		free(details);
	}
}

void view_model_count_kills(struct view_model *model, struct entry *entry, int64_t time_us,
			    uint64_t kills)
{
	entry->state.oom_kills += kills;
	if (kills && entry->row.kind != KIND_HOST && entry->row.kind != KIND_POD)
		notify(model, time_us, true, "OOM kills: %llu in %s", (unsigned long long)kills,
		       short_title(entry));
}

void view_model_note_earlier(struct view_model *model, struct entry *entry, uint64_t oom_kills,
			     uint64_t peak_bytes)
{
	entry->state.earlier_oom_kills = oom_kills;
	entry->state.earlier_peak_bytes = peak_bytes;
	if (oom_kills && entry->row.kind != KIND_HOST)
		notify(model, 0, true, "OOM kills: %llu, usage peak %s in %s",
		       (unsigned long long)oom_kills, units_size_or(peak_bytes, "unknown").text,
		       short_title(entry));
}

void entry_process_exit(struct entry *entry, const struct cgevent *event)
{
	struct ended_process *ended = &entry->state.exits[entry->state.exit_count++ % EXITS_KEPT];
	const struct metrics *metrics = &event->sample->metrics;
	const json_t *details = event->details;

	*ended = (struct ended_process){
		.process = { (pid_t)field_number(details, "pid"),
			     .rss_bytes = metrics_get(metrics, METRIC_RSS_PEAK) },
		.cpu_us = metrics_get(metrics, METRIC_CPU_USAGE),
		.status = (int)((field_number(details, "exit_status") & 0xff) << 8 |
				(field_number(details, "signal") & 0x7f)),
	};
	text_copy(ended->process.comm, COMM_SIZE, object_text_or_empty(details, "comm"));
}

uint64_t entry_peak(const struct entry *entry, int64_t now_us)
{
	uint64_t peak = 0;

	window_max(&entry->state.peaks, PEAK_WINDOW_US,
		   entry->state.ended_us ? entry->state.ended_us : now_us, &peak);
	return MAX(peak, metrics_get(&entry->state.latest, METRIC_WORKING_SET));
}

bool entry_is_present(const struct entry *entry, int64_t now_us)
{
	const struct state *state = &entry->state;

	if (state->ended_us)
		return now_us - state->ended_us <
		       (state->oom_kills ? LINGER_AFTER_OOM_US : LINGER_US);
	if (!state->heard_us)
		return entry->quiet_since_us && now_us >= entry->quiet_since_us;
	return entry->live || now_us - state->heard_us < entry->silence_max_us;
}

struct units_text entry_remark(const struct entry *entry, int64_t now_us)
{
	const struct state *state = &entry->state;
	uint64_t age_us = subtract_or_zero(now_us, state->heard_us);
	uint64_t period_us = metrics_get(&state->latest, METRIC_INTERVAL);
	struct units_text remark = { "" };

	if (state->ended_us)
		return (struct units_text){ " (exited)" };
	if (!state->heard_us)
		return (struct units_text){ " (no event yet)" };
	if (!entry->live && age_us / 2 > MAX(period_us, US_PER_S))
		snprintf(remark.text, sizeof(remark.text), " (%.16s ago)",
			 units_duration(age_us / US_PER_S * US_PER_S).text);
	return remark;
}

void view_model_expire(struct view_model *model)
{
	struct entry *entry;
	struct entry *next;
	size_t dead = 0;

	for (entry = model->entries; entry; entry = entry->hh.next)
		dead += !entry->live;
	HASH_ITER(hh, model->entries, entry, next) {
		if (entry->live || (entry_is_present(entry, model->now_us) &&
				    (dead <= DEAD_KEPT || entry->state.oom_kills)))
			continue;
		HASH_DEL(model->entries, entry); /* NOLINT(*-unix.Malloc): the next one is held */
		entry_free(entry);
		dead--;
	}
}

void view_model_rewind(struct view_model *model)
{
	for (struct entry *entry = model->entries; entry; entry = entry->hh.next)
		state_clear(&entry->state);
	model->now_us = 0;
	model->notice_count = 0;
}

void view_model_forget(struct view_model *model)
{
	struct entry *entry;
	struct entry *next;

	HASH_ITER(hh, model->entries, entry, next) {
		if (entry->folded)
			continue;
		HASH_DEL(model->entries, entry); /* NOLINT(*-unix.Malloc): the next one is held */
		entry_free(entry);
	}
}

void view_model_release(struct view_model *model)
{
	HASH_FREE_ALL(model->entries, entry_free);
}
