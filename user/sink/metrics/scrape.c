// SPDX-License-Identifier: Apache-2.0
#include "sink/metrics/scrape.h"

#include <stdlib.h>

#include "format/prometheus.h"

/* A family below these is that of the metric with its number. */
enum {
	FAMILY_INFO = METRIC_COUNT,
	FAMILY_STALLS,
	FAMILY_STALLED,
	FAMILY_COUNT,
};

static const struct metric_info *describe(size_t family)
{
	/* In the order of their numbers. */
	static const struct metric_info others[FAMILY_COUNT - METRIC_COUNT] = {
		{ .family = "row_info",
		  .help = "1, with the row's runtime and the kind of its workload." },
		{ .family = "stalls_total", .help = "Stalls that have started." },
		{ .family = "stalled", .help = "1 while a stall goes on." },
	};

	return family < METRIC_COUNT ? &metric_table[family] : &others[family - METRIC_COUNT];
}

static void write_with(struct sized_text labels, const char *more, size_t family, uint64_t value,
		       struct bytes *out)
{
	CLEANUP(bytes_release) struct bytes all = {};

	bytes_put(&all, labels.text, labels.size);
	bytes_put_text(&all, more);
	if (all.failed)
		out->failed = true;
	else
		prometheus_sample(out, describe(family)->family, (const char *)all.data, UNIT_COUNT,
				  value);
}

/* A row gets the series of a cause with its first such stall, since most never have any. */
static void write_stalls(const struct registry_series *series, struct sized_text labels,
			 size_t family, struct bytes *out)
{
	char label[64];

	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
		if (!series->stalls[cause])
			continue;
		snprintf(label, sizeof(label), ",cause=\"%s\"", cause_names[cause]);
		write_with(labels, label, family,
			   family == FAMILY_STALLS ? series->stalls[cause] :
						     series->stalled >> cause & 1,
			   out);
	}
}

/* Returns whether it has come to the end of the cursor's family. */
static bool write_family(const struct registry_snapshot *snapshot, struct scrape_cursor *cursor,
			 size_t enough, struct bytes *out)
{
	const struct registry_series *all = (const void *)snapshot->series.data;
	const size_t count = snapshot->series.size / sizeof(*all);
	const size_t family = cursor->family;
	const struct metric_info *info = describe(family);
	const struct sized_text name = { info->family, strlen(info->family) };

	if (!cursor->series)
		prometheus_family(out, info->family, info->help);
	while (cursor->series < count) {
		const struct registry_series *series = &all[cursor->series++];
		struct sized_text labels = {
			(const char *)snapshot->labels.data + series->labels_at, series->labels_size
		};

		if (family < METRIC_COUNT && metrics_has(&series->metrics, family))
			prometheus_sized_sample(out, name, labels, info->unit,
						metrics_get(&series->metrics, family));
		else if (family == FAMILY_INFO && series->info[0])
			write_with(labels, series->info, family, 1, out);
		else if (family > FAMILY_INFO)
			write_stalls(series, labels, family, out);
		if (out->size >= enough)
			break;
	}
	return cursor->series == count;
}

bool scrape_write(const struct scrape *scrape, struct scrape_cursor *cursor, size_t enough,
		  struct bytes *out)
{
	for (; scrape->own.size && cursor->family < FAMILY_COUNT; cursor->family++) {
		if (describe(cursor->family)->family &&
		    !write_family(&scrape->snapshot, cursor, enough, out))
			return true;
		cursor->series = 0;
	}
	bytes_put(out, scrape->own.data, scrape->own.size);
	return false;
}

static void write_counts(const struct registry_snapshot *snapshot, struct bytes *out)
{
	char labels[64];

	prometheus_family(out, "agent_omitted_rows", "Rows that --max-series leaves out.");
	prometheus_sample(out, "agent_omitted_rows", "", UNIT_COUNT, snapshot->omitted_rows);
	prometheus_family(out, "agent_events_total", "Events made.");
	for (enum event_type type = 0; type < EVENT_TYPE_COUNT; type++) {
		snprintf(labels, sizeof(labels), ",event=\"%s\"", event_table[type].name);
		prometheus_sample(out, "agent_events_total", labels, UNIT_COUNT,
				  snapshot->events[type]);
	}
}

bool scrape_take(struct scrape *scrape, struct registry *registry, struct self_report *report)
{
	struct registry_snapshot *snapshot = &scrape->snapshot;
	const struct source *source = report->source;

	if (!source)
		return true;
	if (!registry_list_rows(registry, snapshot))
		return false;
	BYTES_FOR_EACH(struct registry_row, each, &snapshot->rows) {
		struct row row = location_row(&each->location);

		source->ops->complete(source, &row, DETAIL_SCRAPE, &each->more);
	}
	if (!registry_list_series(registry, snapshot))
		return false;
	/* A counter must be seen at zero for its first rise to count. */
	BYTES_FOR_EACH(struct registry_series, series, &snapshot->series) {
		if (source->sees_oom_kills)
			series->metrics.known |= BIT(METRIC_OOM_KILLS) | BIT(METRIC_FAILED_EXITS);
	}
	bytes_clear(&scrape->own);
	write_counts(snapshot, &scrape->own);
	self_read_sinks(report);
	self_render(report, &scrape->own);
	return !scrape->own.failed;
}

struct scrape *scrape_new(void)
{
	struct scrape *scrape = calloc(1, sizeof(*scrape));

	if (scrape)
		scrape->references = 1;
	return scrape;
}

void scrape_unref(struct scrape *scrape)
{
	if (!scrape || --scrape->references)
		return;
	registry_snapshot_release(&scrape->snapshot);
	bytes_release(&scrape->own);
	free(scrape);
}
