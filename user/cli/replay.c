// SPDX-License-Identifier: Apache-2.0
/* cgtide replay: the rules, applied to recorded samples. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "format/log_fields.h"
#include "history/cursor.h"
#include "sink/summary.h"

struct replay {
	struct sink sink;
	const struct settings *settings;
	struct engine *engine;
	struct output *output;
	struct summary summary;
	struct origin origin; /* of the line being read */
	struct labels labels;
	char *run_id;
	unsigned long samples;
};

/* Live, a sample's events come right after it, so following the numbers reproduces theirs. */
static void follow_seq(struct replay *replay, const struct cgevent *event)
{
	const char *run_id = event->origin->run_id;
	bool same_run = !run_id || text_same(run_id, replay->run_id);

	if (event->seq && (!same_run || event->seq > engine_seq(replay->engine)))
		engine_set_seq(replay->engine, event->seq);
	text_replace(&replay->run_id, run_id);
}

static void take_origin(struct replay *replay, const struct cgevent *event)
{
	labels_clear(&replay->labels);
	log_fields_labels(event->details, &replay->labels);
	labels_add(&replay->labels, &replay->settings->labels);
	replay->origin = *event->origin;
	replay->origin.labels = &replay->labels;
}

static void apply_rules(struct replay *replay, const struct cgevent *event)
{
	struct observer *observer = engine_observer(replay->engine);
	struct sample sample = *event->sample;

	replay->samples++;
	take_origin(replay, event);
	observer->sample(observer, event->row, &sample);
}

static void on_event(struct sink *sink, const struct cgevent *event)
{
	struct replay *replay = container_of(sink, struct replay, sink);
	struct observer *observer = engine_observer(replay->engine);

	if (event->type == EVENT_SAMPLE)
		observer->review(observer, event->row);
	summary_note(&replay->summary, event);
	if (event->type == EVENT_CGROUP_EXIT && event->row) {
		take_origin(replay, event);
		engine_end_stalls(replay->engine, event->row, event->time_us);
	}
	if (!rule_table[event->type])
		follow_seq(replay, event);
	if (event->type == EVENT_SAMPLE)
		apply_rules(replay, event);
	if (output_is_broken(replay->output))
		sink->failure = -EPIPE;
}

static int read_files(struct replay *replay, struct error *error)
{
	struct cursor cursor = { &replay->settings->operands, .options.for_rules = true };
	int result = cursor_read(&cursor, &replay->sink, error);

	/* Closing the output says what is wrong with it. */
	if (result == -EPIPE)
		return 0;
	if (result == -ENODATA)
		return error_wrap(error, result, "no sample from `watch --samples`");
	if (result || replay->samples)
		return result;
	return error_set(error, -ENODATA,
			 "the log has no usable sample; record with `watch --samples`");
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
	struct replay replay = { { on_event }, settings };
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
