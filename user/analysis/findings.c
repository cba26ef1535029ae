// SPDX-License-Identifier: Apache-2.0
#include "analysis/findings.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/object.h"
#include "base/text.h"
#include "format/builder.h"
#include "format/fields.h"
#include "rules/leak.h"
#include "rules/stall.h"

#define FINDINGS_MAX 10000
#define CHANGE_BEFORE_US (2 * 3600 * (int64_t)US_PER_S)

/* A main process that fails this soon after a kill in its cgroup has failed for that. */
#define AFTER_KILL_US (60 * (int64_t)US_PER_S)

/* A new agent reports a stall that goes on within this time. */
#define RESTATED_US (60 * (int64_t)US_PER_S)

/* The agent's defaults, for what began before the record did, or before there were such rules. */
#define LEAK_WINDOW_US (1800 * US_PER_S)
#define STALL_SHARE 0.1
#define FIRST_PERIODS 8

static bool matches(const char *glob, const char *name)
{
	return name && fnmatch(glob, name, 0) == 0;
}

static bool is_chosen(const struct findings *findings, const struct row *row,
		      const struct sized *workload)
{
	static const enum name names[] = { NAME_POD,  NAME_CONTAINER, NAME_WORKLOAD,
					   NAME_UNIT, NAME_COMMAND,   NAME_COMM };
	const char *glob = findings->glob;
	char longer[ROW_TITLE_SIZE];

	if (!glob || matches(glob, row->path) || matches(glob, row_title(row).text))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (matches(glob, row->names[names[i]]))
			return true;
	}
	snprintf(longer, sizeof(longer), "%s.service", glob);
	if (matches(longer, row->names[NAME_UNIT]))
		return true;
	/* As "namespace/pod" or "namespace/workload", for the containers in that. */
	return fnmatch(glob, row_title(row).text, FNM_LEADING_DIR) == 0 ||
	       (workload && fnmatch(glob, workload->name, FNM_LEADING_DIR) == 0);
}

void findings_meet(struct findings *findings, struct track *track)
{
	if (track->findings.is_chosen || !is_chosen(findings, track->row, track->workload))
		return;
	track->findings.is_chosen = true;
	findings->rows++;
}

static void make_key(char *key, size_t size, enum finding_kind kind, const struct sized *workload)
{
	snprintf(key, size, "%d %s", kind, workload ? workload->name : "");
}

static struct finding *find(const struct findings *findings, enum finding_kind kind,
			    const struct sized *workload)
{
	char key[ROW_TITLE_SIZE + 8];
	struct finding *finding;

	make_key(key, sizeof(key), kind, workload);
	HASH_FIND_STR(findings->all, key, finding);
	return finding;
}

static struct workload_change *change_before(const struct sized *workload, int64_t time_us)
{
	const struct workload_change *change = workload ? workload->change : NULL;
	size_t size = change ? sizeof(*change) + strlen(change->text) + 1 : 0;
	struct workload_change *copy =
		change && time_us - change->time_us <= CHANGE_BEFORE_US ? malloc(size) : NULL;

	return copy ? memcpy(copy, change, size) : NULL;
}

/* Sets @found to NULL if there is no more room. */
static int find_or_add(struct findings *findings, enum finding_kind kind,
		       const struct sized *workload, int64_t time_us, struct finding **found)
{
	char key[ROW_TITLE_SIZE + 8];
	struct finding *finding;

	*found = find(findings, kind, workload);
	if (*found)
		return 0;
	if (HASH_COUNT(findings->all) >= FINDINGS_MAX) {
		findings->left_out++;
		return 0;
	}
	make_key(key, sizeof(key), kind, workload);
	finding = calloc(1, sizeof(*finding) + strlen(key) + 1);
	if (!finding)
		return -ENOMEM;
	*finding = (struct finding){ kind, .first_us = time_us, .workload = workload };
	text_copy(finding->key, strlen(key) + 1, key);
	HASH_ADD_STR(findings->all, key, finding);
	if (!HASH_ADDED(finding)) {
		free(finding);
		return -ENOMEM;
	}
	finding->change = change_before(workload, time_us);
	*found = finding;
	return 0;
}

static int show_by(struct finding *finding, const struct cgevent *event, int64_t time_us)
{
	json_decref(finding->event);
	finding->event = finding_event(event);
	finding->time_us = time_us;
	return finding->event ? 0 : -ENOMEM;
}

/* The latest tells most, unless it is only a count. */
static int add_event(struct findings *findings, enum finding_kind kind, const struct cgevent *event,
		     const struct sized *workload)
{
	struct finding *finding;
	int result = find_or_add(findings, kind, workload, event->time_us, &finding);

	if (result || !finding)
		return result;
	finding->count += event_count(event);
	finding->first_us = MIN(finding->first_us, event->time_us);
	if (finding->event &&
	    (event->time_us < finding->time_us || json_object_get(event->details, "missed")))
		return 0;
	return show_by(finding, event, event->time_us);
}

int findings_note_kill(struct findings *findings, const struct cgevent *kill, struct track *track,
		       const struct sized *workload)
{
	if (track)
		track->findings.killed_us = kill->time_us;
	if (!is_chosen(findings, kill->row, workload) && !(track && track->findings.is_chosen) &&
	    !matches(findings->glob, object_text(kill->details, "comm")))
		return 0;
	/* That of a cgroup that is no reported row has no evidence but the kill. */
	if (track && track->workload && kill->row->kind == KIND_CGROUP)
		workload = track->workload;
	return add_event(findings, FINDING_OOM_KILL, kill, workload);
}

/* The longest stall tells most. One that is still open is as long as the record has yet to show. */
static int add_stall(struct findings *findings, const struct cgevent *event, struct track *track)
{
	enum cause cause = event_stall_cause(event);
	uint64_t lasted_us = field_number(event->details, "duration_us");
	int64_t began_us = event->time_us - (int64_t)MIN(lasted_us, (uint64_t)event->time_us);
	struct open_stall *open = &track->findings.stalls[cause];
	uint64_t counted_us = open->counted_us;
	bool is_known = track->findings.told & BIT(cause) && (lasted_us || !counted_us);
	struct finding *finding;
	int result;

	track->stint.stalled_on_memory |= cause == CAUSE_MEMORY;
	track->stint.stalled_on_limit |= cause == CAUSE_CPU_LIMIT;
	track->findings.told =
		lasted_us ? track->findings.told & ~BIT(cause) : track->findings.told | BIT(cause);
	track->findings.inferred &= ~BIT(cause);
	if (lasted_us || counted_us)
		*open = (struct open_stall){};
	if (!track->findings.is_chosen)
		return 0;
	result = find_or_add(findings, (enum finding_kind)cause, track->workload, began_us,
			     &finding);
	if (result || !finding)
		return result;
	finding->count += !is_known && llabs(began_us - finding->open_until_us) > RESTATED_US;
	finding->lasted_us += subtract_or_zero(lasted_us, counted_us);
	finding->first_us = MIN(finding->first_us, began_us);
	if (!lasted_us && !open->finding)
		*open = (struct open_stall){ finding, began_us };
	if (lasted_us && (uint64_t)field_number(finding->event, "duration_us") > lasted_us)
		return 0;
	/* At a cgroup's end, its last event has no neighbours and few figures. */
	if (lasted_us && finding->event && event->sample->final)
		return 0;
	return show_by(finding, event, began_us);
}

static void close_open_stall(struct finding *finding)
{
	finding->lasted_us = finding_lasted_us(finding);
	finding->open_since_us = 0;
}

/* Stalls that overlap, as those of replicas do, are joined. Else only the later can still go on. */
static void add_open_stall(struct finding *finding, int64_t since_us, int64_t until_us)
{
	if (until_us < finding->open_since_us) {
		finding->lasted_us += until_us - since_us;
		return;
	}
	if (since_us > finding->open_until_us)
		close_open_stall(finding);
	finding->open_since_us =
		finding->open_since_us ? MIN(finding->open_since_us, since_us) : since_us;
	finding->open_until_us = MAX(finding->open_until_us, until_us);
}

void findings_cut_stalls(struct track *track)
{
	int64_t last_us = MAX(track->last_us, track->stint.last_us);

	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
		struct open_stall *open = &track->findings.stalls[cause];

		if (open->finding)
			add_open_stall(open->finding, open->since_us, MAX(last_us, open->since_us));
		*open = (struct open_stall){};
	}
	track->findings.told = track->findings.inferred = 0;
}

static int begin_inferred_stall(struct findings *findings, const struct cgevent *sample,
				struct track *track, const struct stall_change *change)
{
	json_auto_t *details =
		json_pack("{sssssf}", "state", "started", "cause", cause_names[change->cause],
			  "share", stall_share(&change->span));
	struct cgevent stall = *sample;
	int result;

	stall.type = EVENT_STALL;
	stall.details = details;
	result = details ? add_stall(findings, &stall, track) : -ENOMEM;
	if (track->findings.stalls[change->cause].finding)
		track->findings.inferred |= BIT(change->cause);
	return result;
}

/* The record may have no stall events. If it has, the agent's own end then corrects the length. */
static void end_inferred_stall(struct track *track, const struct stall_change *change)
{
	struct open_stall *open = &track->findings.stalls[change->cause];

	open->finding->lasted_us += change->span.clock_us;
	*open = (struct open_stall){ .counted_us = change->span.clock_us };
	track->findings.inferred &= ~BIT(change->cause);
}

/* For a stall whose own event came before the record began. */
static int judge_stalls(struct findings *findings, const struct cgevent *sample,
			struct track *track)
{
	struct findings_state *state = &track->findings;
	/* Only a record that begins in the middle of a run can have missed the event. */
	bool is_early = state->periods < FIRST_PERIODS && !findings->has_start;
	struct stall_change changes[CAUSE_COUNT];
	size_t count;
	int result = 0;

	if (!is_early && !state->inferred)
		return 0;
	state->periods += is_early;
	count = stall_apply(STALL_SHARE, &track->row->rules.stalls, sample->sample, changes);
	for (size_t i = 0; !result && i < count; i++) {
		unsigned int cause = BIT(changes[i].cause);

		if (changes[i].ended && state->inferred & cause)
			end_inferred_stall(track, &changes[i]);
		else if (!changes[i].ended && is_early && !(state->told & cause))
			result = begin_inferred_stall(findings, sample, track, &changes[i]);
	}
	return result;
}

static int add_leak(struct findings *findings, const struct cgevent *event, struct track *track)
{
	track->stint.leaks = true;
	return track->findings.is_chosen ?
		       add_event(findings, FINDING_LEAK, event, track->workload) :
		       0;
}

/* Likewise for a leak. Between two usage events the memory counts as a straight line. */
static int judge_leak(struct findings *findings, const struct cgevent *event, struct track *track,
		      int64_t last_us)
{
	struct leak_state *state = &track->row->rules.leak;
	const struct sample *sample = event->sample;
	struct cgevent found = *event;
	struct builder to;
	struct sample spanning;
	struct leak leak;
	int result;

	if (event->type != EVENT_SAMPLE && last_us && last_us < event->time_us) {
		spanning = *sample;
		metrics_set(&spanning.metrics, METRIC_INTERVAL, event->time_us - last_us);
		sample = &spanning;
	}
	if (!leak_apply(LEAK_WINDOW_US, state, sample, &leak) || track->findings.told_leak)
		return 0;
	to = builder_start();
	builder_number(&to, "growth_bytes_per_s", leak.growth_bytes_per_s);
	builder_number(&to, "span_us", leak.span_us);
	if (leak.limit_in_us != LEAK_NO_LIMIT)
		builder_number(&to, "limit_in_us", leak.limit_in_us);
	found.type = EVENT_LEAK;
	found.details = builder_finish(&to);
	result = found.details ? add_leak(findings, &found, track) : -ENOMEM;
	json_decref(found.details);
	return result;
}

/* Cache fills any limit, so only what it cannot do without counts. */
static int judge_nearness(struct findings *findings, const struct cgevent *event,
			  struct track *track)
{
	bool was_near = track->findings.is_near_limit;
	struct finding *finding;
	uint64_t ceiling, peak;
	int result;

	if (!sample_memory_ceiling(event->sample, &ceiling))
		return 0;
	peak = subtract_or_zero(sample_needed_peak(event->sample),
				metrics_get(&event->sample->metrics, METRIC_SWAP));
	track->findings.is_near_limit = peak > ceiling / 10 * (was_near ? 8 : 9);
	if (!track->findings.is_near_limit || !track->findings.is_chosen ||
	    (was_near && !json_object_get(event->details, "stacks")))
		return 0;
	result = find_or_add(findings, FINDING_SPIKE, track->workload, event->time_us, &finding);
	if (result || !finding)
		return result;
	finding->count += !was_near;
	if (json_object_get(finding->event, "stacks") && !json_object_get(event->details, "stacks"))
		return 0;
	return show_by(finding, event, event->time_us);
}

static int add_exit(struct findings *findings, const struct cgevent *exit,
		    const struct track *track)
{
	bool was_killed = track->findings.killed_us ?
				  exit->time_us - track->findings.killed_us < AFTER_KILL_US :
				  metrics_get(&exit->sample->metrics, METRIC_OOM_KILLS) > 0;

	if (!event_is_failed_exit(exit) || was_killed || !track->findings.is_chosen)
		return 0;
	return add_event(findings, FINDING_EXIT, exit, track->workload);
}

int findings_note(struct findings *findings, const struct cgevent *event, struct track *track,
		  int64_t last_us)
{
	const struct row *row = event->row;
	bool is_leaf = row->kind == KIND_CONTAINER || row->kind == KIND_SERVICE ||
		       row->kind == KIND_PROCESS;
	int result = 0;

	if (event_stall_cause(event) >= 0)
		return add_stall(findings, event, track);
	if (event->type == EVENT_LEAK) {
		track->findings.told_leak = true;
		return add_leak(findings, event, track);
	}
	if (event->type == EVENT_CGROUP_EXIT)
		result = add_exit(findings, event, track);
	else if (is_leaf && last_us != event->time_us)
		result = judge_leak(findings, event, track, last_us);
	if (!result && is_leaf && (event->type == EVENT_SAMPLE || event->sample->final))
		result = judge_stalls(findings, event, track);
	if (result || (event->type == EVENT_CGROUP_EXIT && last_us))
		return result;
	return judge_nearness(findings, event, track);
}

static const char *first_neighbour(const struct finding *finding)
{
	return object_text(json_array_get(json_object_get(finding->event, "neighbours"), 0),
			   "cgroup");
}

static double number_in(const struct finding *finding, const char *field)
{
	return json_number_value(json_object_get(finding->event, field));
}

/* What the findings say of one another, so that none has to be held against all the rest. */
struct relations {
	json_t *troubles; /* by place: how many findings about memory are at or below it */
	json_t *victims;  /* by a hog's cgroup: the fewest cores of a row that it kept waiting */
};

static const enum finding_kind about_memory[] = { FINDING_OOM_KILL, FINDING_LEAK, FINDING_MEMORY };

static struct row_key place_of(const struct finding *finding)
{
	return row_place_on(
		&(struct row){ .path = (char *)object_text_or_empty(finding->event, "cgroup") },
		object_text(finding->event, "node"));
}

static void relate(struct relations *relations, const struct finding *finding)
{
	const char *hog = finding->kind == FINDING_CPU_CONTENTION ? first_neighbour(finding) : NULL;
	const json_t *fewest = hog ? json_object_get(relations->victims, hog) : NULL;
	bool counts = finding->kind == FINDING_SPIKE;
	struct row_key place = place_of(finding);
	size_t length = strlen(place.text);

	if (hog && (!fewest || number_in(finding, "cpu_cores") < json_real_value(fewest)))
		json_object_set_new(relations->victims, hog,
				    json_real(number_in(finding, "cpu_cores")));
	for (size_t i = 0; i < ARRAY_SIZE(about_memory); i++)
		counts |= finding->kind == about_memory[i];
	for (; counts; counts = row_place_up(place.text, &length)) {
		place.text[length] = '\0';
		json_object_set_new_nocheck(
			relations->troubles, place.text,
			json_integer(field_number(relations->troubles, place.text) + 1));
	}
}

/* Whether another says all that there is to say of @finding. */
static bool is_repeat(const struct findings *findings, const struct relations *relations,
		      const struct finding *finding)
{
	const json_t *victim =
		json_object_get(relations->victims, object_text_or_empty(finding->event, "cgroup"));

	/* A hog waits for those that it keeps waiting too. */
	if (finding->kind == FINDING_CPU_CONTENTION)
		return victim && number_in(finding, "cpu_cores") > json_real_value(victim);
	if (finding->kind != FINDING_SPIKE)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(about_memory); i++) {
		if (find(findings, about_memory[i], finding->workload))
			return true;
	}
	return field_number(relations->troubles, place_of(finding).text) > 1;
}

static double weight_of(const struct finding *finding)
{
	if (finding->kind == FINDING_LEAK)
		return json_object_get(finding->event, "limit_in_us") ?
			       -number_in(finding, "limit_in_us") :
			       -1e19;
	if (finding->kind >= FINDING_OOM_KILL)
		return (double)finding->count;
	return number_in(finding, "share") * (double)finding_lasted_us(finding);
}

/* What has died comes first, then what will, what is slow, and what nearly died. */
static int by_gravity(const void *left, const void *right)
{
	static const int ranks[FINDING_KINDS] = {
		[FINDING_OOM_KILL] = 3,
		[FINDING_EXIT] = 2,
		[FINDING_LEAK] = 1,
		[FINDING_SPIKE] = -1,
	};
	const struct finding *a = *(struct finding *const *)left;
	const struct finding *b = *(struct finding *const *)right;

	if (ranks[a->kind] != ranks[b->kind])
		return ranks[b->kind] - ranks[a->kind];
	if (weight_of(a) != weight_of(b))
		return weight_of(a) < weight_of(b) ? 1 : -1;
	return strcmp(a->key, b->key);
}

int findings_rank(struct findings *findings)
{
	json_auto_t *troubles = json_object();
	json_auto_t *victims = json_object();
	struct relations relations = { troubles, victims };

	findings->ranked = calloc(HASH_COUNT(findings->all) + 1, sizeof(struct finding *));
	if (!findings->ranked || !troubles || !victims)
		return -ENOMEM;
	for (const struct finding *each = findings->all; each; each = each->hh.next)
		relate(&relations, each);
	for (struct finding *each = findings->all; each; each = each->hh.next) {
		each->leaks = find(findings, FINDING_LEAK, each->workload);
		if (each->workload &&
		    each->workload->evidence.last_us - each->open_until_us > RESTATED_US)
			close_open_stall(each);
		if (!is_repeat(findings, &relations, each))
			findings->ranked[findings->count++] = each;
	}
	qsort(findings->ranked, findings->count, sizeof(struct finding *), by_gravity);
	return 0;
}

static void finding_free(struct finding *finding)
{
	json_decref(finding->event);
	free(finding->change);
	free(finding);
}

void findings_release(struct findings *findings)
{
	HASH_FREE_ALL(findings->all, finding_free);
	free(findings->ranked);
}
