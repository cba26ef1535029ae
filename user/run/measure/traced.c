// SPDX-License-Identifier: Apache-2.0
#include "run/measure/traced.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "run/measure/run_cgroup.h"
#include "source/bpf/diagnose.h"
#include "source/bpf/tracer.h"
#include "source/procfs.h"

#define CGROUPS_MAX 20000

struct traced {
	struct observer observer;
	struct cgroup_layout layout;
	struct run_cgroup cgroup;
	struct source *source;
	const struct row *row;
	struct traced_totals totals;
};

static struct traced *traced_of(struct observer *observer)
{
	return container_of(observer, struct traced, observer);
}

static bool is_within(const struct traced *traced, const struct row *row)
{
	while (row && row != traced->row)
		row = row->parent;
	return row;
}

static void on_review(struct observer *observer, struct row *row)
{
	struct traced *traced = traced_of(observer);

	if (row->id != traced->cgroup.id)
		return;
	row->selection = SELECT_ALWAYS;
	traced->row = row;
}

static void on_sample(struct observer *observer, struct row *row, struct sample *sample)
{
	if (row == traced_of(observer)->row)
		traced_of(observer)->totals.last = sample->metrics;
}

static void on_oom_kill(struct observer *observer, struct row *row, struct oom_kill *kill)
{
	traced_of(observer)->totals.oom_kills += is_within(traced_of(observer), row);
}

static void on_process_exit(struct observer *observer, struct row *row,
			    const struct process_exit *exit)
{
	struct top_processes_entry entry = {
		.pid = exit->process.pid,
		.rss_peak_bytes = metrics_get(&exit->metrics, METRIC_RSS_PEAK),
		.cpu_us = metrics_get(&exit->metrics, METRIC_CPU_USAGE),
	};

	memcpy(entry.comm, exit->process.comm, COMM_SIZE);
	if (is_within(traced_of(observer), row))
		top_processes_add(&traced_of(observer)->totals.ended, &entry);
}

static int start(struct traced *traced, const char *cgroup_root, struct event_base *loop, pid_t pid,
		 struct error *error)
{
	const struct source_config config = { &traced->layout, loop, &traced->observer, CGROUPS_MAX,
					      true };
	int result = layout_open(&traced->layout, "/proc/self/mountinfo", cgroup_root, error);

	if (!result)
		result = diagnose_prepare(error);
	if (result)
		return result;
	procfs_find_namespace(&traced->layout);
	result = run_cgroup_open(&traced->cgroup, &traced->layout, pid, error);
	if (!result)
		result = tracer_open(&config, &traced->source, error);
	if (!result && !traced->row)
		return error_set(error, -ENOSPC, "the host has over %d cgroups", CGROUPS_MAX);
	return result;
}

int traced_open(const char *cgroup_root, struct event_base *loop, pid_t pid, struct traced **opened,
		struct error *error)
{
	struct traced *traced = calloc(1, sizeof(*traced));
	int result;

	if (!traced)
		return error_no_memory(error);
	traced->cgroup.parent_fd = -1;
	traced->observer = observer_deaf;
	traced->observer.review = on_review;
	traced->observer.sample = on_sample;
	traced->observer.oom_kill = on_oom_kill;
	traced->observer.process_exit = on_process_exit;
	result = start(traced, cgroup_root, loop, pid, error);
	if (result)
		traced_close(traced);
	else
		*opened = traced;
	return result;
}

void traced_close(struct traced *traced)
{
	if (!traced)
		return;
	if (traced->source)
		traced->source->ops->close(traced->source);
	run_cgroup_close(&traced->cgroup);
	layout_close(&traced->layout);
	free(traced);
}

uint64_t traced_cgroup_id(const struct traced *traced)
{
	return traced->cgroup.id;
}

const struct traced_totals *traced_poll(struct traced *traced, bool last, struct error *error)
{
	if (last)
		traced->source->ops->flush(traced->source);
	return traced->source->ops->poll(traced->source, error) ? NULL : &traced->totals;
}
