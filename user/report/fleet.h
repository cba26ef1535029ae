/* SPDX-License-Identifier: Apache-2.0 */
/* `cgtide report`: from event logs to segments, right-sizing and incidents. */
#pragma once

#include "history/log_reader.h"
#include "rules/bucket.h"

/* Of the workloads that lack the field. */
#define NO_SEGMENT "(none)"

enum fleet_format {
	FLEET_TEXT,
	FLEET_JSON,
	FLEET_CSV,
	FLEET_FORMAT_COUNT,
};

enum fleet_table {
	TABLE_SEGMENTS,
	TABLE_WORKLOADS,
	TABLE_SIZING,
	TABLE_INCIDENTS,
	TABLE_COUNT,
};

extern const char *const fleet_format_names[FLEET_FORMAT_COUNT];
extern const char *const fleet_table_names[TABLE_COUNT];

struct fleet_config {
	char *by;
	uint64_t min_data_us;
	enum fleet_format format;
	unsigned int tables; /* a bit each; none for the format's default */
	char *html;
};

struct fleet;

/* Both must outlive it. NULL without memory. */
struct fleet *fleet_new(const struct fleet_config *config,
			const struct buckets buckets[RESOURCE_COUNT]);

void fleet_free(struct fleet *fleet);

/* Zero or -ENOMEM. */
int fleet_note(struct fleet *fleet, const struct logged_event *event);

/* A new object. It has timelines if there is to be a page. */
json_t *fleet_report(struct fleet *fleet, const struct log_counts *counts);

void fleet_print_text(FILE *out, const json_t *report, unsigned int tables);
void fleet_print_csv(FILE *out, const json_t *report, enum fleet_table table);

/* Zero or -ENOMEM. Takes the timelines out of @report. */
int fleet_write_html(FILE *out, json_t *report);
