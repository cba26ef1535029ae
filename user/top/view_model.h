/* SPDX-License-Identifier: Apache-2.0 */
/* What `top` knows at one moment, whether from the engine or from a recording. */
#pragma once

#include "analysis/finding.h"
#include "base/hash.h"
#include "base/units.h"
#include "model/event.h"
#include "model/series.h"
#include "model/window.h"

#define SPARKLINE_POINTS 30
#define EXITS_KEPT 8
#define NOTICES_KEPT 64
#define PEAK_WINDOW_US (60 * 1000000ULL)
/* In a log, a row can end while no agent runs. */
#define SILENCE_MAX_US (7200 * 1000000LL)

/* All that a rewind forgets of a row. */
struct state {
	int64_t heard_us; /* zero before its first sample */
	int64_t ended_us;
	struct metrics latest;
	double cores; /* negative if unknown */
	struct window peaks;
	uint64_t highest_bytes;
	struct series recent;
	uint64_t oom_kills;

	/* Counters of waiting, as last read, and their shares of the time before that. */
	struct metrics counters;
	struct metrics shares; /* in millionths */
	int64_t counted_us;

	struct shown_stall {
		bool goes_on;
		double share;
		int64_t told_us; /* of the last event, since earlier ones can be recalled later */
	} stalls[CAUSE_COUNT];
	uint32_t run; /* of the last frame that was played */

	json_t *findings[FINDING_KINDS]; /* the last event of each kind, or NULL */

	/* What the kernel had kept when top started. */
	uint64_t earlier_oom_kills;
	uint64_t earlier_peak_bytes;

	struct ended_process {
		struct process process; /* with its peak */
		uint64_t cpu_us;
		int status; /* as from wait(2) */
	} exits[EXITS_KEPT];
	size_t exit_count; /* of all; the latest is at this index less one, modulo the length */
};

struct entry {
	struct row row; /* a copy of the names */
	char *node;
	char *title;
	struct row *live; /* the source's own, while there is one */
	struct state state;
	/* In a log that begins in mid-run: since when it was there, before its first event. */
	int64_t quiet_since_us;
	int64_t silence_max_us; /* after which it counts as gone */
	uint32_t names_version; /* of the row that it was last named after */
	bool folded;
	int64_t census_us; /* when @row.times was last brought up to date, and the time before */
	int64_t earlier_census_us;

	/* Set for each drawing; see top/listing.h. */
	struct entry *parent, *children, *prev, *next;
	UT_hash_handle hh, by_path;
	char *place; /* the node and the path */
	char key[];
};

struct notice {
	int64_t time_us; /* zero for what happened before top started */
	bool is_oom_kill;
	char text[256];
};

/* Zero it first. */
struct view_model {
	struct entry *entries;
	int64_t now_us;
	bool many_nodes;
	struct notice notices[NOTICES_KEPT]; /* the latest first */
	size_t notice_count;
};

/* Finds or adds the entry of @row, and brings its names up to date. NULL without memory. */
struct entry *view_model_enter(struct view_model *model, const struct row *row, const char *node,
			       const char *boot_id);

/* Brings its names up to date, if @row has others than last time. Zero or -ENOMEM. */
int entry_identify(struct entry *entry, const struct row *row);

/* NULL if there is none. */
struct entry *view_model_find(const struct view_model *model, const char *key);

void view_model_sample(struct view_model *model, struct entry *entry, const struct sample *sample);

/* Takes figures that were read at @time_us, apart from a sample. */
void entry_complete(struct entry *entry, const struct metrics *metrics, int64_t time_us);

/* Adds a notice, if the event is of a type that is listed. */
void view_model_list(struct view_model *model, struct entry *entry, const struct cgevent *event);

/* Notes the start or the end of a stall. Other events change nothing. */
void entry_follow_stalls(struct entry *entry, const struct cgevent *event);

/* Its last finding of that kind, as `why` would describe it. A new object, or NULL. */
json_t *entry_finding(const struct entry *entry, enum finding_kind kind);

/* For kills of which only the number is known. */
void view_model_count_kills(struct view_model *model, struct entry *entry, int64_t time_us,
			    uint64_t kills);
void view_model_note_earlier(struct view_model *model, struct entry *entry, uint64_t oom_kills,
			     uint64_t peak_bytes);
void entry_process_exit(struct entry *entry, const struct cgevent *event);

/* The highest working set of the last minute. */
uint64_t entry_peak(const struct entry *entry, int64_t now_us);

/* What to say after its name: that it has exited, or how old its figures are. Often empty. */
struct units_text entry_remark(const struct entry *entry, int64_t now_us);

/* Whether it is known to be there, or has not been dead for long. */
bool entry_is_present(const struct entry *entry, int64_t now_us);

/* Frees the entries that are no longer present. */
void view_model_expire(struct view_model *model);

/* Forgets all but the names. */
void view_model_rewind(struct view_model *model);

/* Frees the entries, but for those that the user has folded. */
void view_model_forget(struct view_model *model);

void view_model_release(struct view_model *model);
