// SPDX-License-Identifier: Apache-2.0
/*
 * The two sources cannot read at the same instant, so each BPF poll lies between two polls of the
 * files, and has to fall within what those two saw. A busy cgroup can still move out and back, so
 * one agreeing round out of several is enough.
 */
#include "doctor/verify.h"

#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"
#include "doctor/root_threads.h"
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
	bool is_below_host; /* directly */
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
	const struct cgroup_layout *layout;
	struct root_threads
		threads[SIDE_COUNT]; /* before this round's BPF poll, and after the last */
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
	subject->is_below_host = row->parent && row->parent->kind == KIND_HOST;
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

static bool has_cpu(const struct subject *subject)
{
	return all_have(subject->now, METRIC_CPU_USAGE) &&
	       all_have(subject->previous, METRIC_CPU_USAGE);
}

/*
 * v2's root counts in ticks, which can be far off. What the host has beyond its children is the
 * time of the root's own threads, so it is no less than that of the ones that are still there.
 */
static void judge_v2_host(const struct checker *checker, struct subject *host)
{
	uint64_t least_us = root_threads_growth_us(&checker->threads[FILES_AFTER],
						   &checker->threads[FILES_BEFORE]);
	uint64_t rounding_us = 1;

	for (const struct subject *each = checker->subjects; each; each = each->hh.next) {
		if (each->is_below_host && has_cpu(each)) {
			least_us += cpu_between(each, BPF, BPF);
			rounding_us++;
		}
	}
	judge(&host->cpu, cpu_between(host, BPF, BPF), least_us, UINT64_MAX, rounding_us);
}

static void compare(const struct checker *checker, struct subject *subject)
{
	const struct metrics *now = subject->now;
	uint64_t cpus = sysconf(_SC_NPROCESSORS_ONLN);
	uint64_t bytes = metrics_get(&now[BPF], METRIC_WORKING_SET);
	bool v1 = checker->layout->rows.v1;

	/* On v1, only the two roots are sure to hold the same tasks. */
	if (has_cpu(subject) && v1 == subject->is_host)
		judge(&subject->cpu, cpu_between(subject, BPF, BPF),
		      cpu_between(subject, FILES_AFTER, FILES_BEFORE),
		      cpu_between(subject, FILES_BEFORE, FILES_AFTER), cpus * clock_tick_us());
	else if (has_cpu(subject) && subject->is_host)
		judge_v2_host(checker, subject);
	/* The files may be 64 pages behind for each CPU. */
	if (all_have(now, METRIC_WORKING_SET))
		judge(&subject->memory, bytes, metrics_get(&now[FILES_BEFORE], METRIC_WORKING_SET),
		      metrics_get(&now[FILES_AFTER], METRIC_WORKING_SET),
		      MAX(MAX(bytes / 100, MIB), cpus * 64 * getpagesize()));
}

static void end_round(struct checker *checker)
{
	for (struct subject *each = checker->subjects; each; each = each->hh.next)
		compare(checker, each);
	for (struct subject *each = checker->subjects; each; each = each->hh.next) {
		memcpy(each->previous, each->now, sizeof(each->now));
		memset(each->now, 0, sizeof(each->now));
	}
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
		root_threads_read(&checker->threads[FILES_BEFORE], checker->layout);
		for (checker->side = 0; checker->side < SIDE_COUNT; checker->side++) {
			struct source *source = checker->side == BPF ? bpf : files;

			if (source->ops->poll(source, error))
				return -EIO;
		}
		end_round(checker);
		root_threads_read(&checker->threads[FILES_AFTER], checker->layout);
	}
	return 0;
}

static void conclude(struct checker *checker, struct verify *result)
{
	struct subject *subject = checker->subjects;

	HASH_CLEAR(hh, checker->subjects);
	for (struct subject *next; subject; subject = next) {
		next = subject->hh.next;
		tally(subject->is_host ? &result->host_cpu : &result->cpu, &subject->cpu,
		      subject->path);
		tally(&result->memory, &subject->memory, subject->path);
		free(subject->path);
		free(subject);
	}
	for (enum side side = 0; side < SIDE_COUNT; side++)
		root_threads_release(&checker->threads[side]);
}

int verify_run(const struct cgroup_layout *layout, uint32_t max_cgroups, struct verify *result,
	       struct error *error)
{
	struct checker checker = { .observer = observer_deaf, .layout = layout };
	struct source_config config = { layout, event_base_new(), &checker.observer, max_cgroups,
					.process_exits = true };
	struct source *files = NULL;
	struct source *bpf = NULL;
	int status;

	if (!config.loop)
		return error_no_memory(error);
	checker.observer.review = on_review;
	checker.observer.sample = on_sample;
	*result = (struct verify){};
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
