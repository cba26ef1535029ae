// SPDX-License-Identifier: Apache-2.0
#include "analysis/finding_stalls.h"

#include <errno.h>
#include <stdlib.h>

#include "analysis/finding_table.h"
#include "base/clock.h"
#include "format/fields.h"
#include "rules/stall.h"

/* A new agent reports a stall that goes on within this time. */
#define RESTATED_US (60 * (int64_t)US_PER_S)

/* The agent's default, for what began before the record did, or before there was such a rule. */
#define STALL_SHARE 0.1
#define FIRST_PERIODS 8

/* The longest stall tells most. One that is still open is as long as the record has yet to show. */
int finding_stalls_add(struct findings *findings, const struct cgevent *event, struct track *track)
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
	result = finding_table_find_or_add(findings, (enum finding_kind)cause, track->workload,
					   began_us, &finding);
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
	return finding_show_by(finding, event, began_us);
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
	result = details ? finding_stalls_add(findings, &stall, track) : -ENOMEM;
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

int finding_stalls_infer(struct findings *findings, const struct cgevent *sample,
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

void finding_stalls_settle(struct finding *finding)
{
	if (finding->workload &&
	    finding->workload->evidence.last_us - finding->open_until_us > RESTATED_US)
		close_open_stall(finding);
}
