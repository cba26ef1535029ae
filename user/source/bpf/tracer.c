// SPDX-License-Identifier: Apache-2.0
#include "source/bpf/tracer.h"

#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/hash.h"
#include "source/bpf/collector.h"
#include "source/bpf/cpu_flush.h"
#include "source/bpf/discover.h"
#include "source/bpf/measure.h"
#include "source/bpf/queues.h"
#include "source/bpf/stat_layout.h"
#include "source/bpf/twins.h"
#include "source/bpf/waits.h"
#include "source/cgfiles.h"

/* A cgroup can be removed before its last task's last switch, so its row is kept this long. */
#define GRACE_US (25 * US_PER_MS)

struct tracer {
	struct source source;
	struct table table;
	struct event *reaper;

	uint64_t lost_when_synced; /* BPF's count of lost cgroups, at the last discovery */
	bool incomplete;	   /* that discovery may have left some without a row */
};

static struct tracer *tracer_of(struct source *source)
{
	return container_of(source, struct tracer, source);
}

static void schedule_reaping(struct tracer *tracer)
{
	struct timeval delay = clock_timeval(GRACE_US);
	bool is_holding = false;

	for (enum ring_id ring = 0; ring < RING_COUNT; ring++)
		is_holding |= collectors[ring]->is_holding &&
			      collectors[ring]->is_holding(&tracer->table);
	if (is_holding && !evtimer_pending(tracer->reaper, NULL))
		evtimer_add(tracer->reaper, &delay);
}

static void on_record(void *context, enum ring_id ring, const void *record)
{
	struct tracer *tracer = context;

	collectors[ring]->take(&tracer->table, record);
	schedule_reaping(tracer);
}

static void drain_all(struct tracer *tracer)
{
	for (enum ring_id ring = 0; ring < RING_COUNT; ring++)
		rings_drain(&tracer->table.rings, ring);
}

static void report_death(struct table *table, struct node *node)
{
	struct observer *observer = table->config.observer;
	const struct tide_row *shared = node->shared;
	struct sample sample;
	struct sample life;

	table_refresh_lineage(table, node_parent(node));
	table_catch_up(table, node);
	node_add_up(node);
	waits_attribute(node);
	measure_period(table, node, &sample);
	life = sample;
	observer->sample(observer, &node->row, &sample);

	measure_life(table, node, &life.metrics);
	if (!node->row.preexisting)
		metrics_set(&life.metrics, METRIC_DURATION,
			    (shared->died - shared->born) / NS_PER_US);
	metrics_set(&life.metrics, METRIC_OOM_KILLS, node->total.oom_kills);
	observer->cgroup_exit(observer, &node->row, &life);
	observer->forget(observer, &node->row);
}

static bool grace_is_over(struct table *table, struct node *node, uint64_t now_us)
{
	struct observer *observer = table->config.observer;

	return now_us >= node->shared->died / NS_PER_US + GRACE_US &&
	       !observer->awaits(observer, &node->row);
}

/*
 * Ends the rows whose grace is over, or with @all every dead one. Once a row is unlisted and the
 * CPUs are flushed, nothing in the kernel refers to it; once the rings are drained, nothing here.
 */
static void reap(struct tracer *tracer, bool all)
{
	uint64_t now_us = clock_monotonic_us();
	struct table *table = &tracer->table;
	bool any = false;
	struct node *node;
	struct node *next;

	DL_FOREACH2(table->dying, node, dying_next)
	{
		if (!node->unlisted && (all || grace_is_over(table, node, now_us))) {
			probes_unlist(&table->probes, node->row.id);
			node->unlisted = true;
		}
		any |= node->unlisted;
	}
	if (any)
		cpu_flush_dead(table);
	drain_all(tracer);
	for (enum ring_id ring = 0; ring < RING_COUNT; ring++) {
		if (collectors[ring]->release)
			collectors[ring]->release(table, all);
	}

	DL_FOREACH_SAFE2(table->dying, node, next, dying_next)
	{
		if (!node->unlisted || node->children || node->pins || node == table->top)
			continue;
		report_death(table, node);
		table_remove(table, node);
	}
	schedule_reaping(tracer);
}

static void on_reaper(evutil_socket_t fd, short what, void *tracer)
{
	reap(tracer, false);
}

static void sample_subtree(struct table *table, struct node *node)
{
	struct sample sample;
	struct node *child;

	if (table_notice_death(table, node))
		return;
	table_catch_up(table, node);
	measure_period(table, node, &sample);
	table->config.observer->sample(table->config.observer, &node->row, &sample);
	DL_FOREACH(node->children, child) {
		node_prefetch_next(child);
		sample_subtree(table, child);
	}
}

/* Finds the cgroups that got no row, as soon as there is room for any. */
static int resynchronise(struct tracer *tracer, struct error *error)
{
	struct table *table = &tracer->table;
	uint64_t lost = table->probes.state->lost.cgroups;
	int without_room;

	if ((lost == tracer->lost_when_synced && !tracer->incomplete) ||
	    table->count >= table->probes.capacity)
		return 0;
	without_room = discover_cgroups(table, error);
	tracer->lost_when_synced = lost;
	tracer->incomplete = without_room > 0;
	return MIN(without_room, 0);
}

/*
 * The hook gives no row to a cgroup made below one that the first walk has yet to reach, and counts
 * it as lost. That walk finds it, or else the one in the first period does.
 */
static void forget_early_losses(struct tracer *tracer)
{
	struct table *table = &tracer->table;

	if (table->count < table->probes.capacity &&
	    __atomic_exchange_n(&table->probes.state->lost.cgroups, 0, __ATOMIC_RELAXED))
		tracer->incomplete = true;
}

static void count_losses(struct tracer *tracer)
{
	uint64_t missed = probes_missed_runs(&tracer->table.probes);
	struct losses *losses = &tracer->source.losses;

	for (enum ring_id ring = 0; ring < RING_COUNT; ring++) {
		if (collectors[ring]->count_losses)
			collectors[ring]->count_losses(&tracer->table, losses);
	}
	losses->count[LOSS_RUNS] = MAX(losses->count[LOSS_RUNS], missed);
}

static int tracer_poll(struct source *source, struct error *error)
{
	struct tracer *tracer = tracer_of(source);
	struct table *table = &tracer->table;
	int result;

	__atomic_add_fetch(&table->probes.state->epoch, 1, __ATOMIC_SEQ_CST);
	drain_all(tracer);
	twins_find(table);
	result = cpu_flush_rows(table, table->top);
	if (!result) {
		waits_prepare(table);
		result = table_refresh(table);
	}
	if (result)
		return error_errno(error, result, "cannot run a BPF program");

	/* The flush has just sent these. */
	rings_drain(&table->rings, RING_ENDINGS);
	waits_attribute(table->top);
	sample_subtree(table, table->top);
	schedule_reaping(tracer);
	result = resynchronise(tracer, error);
	count_losses(tracer);
	return result;
}

static void tracer_complete(const struct source *source, const struct row *row, enum detail detail,
			    struct metrics *metrics)
{
	const struct table *table = &container_of(source, const struct tracer, source)->table;
	const struct cgroup_layout *layout = table->config.layout;
	unsigned int wanted = table->parts_trusted ? 0 : WANT_MEMORY_PARTS | WANT_HUGETLB;

	if (detail == DETAIL_SAMPLE)
		return;
	/* On v1, a twin may be newer than the last look for it. */
	if (layout->rows.v1 || layout->cpu.v1 || row->kind == KIND_HOST) {
		wanted |= metrics_has(metrics, METRIC_CPU_THROTTLED) ? 0 : WANT_BANDWIDTH;
		wanted |= metrics_has(metrics, METRIC_CPU_WAIT) ? 0 : WANT_PRESSURE;
	}
	if (layout->hugetlb.v1 || (layout->rows.v1 && row->kind == KIND_HOST))
		wanted |= WANT_HUGETLB;
	cgfiles_complete(layout, row, detail, wanted, metrics);
}

static void tracer_blame(const struct source *source, const struct row *row, uint32_t periods,
			 blame_visitor *visit, void *context)
{
	queues_blame(&container_of(source, const struct tracer, source)->table, row, periods, visit,
		     context);
}

static void tracer_flush(struct source *source)
{
	struct tracer *tracer = tracer_of(source);
	struct table *table = &tracer->table;

	drain_all(tracer);
	for (uint32_t slot = 0; slot < table->slot_end; slot++) {
		if (table->nodes[slot])
			table_notice_death(table, table->nodes[slot]);
	}
	/* A process that has been reaped may not have announced its exit yet. */
	if (table->dying || table->config.process_exits)
		usleep(GRACE_US);
	reap(tracer, true);
	count_losses(tracer);
}

static void tracer_close(struct source *source)
{
	struct tracer *tracer = tracer_of(source);

	if (tracer->reaper)
		event_free(tracer->reaper);
	for (enum ring_id ring = 0; ring < RING_COUNT; ring++) {
		if (collectors[ring]->close)
			collectors[ring]->close(&tracer->table);
	}
	rings_close(&tracer->table.rings);
	table_close(&tracer->table);
	free(tracer);
}

static const struct source_ops tracer_ops = {
	.poll = tracer_poll,
	.complete = tracer_complete,
	.blame = tracer_blame,
	.flush = tracer_flush,
	.close = tracer_close,
};

static int start(struct tracer *tracer, const struct source_config *config, struct error *error)
{
	int result = table_open(&tracer->table, config, error);

	if (result)
		return result;
	tracer->reaper = evtimer_new(config->loop, on_reaper, tracer);
	if (!tracer->reaper)
		return error_no_memory(error);
	tracer->table.rings = (struct rings){ .handle = on_record, .context = tracer };
	result = rings_open(&tracer->table.rings, &tracer->table.probes, config->loop, error);
	if (result)
		return result;
	/* The hooks are attached by now, so no cgroup can slip between them and this walk. */
	result = discover_cgroups(&tracer->table, error);
	if (result < 0)
		return result;
	tracer->table.unplaced += result;
	tracer->incomplete = result > 0;
	forget_early_losses(tracer);
	return stat_layout_check(&tracer->table, error);
}

int tracer_open(const struct source_config *config, struct source **source, struct error *error)
{
	struct tracer *tracer = calloc(1, sizeof(*tracer));
	int result;

	if (!tracer)
		return error_no_memory(error);
	tracer->source =
		(struct source){ .ops = &tracer_ops, .name = "bpf", .sees_oom_kills = true };
	result = start(tracer, config, error);
	if (result) {
		tracer_close(&tracer->source);
		return result;
	}
	tracer->source.plain_loads = tracer->table.probes.plain_loads;
	*source = &tracer->source;
	return 0;
}
