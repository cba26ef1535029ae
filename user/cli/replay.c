// SPDX-License-Identifier: Apache-2.0
/* cgtide replay: the rules, applied to recorded samples. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/lines.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "history/log_source.h"
#include "sink/summary.h"

#define WARNINGS_MAX 100

struct replay {
	const struct settings *settings;
	struct engine *engine;
	struct output *output;
	struct summary summary;
	struct origin origin; /* of the line being read */
	struct labels labels;
	char *run_id;
	unsigned long samples;
	unsigned long others;
	unsigned long skipped;
};

/* Live, a sample's events come right after it, so following its number reproduces theirs. */
static void follow_seq(struct replay *replay, const struct log_record *record)
{
	const char *run_id = record->origin.run_id;
	bool same_run = !run_id || (replay->run_id && strcmp(run_id, replay->run_id) == 0);

	if (record->seq && (!same_run || record->seq > engine_seq(replay->engine)))
		engine_set_seq(replay->engine, record->seq);
	text_replace(&replay->run_id, run_id);
}

static void on_record(void *context, const struct log_record *record)
{
	struct replay *replay = context;

	summary_note(&replay->summary, record);
	if (!record->sample) {
		replay->others++;
		return;
	}
	replay->samples++;
	follow_seq(replay, record);
	labels_clear(&replay->labels);
	labels_add(&replay->labels, record->origin.labels);
	labels_add(&replay->labels, &replay->settings->labels);
	replay->origin = record->origin;
	replay->origin.labels = &replay->labels;
}

static int read_lines(struct replay *replay, struct log_source *log, struct lines *lines,
		      const char *name, struct error *error)
{
	char *line;
	int result;

	while ((result = lines_next(lines, &line, error))) {
		if (result > 0)
			result = log_source_feed(log, line, error);
		if (result && result != -EBADMSG)
			return error_wrap(error, result, "%s", name);
		if (result && ++replay->skipped <= WARNINGS_MAX)
			log_warning("%s: line %lu skipped: %s", name, lines->number, error->text);
		if (replay->output && output_is_broken(replay->output))
			break;
	}
	return 0;
}

static int read_files(struct replay *replay, struct error *error)
{
	struct log_source *log = log_source_new(engine_observer(replay->engine), on_record, replay);
	const struct strlist *paths = &replay->settings->operands;
	int result = log ? 0 : error_no_memory(error);

	for (size_t i = 0; !result && i < paths->count; i++) {
		const char *path = paths->items[i];
		struct lines lines;

		result = lines_open(&lines, path, LOG_LINE_MAX, error);
		if (!result)
			result = read_lines(replay, log, &lines,
					    strcmp(path, "-") == 0 ? "stdin" : path, error);
		lines_close(&lines);
	}
	log_source_free(log);
	if (replay->skipped > WARNINGS_MAX)
		log_warning("%lu lines skipped in all", replay->skipped);
	if (result || replay->samples)
		return result;
	return error_set(error, -ENODATA, "%s",
			 replay->others ?
				 "the log has no usable sample; record with `watch --samples`" :
				 "the input has no usable line");
}

static int check_operands(const struct settings *settings, struct error *error)
{
	if (!settings->operands.count)
		return error_set(error, -EINVAL, "replay needs a FILE, or - for standard input");
	for (size_t i = 0; i < settings->operands.count; i++) {
		if (file_is_same(settings->output.path, settings->operands.items[i]))
			return error_set(error, -EINVAL,
					 "%s is both the input and the output; add --output -",
					 settings->output.path);
	}
	return 0;
}

static enum status replay_to(struct replay *replay, struct error *error)
{
	const struct settings *settings = replay->settings;
	char *text;
	int result;

	replay->engine = engine_new(&settings->engine, &replay->origin);
	if (replay->engine)
		engine_add_sink(replay->engine, settings->summary ? &replay->summary.sink :
								    output_sink(replay->output));
	result = replay->engine ? read_files(replay, error) : error_no_memory(error);
	engine_free(replay->engine);
	if (result)
		return result == -ENOMEM ? STATUS_FAILURE : STATUS_USAGE;
	if (!settings->summary)
		return STATUS_OK;
	text = summary_format(&replay->summary, settings->output.format);
	result = text ? output_put(replay->output, text) : -ENOMEM;
	free(text);
	return result && error_no_memory(error) ? STATUS_FAILURE : STATUS_OK;
}

int command_replay(struct settings *settings)
{
	struct replay replay = { .settings = settings };
	enum status status = STATUS_USAGE;
	struct error error;

	settings->engine.recorded = true;
	settings->engine.samples = false;
	summary_init(&replay.summary);
	if (!check_operands(settings, &error))
		status = output_open(&settings->output, NULL, &replay.output, &error) ?
				 STATUS_FAILURE :
				 replay_to(&replay, &error);
	if (status != STATUS_OK)
		log_error("%s", error.text);
	if (output_close(replay.output, &error)) {
		log_error("%s", error.text);
		status = STATUS_FAILURE;
	}
	labels_clear(&replay.labels);
	free(replay.run_id);
	return status;
}
