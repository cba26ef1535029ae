/* SPDX-License-Identifier: Apache-2.0 */
/* What the engine tells sinks. The prefix is "cg" because libevent owns struct event. */
#pragma once

#include "base/uuid.h"
#include "model/labels.h"
#include "model/records.h"

#define EVENT_SCHEMA 1

enum event_type {
	EVENT_AGENT,
	EVENT_SAMPLE,
	EVENT_USAGE,
	EVENT_CPU_BUCKET,
	EVENT_MEMORY_BUCKET,
	EVENT_OOM_KILL,
	EVENT_CGROUP_EXIT,
	EVENT_PROCESS_EXIT,
	EVENT_TYPE_COUNT,
};

extern const char *const event_type_names[EVENT_TYPE_COUNT];
extern const char *const loss_fields[LOSS_COUNT];

#define ALL_EVENTS ((1U << EVENT_TYPE_COUNT) - 1)

/* When there is no room for all, the lowest goes first. */
enum priority {
	PRIORITY_SAMPLE,
	PRIORITY_ROUTINE,
	PRIORITY_RARE, /* said once in a row's life */
	PRIORITY_URGENT,
	PRIORITY_COUNT,
};

enum priority event_priority(enum event_type type);

/* How much of a buffer may be full for such an event to enter: the rest is for greater ones. */
uint64_t priority_share(enum priority priority, uint64_t buffer_bytes);

/* Where a run's events come from. The strings are NULL if unknown. */
struct origin {
	const char *node;
	const char *boot_id;
	const char *run_id;
	const struct labels *labels;
};

struct agent_report {
	const char *state;
	const char *source;
	const char *version;
	struct losses losses;
	uint64_t missed_periods;
};

struct bucket_report {
	uint64_t used;
	const uint64_t *sizes;
	size_t count;
};

/* Valid only while a sink's emit() runs. */
struct cgevent {
	enum event_type type;
	struct uuid id;
	uint64_t seq;
	int64_t time_us;
	const struct origin *origin;
	const struct row *row;	     /* NULL on agent events */
	const struct sample *sample; /* on events with measurements */
	union {
		const struct agent_report *agent;
		unsigned int reasons;
		struct bucket_report bucket;
		const struct oom_kill *oom_kill;
		const struct process_exit *process_exit;
	};
};

/* None of these may block while the agent samples. All but the first may be NULL. */
struct sink {
	void (*emit)(struct sink *sink, const struct cgevent *event);
	/* A row has been identified, for the first time or anew. */
	void (*arrive)(struct sink *sink, struct row *row);
	/* Every sample of a reported row, whether or not an event comes of it. */
	void (*sample)(struct sink *sink, struct row *row, const struct sample *sample);
	/* The row is about to be freed. */
	void (*depart)(struct sink *sink, struct row *row);
};
