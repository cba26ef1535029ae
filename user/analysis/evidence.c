// SPDX-License-Identifier: Apache-2.0
#include "analysis/evidence.h"

#include <math.h>

#include "base/clock.h"

/* A limit hurts once it costs this share of the time. */
#define HURTING_SHARE 0.01

/* Reading back this much a second, at the limit, is more than cache that has grown old. */
#define REFAULTS_A_SECOND (64 * 1024)

#define AT_LIMIT 0.9
#define CUT_OFF 0.95

/* With less CPU than this for half of the time, it cannot be reading much of its cache. */
#define BUSY_CORES 0.05

/* Its program and libraries are cache too, and it does not run without them. */
#define CODE_BYTES (16 * 1024 * 1024ULL)

#define QUOTA_PERIOD_US 100000.0

/* A replica that was seen for this long speaks for itself, and not just in the mean. */
#define LONG_US (3600 * US_PER_S)

double hurt_factor(enum hurt hurt)
{
	/*
	 * A kill comes at the top of a peak. Cache that is short shows nothing of what is missing.
	 */
	return hurt == HURT_SLOWED ? 2 : hurt >= HURT_REACHED ? 1.5 : 1;
}

/* A job's kill can come before its first sample, and is then in a stint of its own. */
static bool was_killed(const struct evidence *evidence, const struct stint *stint, uint64_t ceiling)
{
	return stint->limit_kills || (stint->exit_counts_kills && evidence->hurt == HURT_KILLED &&
				      evidence->hurt_bytes == ceiling);
}

static enum hurt hurt_of(const struct evidence *evidence, const struct stint *stint,
			 uint64_t ceiling)
{
	double seconds = (double)stint->observed_us / US_PER_S;
	bool is_full = ceiling &&
		       (double)MAX(stint->usage_peak, stint->peak) >= AT_LIMIT * (double)ceiling;

	/* Reclaim comes just before every kill, so only a stall tells more than the kill does. */
	if (is_full && stint->stalled_on_memory)
		return HURT_SLOWED;
	if (was_killed(evidence, stint, ceiling))
		return HURT_KILLED;
	if (!is_full)
		return HURT_NOT;
	if ((double)stint->memory_wait_us > HURTING_SHARE * (double)stint->observed_us ||
	    (double)stint->refaulted > REFAULTS_A_SECOND * seconds ||
	    (double)stint->swap > HURTING_SHARE * (double)ceiling)
		return HURT_SLOWED;
	if ((double)stint->needed_peak >= CUT_OFF * (double)ceiling)
		return HURT_REACHED;
	return stint->has_pressure ? HURT_NOT : HURT_UNKNOWN;
}

static void add_memory(struct evidence *evidence, const struct stint *stint)
{
	uint64_t ceiling = resources_ceiling(&stint->settings);
	enum hurt hurt = hurt_of(evidence, stint, ceiling);
	uint64_t cache = subtract_or_zero(stint->peak, stint->needed_peak + stint->droppable);
	uint64_t usual_cache =
		subtract_or_zero(stint->usual, stint->usual_needed + stint->droppable);
	bool is_using_cache = stint->cores_median >= BUSY_CORES || hurt == HURT_SLOWED;
	uint64_t most_cache = is_using_cache ? UINT64_MAX : CODE_BYTES;

	evidence->peak = MAX(evidence->peak, stint->peak);
	evidence->needed_peak = MAX(evidence->needed_peak, stint->needed_peak);
	evidence->covered_peak =
		MAX(evidence->covered_peak, stint->needed_peak + MIN(cache, most_cache));
	evidence->covered_usual =
		MAX(evidence->covered_usual, stint->usual_needed + MIN(usual_cache, most_cache));
	evidence->covers_cache |= is_using_cache && cache > CODE_BYTES;
	evidence->earlier_peak = MAX(evidence->earlier_peak, stint->earlier_peak);
	if (hurt == HURT_KILLED)
		ceiling =
			MAX(stint->settings.of[SET_MEMORY_LIMIT], ceiling ? ceiling : stint->peak);
	/* A kill says more than another replica's reaching the same limit. */
	if (hurt == HURT_REACHED && evidence->hurt == HURT_KILLED &&
	    ceiling == evidence->hurt_bytes)
		return;
	if (hurt && hurt_factor(hurt) * (double)ceiling >=
			    hurt_factor(evidence->hurt) * (double)evidence->hurt_bytes) {
		evidence->hurt = hurt;
		evidence->hurt_bytes = ceiling;
	}
}

/* A burst that is shorter than 100 ms may have lain across two windows, with half in each. */
static double cores_needed(const struct stint *stint)
{
	double burst = fmax(stint->cores_burst, stint->cores_peak);

	return burst > 2 * stint->cores_peak ? fmin(2 * burst, fmax(burst, 1)) : burst;
}

/* The time held back is summed over the CPUs, so it tells how many had work. */
static double cores_wanted(const struct stint *stint)
{
	double limit = (double)stint->settings.of[SET_CPU_LIMIT] / MICROCORES_PER_CORE;
	double held_us = stint->throttled_periods ?
				 (double)stint->throttled_periods * QUOTA_PERIOD_US :
				 (double)stint->observed_us;

	return limit + (double)stint->limited_us / fmax(held_us, QUOTA_PERIOD_US);
}

static void add_cpu(struct evidence *evidence, const struct stint *stint)
{
	uint64_t limit = stint->settings.of[SET_CPU_LIMIT];
	double share =
		(double)stint->limited_us / fmax((double)(stint->limited_us + stint->cpu_us), 1);
	bool is_at_limit = stint->cores_peak * MICROCORES_PER_CORE >= CUT_OFF * (double)limit;

	evidence->cores_peak = fmaxf(evidence->cores_peak, (float)stint->cores_peak);
	evidence->cores_burst = fmaxf(evidence->cores_burst, (float)stint->cores_burst);
	evidence->cores_needed = fmaxf(evidence->cores_needed, (float)cores_needed(stint));
	evidence->core_us += stint->cores_usual * (double)stint->observed_us;
	if (stint->observed_us >= LONG_US)
		evidence->cores_of_longest =
			fmaxf(evidence->cores_of_longest, (float)stint->cores_usual);
	if (!limit || limit < evidence->cpu_hurt_microcores ||
	    !(share > HURTING_SHARE || stint->stalled_on_limit ||
	      (is_at_limit && !stint->has_burst)))
		return;
	evidence->cpu_hurt_microcores = limit;
	evidence->limited_share = fmaxf(evidence->limited_share, (float)share);
	evidence->cores_wanted = fmaxf(evidence->cores_wanted, (float)cores_wanted(stint));
}

void evidence_add(struct evidence *evidence, const struct stint *stint)
{
	if (stint->observed_us) {
		evidence->first_us = evidence->observed_us ?
					     MIN(evidence->first_us, stint->first_us) :
					     stint->first_us;
		if (stint->last_us >= evidence->last_us)
			evidence->present = stint->settings;
		evidence->last_us = MAX(evidence->last_us, stint->last_us);
		evidence->observed_us += stint->observed_us;
		evidence->has_start |= !stint->lacks_start;
		evidence->lacks_start = !evidence->has_start;
	}
	add_memory(evidence, stint);
	add_cpu(evidence, stint);
	evidence->oom_kills += stint->oom_kills;
	evidence->lives += stint->lives;
	evidence->heap_failures += stint->heap_failures;
	evidence->leaks |= stint->leaks;
	evidence->has_true_peak |= stint->has_true_peak;
	evidence->has_burst |= stint->has_burst;
}

double evidence_usual_cores(const struct evidence *evidence)
{
	return fmax(evidence->core_us / fmax((double)evidence->observed_us, 1),
		    evidence->cores_of_longest);
}
