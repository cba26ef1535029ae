// SPDX-License-Identifier: Apache-2.0
#include "run/measure/measure.h"

#include <errno.h>

#include "base/clock.h"
#include "format/fields.h"
#include "run/measure/launchers.h"
#include "run/measure/shared_memory.h"

const char *const method_names[METHOD_COUNT] = {
	[METHOD_AUTO] = "auto",
	[METHOD_BPF] = "bpf",
	[METHOD_PROC] = "proc",
};

int measure_open(struct measure *measure, enum method method, const struct traced_config *config,
		 struct error *error)
{
	int result = 0;

	measure->command = config->pid;
	if (method != METHOD_PROC)
		result = traced_open(config, &measure->traced, error);
	if (result && config->stacks)
		return result;
	if (result && method == METHOD_BPF)
		return error_wrap(error, result, "--method bpf");
	process_tree_scan(&measure->tree);
	if (!process_tree_find(&measure->tree, config->pid))
		return error_set(error, -ESRCH, "/proc does not show this pid namespace; mount it");
	return 0;
}

void measure_close(struct measure *measure)
{
	traced_close(measure->traced);
	process_tree_release(&measure->tree);
	timeline_release(&measure->timeline);
}

/* A command that has let go of its memory has no more to say about its final size. */
static bool is_leaving(struct measure *measure)
{
	const struct relative *command = process_tree_find(&measure->tree, measure->command);
	const struct relative *relative;
	bool any = false;

	if (command && command->stat.exiting)
		return true;
	DL_FOREACH(measure->tree.members, relative) {
		any |= relative->now.size != 0;
		measure->file_peak_bytes = MAX(measure->file_peak_bytes, relative->now.file);
	}
	return !any;
}

/*
 * A peak is since the sample before. That was taken just ahead of its look at the launchers, so one
 * that has shrunk or ended since was last seen whole in the look before that.
 */
static void leave_launchers_out(struct measure *measure, struct metrics *metrics)
{
	uint64_t *earlier = measure->launcher_bytes;
	uint64_t bytes = launchers_measure(&measure->tree);
	uint64_t most = MAX(bytes, MAX(earlier[0], earlier[1]));

	earlier[1] = earlier[0];
	earlier[0] = bytes;
	measure->launcher_peak_bytes = MAX(measure->launcher_peak_bytes, bytes);
	for (size_t i = 0; most && i < ARRAY_SIZE(timeline_sizes); i++)
		metrics_set(metrics, timeline_sizes[i],
			    subtract_or_zero(metrics_get(metrics, timeline_sizes[i]), most));
}

static int take_sample(struct measure *measure, bool last, struct error *error)
{
	uint64_t time_us = clock_monotonic_us() - measure->start_us;
	struct metrics metrics = {};

	if (measure->traced) {
		measure->totals = traced_poll(measure->traced, last, error);
		if (!measure->totals)
			return -EIO;
		metrics = measure->totals->last;
	}
	process_tree_scan(&measure->tree);
	if (!measure->traced && !shared_memory_measure(&measure->tree, &metrics))
		return 0;
	leave_launchers_out(measure, &metrics);
	if (is_leaving(measure) || last)
		timeline_raise(&measure->timeline, &metrics);
	else
		timeline_add(&measure->timeline, time_us, &metrics);
	return 0;
}

int measure_sample(struct measure *measure, struct error *error)
{
	return take_sample(measure, false, error);
}

void measure_reaped(struct measure *measure, const struct rusage *usage)
{
	timeradd(&measure->reaped.ru_utime, &usage->ru_utime, &measure->reaped.ru_utime);
	timeradd(&measure->reaped.ru_stime, &usage->ru_stime, &measure->reaped.ru_stime);
	measure->reaped.ru_maxrss = MAX(measure->reaped.ru_maxrss, usage->ru_maxrss);
}

static uint64_t timeval_us(const struct timeval *time)
{
	return time->tv_sec * US_PER_S + time->tv_usec;
}

/* The kernel's account of the dead covers what came after the last sample. */
static void add_last_peak(struct measure *measure, struct top_processes *top)
{
	uint64_t largest = measure->reaped.ru_maxrss * 1024ULL;
	struct metrics peak = {};

	metrics_set(&peak, METRIC_WORKING_SET_PEAK, largest);
	if (subtract_or_zero(largest, measure->file_peak_bytes) >
	    measure->timeline.anon_shmem_peak_bytes)
		metrics_set(&peak, METRIC_ANON_SHMEM_PEAK, largest - measure->file_peak_bytes);
	timeline_raise(&measure->timeline, &peak);
	if (top->count == 1)
		top->largest[0].rss_peak_bytes = MAX(top->largest[0].rss_peak_bytes, largest);
}

int measure_report(struct measure *measure, uint64_t since_us, json_t *report, struct error *error)
{
	uint64_t system_us = timeval_us(&measure->reaped.ru_stime);
	uint64_t user_us = timeval_us(&measure->reaped.ru_utime);
	struct top_processes top;

	field_set(report, "duration_us", (json_int_t)(clock_monotonic_us() - measure->start_us));
	if (take_sample(measure, true, error))
		return -EIO;
	top = measure->traced ? measure->totals->ended : measure->tree.departed;
	process_tree_list(&measure->tree, &top);
	if (measure->traced) {
		user_us = metrics_get(&measure->totals->last, METRIC_CPU_USER);
		system_us = metrics_get(&measure->totals->last, METRIC_CPU_SYSTEM);
		field_set(report, "oom_kills", (json_int_t)measure->totals->oom_kills);
		traced_report_stacks(measure->traced, report);
	} else {
		process_tree_add_cpu(&measure->tree, &user_us, &system_us);
		if (!measure->launcher_peak_bytes)
			add_last_peak(measure, &top);
	}
	if (measure->launcher_peak_bytes)
		field_set(report, "launcher_bytes", (json_int_t)measure->launcher_peak_bytes);
	field_set(report, "cpu_usage_us", (json_int_t)user_us + (json_int_t)system_us);
	field_set(report, "cpu_user_us", (json_int_t)user_us);
	field_set(report, "cpu_system_us", (json_int_t)system_us);
	timeline_report(&measure->timeline, since_us, report);
	top_processes_report(&top, report);
	return 0;
}
