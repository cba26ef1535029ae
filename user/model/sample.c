// SPDX-License-Identifier: Apache-2.0
#include "model/sample.h"

#include "base/clock.h"

/* A job that ran flat out for 3 ms did not need a core. */
static uint64_t divisor_us(const struct sample *sample)
{
	return MAX(metrics_get(&sample->metrics, METRIC_INTERVAL), sample->partial ? US_PER_S : 1);
}

double sample_cores(const struct sample *sample)
{
	return (double)metrics_get(&sample->metrics, METRIC_CPU_DELTA) / (double)divisor_us(sample);
}

uint64_t sample_millicores(const struct sample *sample)
{
	/* In integers, because 1.001 * 1000 is just under 1001 in doubles. */
	unsigned __int128 scaled = metrics_get(&sample->metrics, METRIC_CPU_DELTA);

	if (!scaled) /* as most rows are, and this division is slow */
		return 0;
	scaled = scaled * 1000 / divisor_us(sample);
	return MIN(scaled, INT64_MAX);
}

uint64_t sample_peak(const struct sample *sample)
{
	return MAX(metrics_get(&sample->metrics, METRIC_WORKING_SET_PEAK),
		   metrics_get(&sample->metrics, METRIC_WORKING_SET));
}

uint64_t sample_peak_millicores(const struct sample *sample)
{
	return MAX(sample_millicores(sample),
		   metrics_get(&sample->metrics, METRIC_CPU_PEAK) / 1000);
}

static uint64_t limit_or_none(const struct sample *sample, enum metric limit)
{
	return metrics_has(&sample->metrics, limit) ? metrics_get(&sample->metrics, limit) :
						      UINT64_MAX;
}

bool sample_memory_ceiling(const struct sample *sample, uint64_t *bytes)
{
	*bytes = MIN(limit_or_none(sample, METRIC_MEMORY_LIMIT),
		     limit_or_none(sample, METRIC_MEMORY_HIGH));
	return *bytes != UINT64_MAX;
}
