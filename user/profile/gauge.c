// SPDX-License-Identifier: Apache-2.0
#include "profile/gauge.h"

#include <errno.h>

#include "base/clock.h"
#include "format/fields.h"
#include "profile/shares.h"

const char *const method_names[METHOD_COUNT] = {
	[METHOD_AUTO] = "auto",
	[METHOD_BPF] = "bpf",
	[METHOD_PROC] = "proc",
};

int gauge_open(struct gauge *gauge, enum method method, const char *cgroup_root,
	       struct event_base *loop, pid_t command, struct error *error)
{
	int result = 0;

	gauge->command = command;
	if (method != METHOD_PROC)
		result = traced_open(cgroup_root, loop, command, &gauge->traced, error);
	if (result && method == METHOD_BPF)
		return error_wrap(error, result, "--method bpf");
	family_scan(&gauge->family);
	if (!family_find(&gauge->family, command))
		return error_set(error, -ESRCH, "/proc does not show this pid namespace; mount it");
	return 0;
}

void gauge_close(struct gauge *gauge)
{
	traced_close(gauge->traced);
	family_release(&gauge->family);
}

/* A command that has let go of its memory has no more to say about its final size. */
static bool is_leaving(struct gauge *gauge)
{
	const struct relative *command = family_find(&gauge->family, gauge->command);
	const struct relative *relative;
	bool any = false;

	if (command && command->stat.exiting)
		return true;
	DL_FOREACH(gauge->family.members, relative) {
		any |= relative->now.size != 0;
		gauge->file_peak_bytes = MAX(gauge->file_peak_bytes, relative->now.file);
	}
	return !any;
}

static int take_sample(struct gauge *gauge, bool last, struct error *error)
{
	uint64_t time_us = clock_monotonic_us() - gauge->start_us;
	struct metrics metrics;

	if (gauge->traced) {
		gauge->totals = traced_poll(gauge->traced, last, error);
		if (!gauge->totals)
			return -EIO;
		metrics = gauge->totals->last;
	}
	family_scan(&gauge->family);
	if (!gauge->traced && !shares_measure(&gauge->family, &metrics))
		return 0;
	if (is_leaving(gauge) || last)
		timeline_raise(&gauge->timeline, &metrics);
	else
		timeline_add(&gauge->timeline, time_us, &metrics);
	return 0;
}

int gauge_sample(struct gauge *gauge, struct error *error)
{
	return take_sample(gauge, false, error);
}

void gauge_reaped(struct gauge *gauge, const struct rusage *usage)
{
	timeradd(&gauge->reaped.ru_utime, &usage->ru_utime, &gauge->reaped.ru_utime);
	timeradd(&gauge->reaped.ru_stime, &usage->ru_stime, &gauge->reaped.ru_stime);
	gauge->reaped.ru_maxrss = MAX(gauge->reaped.ru_maxrss, usage->ru_maxrss);
}

static uint64_t timeval_us(const struct timeval *time)
{
	return time->tv_sec * US_PER_S + time->tv_usec;
}

/* The kernel's account of the dead covers what came after the last sample. */
static void add_last_peak(struct gauge *gauge, struct roster *roster)
{
	uint64_t largest = gauge->reaped.ru_maxrss * 1024ULL;
	struct metrics peak = {};

	metrics_set(&peak, METRIC_WORKING_SET_PEAK, largest);
	if (subtract_or_zero(largest, gauge->file_peak_bytes) >
	    gauge->timeline.anon_shmem_peak_bytes)
		metrics_set(&peak, METRIC_ANON_SHMEM_PEAK, largest - gauge->file_peak_bytes);
	timeline_raise(&gauge->timeline, &peak);
	if (roster->count == 1)
		roster->largest[0].rss_peak_bytes = MAX(roster->largest[0].rss_peak_bytes, largest);
}

int gauge_report(struct gauge *gauge, uint64_t since_us, json_t *report, struct error *error)
{
	uint64_t system_us = timeval_us(&gauge->reaped.ru_stime);
	uint64_t user_us = timeval_us(&gauge->reaped.ru_utime);
	struct roster roster;

	field_set(report, "duration_us", (json_int_t)(clock_monotonic_us() - gauge->start_us));
	if (take_sample(gauge, true, error))
		return -EIO;
	roster = gauge->traced ? gauge->totals->ended : gauge->family.departed;
	family_list(&gauge->family, &roster);
	if (gauge->traced) {
		user_us = metrics_get(&gauge->totals->last, METRIC_CPU_USER);
		system_us = metrics_get(&gauge->totals->last, METRIC_CPU_SYSTEM);
		field_set(report, "oom_kills", (json_int_t)gauge->totals->oom_kills);
	} else {
		family_add_cpu(&gauge->family, &user_us, &system_us);
		add_last_peak(gauge, &roster);
	}
	field_set(report, "cpu_usage_us", (json_int_t)user_us + (json_int_t)system_us);
	field_set(report, "cpu_user_us", (json_int_t)user_us);
	field_set(report, "cpu_system_us", (json_int_t)system_us);
	timeline_report(&gauge->timeline, since_us, report);
	roster_report(&roster, report);
	return 0;
}
