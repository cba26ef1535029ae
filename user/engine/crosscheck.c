// SPDX-License-Identifier: Apache-2.0
/*
 * The two sources cannot read at the same instant, so each BPF poll lies between two polls of the
 * files, and has to fall within what those two saw. A busy cgroup can still move out and back, so
 * one agreeing round out of several is enough.
 */
#include "engine/crosscheck.h"

#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"
#include "source/bpf/tracer.h"
#include "source/cgroupfs.h"

#define ROUNDS 4
#define PAUSE_US (250 * US_PER_MS)
#define MIB (1024 * 1024ULL)

enum side {
	FILES_BEFORE,
	BPF,
	FILES_AFTER,
	SIDE_COUNT,
};

/* The closest that a figure has come in any round. */
struct closest {
	bool compared;
	bool agreed;
	uint64_t gap;
};

struct subject {
	uint64_t id;
	char *path;
	bool is_host;
	struct metrics now[SIDE_COUNT];
	struct metrics previous[SIDE_COUNT];
	struct closest cpu;
	struct closest memory;
	UT_hash_handle hh;
};

struct checker {
	struct observer observer;
	struct subject *subjects;
	enum side side;
	bool v1;
};

static void on_review(struct observer *observer, struct row *row)
{
	row->selection = SELECT_ALWAYS;
}

static void on_sample(struct observer *observer, struct row *row, struct sample *sample)
{
	struct checker *checker = container_of(observer, struct checker, observer);
	struct subject *subject;

	HASH_FIND(hh, checker->subjects, &row->id, sizeof(row->id), subject);
	if (!subject) {
		subject = calloc(1, sizeof(*subject));
		if (!subject)
			return;
		subject->id = row->id;
		HASH_ADD(hh, checker->subjects, id, sizeof(subject->id), subject);
		if (!HASH_ADDED(subject)) {
			free(subject);
			return;
		}
	}
	text_replace(&subject->path, row->path);
	subject->is_host = row->kind == KIND_HOST;
	subject->now[checker->side] = sample->metrics;
}

static void judge(struct closest *closest, uint64_t value, uint64_t one, uint64_t other,
		  uint64_t tolerance)
{
	uint64_t gap =
		subtract_or_zero(MIN(one, other), value) + subtract_or_zero(value, MAX(one, other));

	closest->gap = closest->compared ? MIN(closest->gap, gap) : gap;
	closest->compared = true;
	closest->agreed |= gap <= tolerance;
}

static bool all_have(const struct metrics sides[SIDE_COUNT], enum metric metric)
{
	return metrics_has(&sides[FILES_BEFORE], metric) && metrics_has(&sides[BPF], metric) &&
	       metrics_has(&sides[FILES_AFTER], metric);
}

static uint64_t cpu_between(const struct subject *subject, enum side from, enum side to)
{
	return subtract_or_zero(metrics_get(&subject->now[to], METRIC_CPU_USAGE),
				metrics_get(&subject->previous[from], METRIC_CPU_USAGE));
}

static void end_round(const struct checker *checker, struct subject *subject)
{
	const struct metrics *now = subject->now;
	uint64_t cpus = sysconf(_SC_NPROCESSORS_ONLN);
	uint64_t bytes = metrics_get(&now[BPF], METRIC_WORKING_SET);
	/*
	 * v2's root counts in ticks, unlike the rest. On v1 it is the other way round: only the two
	 * roots are sure to hold the same tasks.
	 */
	bool same_counter = checker->v1 == subject->is_host;

	if (same_counter && all_have(now, METRIC_CPU_USAGE) &&
	    all_have(subject->previous, METRIC_CPU_USAGE))
		judge(&subject->cpu, cpu_between(subject, BPF, BPF),
		      cpu_between(subject, FILES_AFTER, FILES_BEFORE),
		      cpu_between(subject, FILES_BEFORE, FILES_AFTER), cpus * clock_tick_us());
	/* The files may be 64 pages behind for each CPU. */
	if (!subject->is_host && all_have(now, METRIC_WORKING_SET))
		judge(&subject->memory, bytes, metrics_get(&now[FILES_BEFORE], METRIC_WORKING_SET),
		      metrics_get(&now[FILES_AFTER], METRIC_WORKING_SET),
		      MAX(MAX(bytes / 100, MIB), cpus * 64 * getpagesize()));
	memcpy(subject->previous, subject->now, sizeof(subject->now));
	memset(subject->now, 0, sizeof(subject->now));
}

static void tally(struct agreement *agreement, const struct closest *closest, const char *path)
{
	bool first_to_differ = !closest->agreed && !agreement->differing;

	if (!closest->compared)
		return;
	agreement->compared++;
	agreement->differing += !closest->agreed;
	if (first_to_differ ||
	    (closest->gap > agreement->worst && closest->agreed == !agreement->differing)) {
		agreement->worst = closest->gap;
		text_copy(agreement->worst_path, sizeof(agreement->worst_path), path ? path : "");
	}
}

static int run_rounds(struct checker *checker, struct source *bpf, struct source *files,
		      struct error *error)
{
	for (int round = 0; round < ROUNDS; round++) {
		usleep(round ? PAUSE_US : 0);
		for (checker->side = 0; checker->side < SIDE_COUNT; checker->side++) {
			struct source *source = checker->side == BPF ? bpf : files;

			if (source->ops->poll(source, error))
				return -EIO;
		}
		for (struct subject *each = checker->subjects; each; each = each->hh.next)
			end_round(checker, each);
	}
	return 0;
}

static void conclude(struct checker *checker, struct crosscheck *result)
{
	struct subject *subject = checker->subjects;

	HASH_CLEAR(hh, checker->subjects);
	for (struct subject *next; subject; subject = next) {
		next = subject->hh.next;
		tally(&result->cpu, &subject->cpu, subject->path);
		tally(&result->memory, &subject->memory, subject->path);
		free(subject->path);
		free(subject);
	}
}

int crosscheck_run(const struct cgroup_layout *layout, uint32_t max_cgroups,
		   struct crosscheck *result, struct error *error)
{
	struct checker checker = { .observer = observer_deaf, .v1 = layout->rows.v1 };
	struct source_config config = { layout, event_base_new(), &checker.observer, max_cgroups,
					.process_exits = true };
	struct source *files = NULL;
	struct source *bpf = NULL;
	int status;

	if (!config.loop)
		return error_no_memory(error);
	checker.observer.review = on_review;
	checker.observer.sample = on_sample;
	*result = (struct crosscheck){};
	status = tracer_open(&config, &bpf, error);
	if (!status)
		status = cgroupfs_source_open(&config, &files, error);
	if (!status)
		status = run_rounds(&checker, bpf, files, error);
	conclude(&checker, result);

	if (files)
		files->ops->close(files);
	if (bpf) {
		result->lost_cgroups = bpf->losses.count[LOSS_CGROUPS];
		result->plain_loads = bpf->plain_loads;
		bpf->ops->close(bpf);
	}
	event_base_free(config.loop);
	return status;
}
