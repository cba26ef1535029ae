// SPDX-License-Identifier: Apache-2.0
#include "analysis/tracks.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"

/* Longer than any likely heartbeat. A longer silence is a hole in the log. */
#define SILENCE_MAX_US (2 * 3600 * US_PER_S)
/* Stricter, since no later event shows that the row was still there. */
#define TAIL_MAX_US (1800 * US_PER_S)

static void track_free(struct track *track)
{
	free(track->place);
	free(track);
}

struct track *tracks_find(struct track **tracks, const struct logged_event *event)
{
	struct row_key key = row_key(&event->row, event->node, event->boot_id);
	struct track *track;

	HASH_FIND_STR(*tracks, key.text, track);
	if (track)
		return track;
	track = calloc(1, sizeof(*track) + strlen(key.text) + 1);
	if (!track)
		return NULL;
	text_copy(track->key, strlen(key.text) + 1, key.text);
	if (!text_replace(&track->place, row_place_on(&event->row, event->node).text))
		HASH_ADD_STR(*tracks, key, track);
	if (HASH_ADDED(track))
		return track;
	track_free(track);
	return NULL;
}

struct track *tracks_find_above(struct track *tracks, const struct logged_event *event)
{
	struct row_key place = row_place_on(&event->row, event->node);
	struct track *nearest = NULL;

	for (struct track *track = tracks; track; track = track->hh.next) {
		const char *rest = text_after(place.text, track->place);

		if (rest && *rest == '/' &&
		    (!nearest || strlen(track->place) >= strlen(nearest->place)))
			nearest = track;
	}
	return nearest;
}

/* The delta rule was silent, so the working set stayed near its last value. */
static struct stretch fill_silence(const struct track *track, const struct metrics *metrics,
				   uint64_t length_us)
{
	uint64_t until_us = subtract_or_zero(metrics_get(metrics, METRIC_CPU_USAGE),
					     metrics_get(metrics, METRIC_CPU_DELTA));
	struct stretch silence = { length_us, track->moments[0].working_set_bytes,
				   track->moments[0].cores };

	if (track->cpu_usage_us && until_us >= track->cpu_usage_us && length_us >= US_PER_S)
		silence.cores = (double)(until_us - track->cpu_usage_us) / (double)length_us;
	return silence;
}

bool track_is_of_run(const struct track *track, const char *run_id)
{
	return strncmp(track->run_id, run_id, sizeof(track->run_id) - 1) == 0;
}

struct stretch track_tail(const struct track *track, const struct logged_event *stopped)
{
	int64_t elapsed_us = stopped->sample.time_us - track->moments[0].time_us;

	if (elapsed_us <= 0 || elapsed_us > (int64_t)TAIL_MAX_US)
		return (struct stretch){};
	return fill_silence(track, &(struct metrics){}, elapsed_us);
}

void track_advance(struct track *track, const struct logged_event *event,
		   struct stretch stretches[2])
{
	const struct sample *sample = &event->sample;
	const struct metrics *metrics = &sample->metrics;
	int64_t elapsed_us = sample->time_us - track->moments[0].time_us;
	struct moment now = { sample->time_us, metrics_get(metrics, METRIC_WORKING_SET),
			      sample_peak(sample), sample_cores(sample) };
	uint64_t period_us = metrics_get(metrics, METRIC_INTERVAL);

	stretches[0] = stretches[1] = (struct stretch){};
	/* A period's sample, its usage event and the exit all tell of the same time. */
	if (track->count && !elapsed_us)
		return;
	if (track->count && elapsed_us > 0 && elapsed_us <= (int64_t)SILENCE_MAX_US &&
	    track_is_of_run(track, event->run_id))
		stretches[0] =
			fill_silence(track, metrics, subtract_or_zero(elapsed_us, period_us));
	stretches[1] = (struct stretch){ period_us, now.working_set_bytes, now.cores };
	/* What a cgroup holds as it is removed says nothing of what it held before. */
	if (sample->final || event->type == EVENT_CGROUP_EXIT)
		stretches[1].working_set_bytes =
			track->count ? track->moments[0].working_set_bytes : now.peak_bytes;

	memmove(track->moments + 1, track->moments, (TRACK_MOMENTS - 1) * sizeof(now));
	track->moments[0] = now;
	track->peak_bytes = MAX(track->peak_bytes, now.peak_bytes);
	track->count = MIN(track->count + 1, TRACK_MOMENTS);
	track->cpu_usage_us = metrics_get(metrics, METRIC_CPU_USAGE);
	text_copy(track->run_id, sizeof(track->run_id), event->run_id);
}

void tracks_end(struct track **tracks, struct track *track)
{
	HASH_DEL(*tracks, track);
	track_free(track);
}

void tracks_release(struct track **tracks)
{
	struct track *track = *tracks;

	HASH_CLEAR(hh, *tracks);
	for (struct track *next; track; track = next) {
		next = track->hh.next;
		track_free(track);
	}
}
