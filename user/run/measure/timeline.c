// SPDX-License-Identifier: Apache-2.0
#include "run/measure/timeline.h"

#include <math.h>

#include "base/clock.h"
#include "format/fields.h"

#define EXIT_US (50 * US_PER_MS)

static struct point join(const struct point *earlier, struct point later)
{
	later.anon_shmem_peak_bytes =
		MAX(later.anon_shmem_peak_bytes, earlier->anon_shmem_peak_bytes);
	return later;
}

static void halve(struct timeline *timeline)
{
	timeline->count /= 2;
	for (size_t i = 0; i < timeline->count; i++)
		timeline->points[i] = join(&timeline->points[2 * i], timeline->points[2 * i + 1]);
	timeline->spacing_us = timeline->points[timeline->count - 1].time_us / timeline->count;
}

void timeline_raise(struct timeline *timeline, const struct metrics *metrics)
{
	/* A subtree of very many cgroups has no peaks of its own. */
	uint64_t anon_shmem = MAX(metrics_get(metrics, METRIC_ANON_SHMEM_PEAK),
				  metrics_get(metrics, METRIC_ANON_SHMEM));
	uint64_t working_set = MAX(metrics_get(metrics, METRIC_WORKING_SET_PEAK),
				   metrics_get(metrics, METRIC_WORKING_SET));
	struct point *last = &timeline->points[timeline->count - !!timeline->count];

	last->anon_shmem_peak_bytes = MAX(last->anon_shmem_peak_bytes, anon_shmem);
	timeline->anon_shmem_peak_bytes = MAX(timeline->anon_shmem_peak_bytes, anon_shmem);
	timeline->working_set_peak_bytes = MAX(timeline->working_set_peak_bytes, working_set);
}

void timeline_add(struct timeline *timeline, uint64_t time_us, const struct metrics *metrics)
{
	struct point point = { time_us, metrics_get(metrics, METRIC_WORKING_SET),
			       metrics_get(metrics, METRIC_ANON_SHMEM) };
	struct point *end;

	if (timeline->count == TIMELINE_POINTS)
		halve(timeline);
	end = timeline->points + timeline->count;
	if (timeline->count >= 2 && end[-1].time_us - end[-2].time_us < timeline->spacing_us)
		end[-1] = join(&end[-1], point);
	else
		timeline->points[timeline->count++] = point;
	timeline_raise(timeline, metrics);
}

/* A runtime frees its heap on the way out, so the final size is that before the closing fall. */
static const struct point *before_exit(const struct timeline *timeline, const struct point *last)
{
	const struct point *final = last;

	for (const struct point *point = last;
	     point > timeline->points && point->time_us + EXIT_US > last->time_us; point--) {
		if (point[-1].anon_shmem_bytes > final->anon_shmem_bytes)
			final = point - 1;
	}
	while (final > timeline->points && final[-1].anon_shmem_bytes > final->anon_shmem_bytes)
		final--;
	return final;
}

/* By least squares, in bytes a second. */
static double slope(const struct timeline *timeline, uint64_t since_us, uint64_t until_us)
{
	double n = 0, x = 0, y = 0, xx = 0, xy = 0;

	for (size_t i = 0; i < timeline->count; i++) {
		const struct point *point = &timeline->points[i];
		double seconds;

		if (point->time_us < since_us || point->time_us > until_us)
			continue;
		seconds = (double)(point->time_us - since_us) / US_PER_S;
		n++;
		x += seconds;
		y += (double)point->anon_shmem_bytes;
		xx += seconds * seconds;
		xy += seconds * (double)point->anon_shmem_bytes;
	}
	return n < 3 ? NAN : (n * xy - x * y) / (n * xx - x * x);
}

void timeline_report(const struct timeline *timeline, uint64_t since_us, json_t *report)
{
	const struct point *last = &timeline->points[timeline->count - !!timeline->count];
	/* A server is measured before it is stopped. */
	const struct point *final = since_us ? last : before_exit(timeline, last);
	double rise = slope(timeline, since_us, final->time_us);
	json_t *points = json_array();

	field_set(report, "memory_working_set_peak_bytes",
		  (json_int_t)timeline->working_set_peak_bytes);
	field_set(report, "memory_anon_shmem_peak_bytes",
		  (json_int_t)timeline->anon_shmem_peak_bytes);
	if (timeline->count) {
		field_set(report, "memory_working_set_bytes",
			  (json_int_t) final->working_set_bytes);
		field_set(report, "memory_anon_shmem_bytes", (json_int_t) final->anon_shmem_bytes);
	}
	if (isfinite(rise))
		field_set(report, "memory_slope_bytes_per_s", llround(rise));
	for (const struct point *point = timeline->points; timeline->count && point <= last;
	     point++)
		json_array_append_new(points, json_pack("[IIII]", (json_int_t)point->time_us,
							(json_int_t)point->working_set_bytes,
							(json_int_t)point->anon_shmem_bytes,
							(json_int_t)point->anon_shmem_peak_bytes));
	json_object_set_new(report, "timeline", points);
}
