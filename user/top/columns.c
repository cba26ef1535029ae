// SPDX-License-Identifier: Apache-2.0
#include "top/columns.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Under this, a column of pressure is not worth its room. */
#define LEAST_PRESSURE 0.005

const char *const column_names[COLUMN_COUNT] = {
	"cpu", "throttled", "wait",	   "memory",  "peak",  "limit",
	"oom", "earlier",   "memory-wait", "io-wait", "stall", "name",
};

static const char *const short_causes[CAUSE_COUNT] = { "limit", "others", "memory", "I/O" };

const struct column_info column_table[COLUMN_COUNT] = {
	[COLUMN_CPU] = { "CPU", 'c', 5 },
	[COLUMN_THROTTLED] = { "THR", 'r', 4 },
	[COLUMN_WAIT] = { "WAIT", 'w', 4 },
	[COLUMN_MEMORY] = { "MEM", 'm', 6 },
	[COLUMN_PEAK] = { "PEAK", 'p', 6 },
	[COLUMN_LIMIT] = { "LIMIT", 'l', 5 },
	[COLUMN_OOM] = { "OOM", 'o', 4 },
	[COLUMN_EARLIER] = { "LIFE-PEAK", 'e', 9 },
	[COLUMN_MEMORY_WAIT] = { "MEM-WAIT", 'M', 8 },
	[COLUMN_IO_WAIT] = { "IO-WAIT", 'i', 7 },
	[COLUMN_STALL] = { "STALL", 's', 6 },
	[COLUMN_NAME] = { "NAME", 'n' },
};

static double known(const struct metrics *metrics, enum metric metric)
{
	return metrics_has(metrics, metric) ? (double)metrics_get(metrics, metric) : -1;
}

/* Its cause, or a negative number. */
static int worst_stall(const struct state *state)
{
	int worst = -1;

	for (int cause = 0; cause < CAUSE_COUNT; cause++) {
		if (state->stalls[cause].goes_on &&
		    (worst < 0 || state->stalls[cause].share > state->stalls[worst].share))
			worst = cause;
	}
	return worst;
}

/* The kernel adds pressure up late, so one period can get more than its own length. */
static double pressure_of(const struct state *state, enum metric wait)
{
	return fmin(known(&state->shares, wait) / 1e6, 1);
}

double column_value(enum column column, const struct entry *entry, int64_t now_us)
{
	const struct state *state = &entry->state;
	double limit = known(&state->latest, METRIC_MEMORY_LIMIT);
	double peak = (double)entry_peak(entry, now_us);

	if ((state->ended_us || !state->heard_us) &&
	    (column < COLUMN_PEAK || column > COLUMN_EARLIER))
		return -1;
	switch (column) {
	case COLUMN_CPU:
		return state->cores;
	case COLUMN_THROTTLED:
		return fmax(known(&state->shares, METRIC_CPU_THROTTLED),
			    known(&state->shares, METRIC_CPU_LIMITED) > 0 ?
				    known(&state->shares, METRIC_CPU_LIMITED) :
				    -1) /
		       1e6;
	case COLUMN_WAIT:
		return pressure_of(state, METRIC_CPU_WAIT);
	case COLUMN_MEMORY:
		return known(&state->latest, METRIC_WORKING_SET);
	case COLUMN_PEAK:
		return peak > 0 ? peak : known(&state->latest, METRIC_WORKING_SET);
	case COLUMN_LIMIT:
		return limit > 0 ? peak / limit : -1;
	case COLUMN_OOM:
		return (double)(state->oom_kills + state->earlier_oom_kills);
	case COLUMN_EARLIER:
		return fmax(state->earlier_peak_bytes ? (double)state->earlier_peak_bytes : -1,
			    known(&state->latest, METRIC_USAGE_PEAK));
	case COLUMN_MEMORY_WAIT:
		return pressure_of(state, METRIC_MEMORY_WAIT);
	case COLUMN_IO_WAIT:
		return pressure_of(state, METRIC_IO_WAIT);
	case COLUMN_STALL:
		return worst_stall(state) < 0 ? -1 : state->stalls[worst_stall(state)].share;
	default:
		return 0;
	}
}

bool column_applies(enum column column, const struct entry *entry, int64_t now_us)
{
	double value = column_value(column, entry, now_us);

	if (column == COLUMN_THROTTLED)
		return value > 0 || metrics_has(&entry->state.latest, METRIC_CPU_LIMIT);
	if (column == COLUMN_WAIT)
		return value >= 0 || metrics_has(&entry->state.latest, METRIC_CPU_WAIT);
	if (column == COLUMN_MEMORY_WAIT || column == COLUMN_IO_WAIT)
		return value >= LEAST_PRESSURE;
	return value >= 0 || (column != COLUMN_LIMIT && column < COLUMN_EARLIER);
}

/* In five characters at most, such as "1023M" or "12.5G". */
static struct units_text short_size(double bytes)
{
	const char *unit = "KMGTPE";
	struct units_text text;

	for (bytes /= 1024; bytes >= 1023.5 && unit[1]; unit++)
		bytes /= 1024;
	snprintf(text.text, sizeof(text.text), "%.*f%c", bytes < 99.95 && *unit != 'K', bytes,
		 *unit);
	return text;
}

struct units_text column_text(enum column column, const struct entry *entry, int64_t now_us)
{
	double value = column_value(column, entry, now_us);
	struct units_text text = { "-" };

	if (value < 0 || (column == COLUMN_OOM && value == 0))
		return text;
	if (column == COLUMN_MEMORY || column == COLUMN_PEAK || column == COLUMN_EARLIER)
		return short_size(value);
	if (column == COLUMN_STALL)
		snprintf(text.text, sizeof(text.text), "%s",
			 short_causes[MAX(worst_stall(&entry->state), 0)]);
	else if (column == COLUMN_CPU)
		snprintf(text.text, sizeof(text.text), "%.*f", value < 99.995 ? 2 : 0, value);
	else if (column == COLUMN_OOM)
		snprintf(text.text, sizeof(text.text), "%.0f%s", value,
			 entry->state.earlier_oom_kills ? "*" : "");
	else
		snprintf(text.text, sizeof(text.text), "%.0f%%", MIN(value, 9.99) * 100);
	return text;
}

const char *column_sparkline(const struct entry *entry, int width, bool utf8, char *buffer)
{
	static const char *const levels[2][8] = {
		{ "_", ".", "-", "~", "=", "+", "*", "#" },
		{ "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" },
	};
	const struct series *recent = &entry->state.recent;
	size_t count = MIN((size_t)width, recent->count);
	/* A steady row is a low line, so that only what moves catches the eye. */
	uint64_t least = UINT64_MAX;
	uint64_t most = 0;
	char *end = buffer;

	for (size_t i = 0; i < count; i++) {
		least = MIN(least, recent->points[recent->count - 1 - i].peak_bytes);
		most = MAX(most, recent->points[recent->count - 1 - i].peak_bytes);
	}
	*end = '\0';
	for (size_t i = width; i > 0; i--) {
		double range = (double)MAX(MAX(most - least, most / 4), BIT(22));
		uint64_t peak = i > count ? least : recent->points[recent->count - i].peak_bytes;
		int level = (int)((double)(peak - least) / range * 7.49 + 0.5);

		end = stpcpy(end, i > count ? " " : levels[utf8][level]);
	}
	return buffer;
}
