// SPDX-License-Identifier: Apache-2.0
#include "analysis/trend.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

#define STEPS_MAX 240

struct step {
	int64_t time_s; /* of its latest event */
	uint64_t working_set_bytes;
	uint64_t peak_bytes;
	uint64_t limit_bytes;
	uint64_t oom_kills;
};

static int64_t place_of(const struct trend *trend, const struct step *step)
{
	return step->time_s >> trend->doublings;
}

static void join(struct step *step, const struct step *other)
{
	step->time_s = MAX(step->time_s, other->time_s);
	step->working_set_bytes = MAX(step->working_set_bytes, other->working_set_bytes);
	step->peak_bytes = MAX(step->peak_bytes, other->peak_bytes);
	step->limit_bytes = MAX(step->limit_bytes, other->limit_bytes);
	step->oom_kills += other->oom_kills;
}

static void coarsen(struct trend *trend)
{
	struct step *last = trend->steps;

	trend->doublings++;
	for (size_t i = 1; i < trend->count; i++) {
		if (place_of(trend, last) == place_of(trend, &trend->steps[i]))
			join(last, &trend->steps[i]);
		else
			*++last = trend->steps[i];
	}
	trend->count = last + 1 - trend->steps;
}

int trend_add(struct trend *trend, const struct sample *sample, bool is_oom_kill)
{
	struct step step = { sample->time_us / (int64_t)US_PER_S,
			     metrics_get(&sample->metrics, METRIC_WORKING_SET), sample_peak(sample),
			     metrics_get(&sample->metrics, METRIC_MEMORY_LIMIT), is_oom_kill };
	size_t index = trend->count;
	struct step *steps;

	while (index && place_of(trend, &trend->steps[index - 1]) > place_of(trend, &step))
		index--;
	if (index && place_of(trend, &trend->steps[index - 1]) == place_of(trend, &step)) {
		join(&trend->steps[index - 1], &step);
		return 0;
	}
	steps = reallocarray(trend->steps, trend->count + 1, sizeof(*steps));
	if (!steps)
		return -ENOMEM;
	memmove(steps + index + 1, steps + index, (trend->count++ - index) * sizeof(*steps));
	steps[index] = step;
	trend->steps = steps;
	while (trend->count > STEPS_MAX)
		coarsen(trend);
	return 0;
}

json_t *trend_report(const struct trend *trend)
{
	json_t *steps = json_array();

	for (size_t i = 0; i < trend->count; i++) {
		const struct step *step = &trend->steps[i];

		json_array_append_new(steps, json_pack("[IIIII]", (json_int_t)step->time_s,
						       (json_int_t)step->working_set_bytes,
						       (json_int_t)step->peak_bytes,
						       (json_int_t)step->limit_bytes,
						       (json_int_t)step->oom_kills));
	}
	return steps;
}

void trend_release(struct trend *trend)
{
	free(trend->steps);
}
