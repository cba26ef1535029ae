// SPDX-License-Identifier: Apache-2.0
/* cgtide report: what a fleet's event logs say. */
#include <errno.h>
#include <string.h>

#include "base/file.h"
#include "base/log.h"
#include "base/object.h"
#include "base/outfile.h"
#include "cli/commands.h"
#include "format/fields.h"

struct reading {
	const struct filter *filter;
	struct fleet *fleet;
};

static int take_event(void *context, const struct logged_event *event, struct error *error)
{
	const struct reading *reading = context;

	if (event->row.path &&
	    !filter_passes(reading->filter, &event->row, event->type == EVENT_OOM_KILL))
		return 0;
	return fleet_note(reading->fleet, event) ? error_no_memory(error) : 0;
}

static int check_settings(const struct settings *settings, struct error *error)
{
	const struct fleet_config *config = &settings->fleet;

	if (!settings->operands.count)
		return error_set(error, -EINVAL, "report needs a FILE, or - for standard input");
	if (config->format == FLEET_CSV && config->tables & (config->tables - 1))
		return error_set(error, -EINVAL, "--format csv holds one --table");
	for (size_t i = 0; config->html && i < settings->operands.count; i++) {
		if (file_is_same(config->html, settings->operands.items[i]))
			return error_set(error, -EINVAL, "--html would overwrite the log %s",
					 config->html);
	}
	return 0;
}

static void print(const struct fleet_config *config, json_t *report)
{
	const json_t *segments = json_object_get(report, "segments");

	if (json_array_size(segments) == 1 &&
	    strcmp(object_text_or_empty(json_array_get(segments, 0), "name"), NO_SEGMENT) == 0)
		log_warning("no workload has a field or a label named %s; see --by", config->by);
	if (config->format == FLEET_TEXT) {
		fleet_print_text(stdout, report, config->tables);
	} else if (config->format == FLEET_CSV) {
		fleet_print_csv(stdout, report,
				config->tables ? __builtin_ctz(config->tables) : TABLE_SEGMENTS);
	} else {
		for (enum fleet_table table = 0; config->tables && table < TABLE_COUNT; table++) {
			if (!(config->tables & BIT(table)))
				json_object_del(report, fleet_table_names[table]);
		}
		json_dumpf(report, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
		putchar('\n');
	}
}

static enum status make_report(const struct settings *settings, struct fleet *fleet,
			       struct outfile *page, struct error *error)
{
	struct reading reading = { &settings->engine.filter, fleet };
	struct outfile out = { "-", stdout };
	json_auto_t *report = NULL;
	struct log_counts counts;
	int result = log_reader_read(&settings->operands, WITH_PROGRESS, take_event, &reading,
				     &counts, error);

	if (result)
		return result == -ENOMEM ? STATUS_FAILURE : STATUS_USAGE;
	report = fleet_report(fleet, &counts);
	if (!report || (outfile_begin(page) && fleet_write_html(page->file, report))) {
		error_no_memory(error);
		return STATUS_FAILURE;
	}
	if (page->file != stdout)
		print(&settings->fleet, report);
	return outfile_close(page, error) || outfile_close(&out, error) ? STATUS_FAILURE :
									  STATUS_OK;
}

int command_report(struct settings *settings)
{
	struct fleet *fleet = fleet_new(&settings->fleet, settings->engine.buckets);
	enum status status = STATUS_FAILURE;
	struct outfile page = {};
	struct error error;

	if (!fleet)
		error_no_memory(&error);
	else if (check_settings(settings, &error))
		status = STATUS_USAGE;
	else if (!outfile_open(&page, settings->fleet.html, &error))
		status = make_report(settings, fleet, &page, &error);
	if (status != STATUS_OK)
		log_error("%s", error.text);
	outfile_close(&page, &error);
	fleet_free(fleet);
	return status;
}
