// SPDX-License-Identifier: Apache-2.0
#include "analysis/finding.h"

#include <stdarg.h>
#include <stdlib.h>

#include "analysis/words.h"
#include "base/clock.h"
#include "base/object.h"
#include "base/text.h"
#include "format/json.h"
#include "format/log_fields.h"

const char *const finding_names[FINDING_KINDS] = {
	"cpu_limit", "cpu_contention", "memory", "io", "oom_kill", "leak", "exit", "spike",
};

static_assert((int)FINDING_OOM_KILL == (int)CAUSE_COUNT, "a cause is a kind of finding");

int finding_kind_of(const struct cgevent *event)
{
	if (event->type == EVENT_OOM_KILL)
		return FINDING_OOM_KILL;
	if (event->type == EVENT_LEAK)
		return FINDING_LEAK;
	return event_is_failed_exit(event) ? FINDING_EXIT : event_stall_cause(event);
}

uint64_t finding_lasted_us(const struct finding *finding)
{
	return finding->lasted_us +
	       (finding->open_since_us ?
			subtract_or_zero(finding->open_until_us, finding->open_since_us) :
			0);
}

json_t *finding_event(const struct cgevent *event)
{
	json_auto_t *details = json_copy(event->details);
	struct cgevent plain = *event;
	const char *key;
	json_t *object;
	json_t *value;
	char *line;

	/* The details of an event from a log are its whole line. */
	json_object_foreach(event->details, key, value) {
		if (log_field_is_common(event, key))
			json_object_del(details, key);
	}
	plain.details = details;
	line = format_json_line(&plain);
	object = line ? json_loads(line, 0, NULL) : NULL;
	free(line);
	return object;
}

void words_add(struct bytes *text, const char *format, ...)
{
	char part[4 * sizeof(struct phrase)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(part, sizeof(part), format, arguments);
	va_end(arguments);
	if (text->size && !strchr(".,:;", format[0]))
		bytes_put(text, " ", 1);
	bytes_put(text, part, strlen(part));
}

struct phrase words_clock(int64_t time_us)
{
	struct phrase phrase;

	text_copy(phrase.text, sizeof("00:00"), clock_format(time_us).text + strlen("2000-01-01T"));
	return phrase;
}

uint64_t words_metric(const struct words *words, enum metric metric)
{
	return metrics_get(&words->sample.metrics, metric);
}

void words_raise(struct words *words, enum setting_kind kind, const char *setting)
{
	const struct suggestion *figure = &words->advice.of[kind];
	uint64_t then = words_metric(words, setting_metrics[kind]);
	uint64_t now =
		words->finding->workload ? words->finding->workload->evidence.present.of[kind] : 0;
	bool is_cpu = metric_table[setting_metrics[kind]].unit == UNIT_MICROCORES;
	uint64_t value = MAX(figure->value, now);
	struct phrase amount = is_cpu ? phrase_of_cores((double)value / MICROCORES_PER_CORE) :
					phrase_of_size(value);

	if (now > then && figure->value <= now)
		words_add(&words->fix, "Keep %s at %s, to which it has been raised since", setting,
			  amount.text);
	else if (value > then)
		words_add(&words->fix, "Raise %s to %s%s", setting,
			  figure->is_least ? "at least " : "", amount.text);
	else
		words_add(&words->fix, "Raise %s", setting);
}

static json_t *take_text(struct bytes *text)
{
	json_t *string;

	bytes_put_text(text, "");
	string = text->failed ? NULL : format_json_string((const char *)text->data);
	bytes_release(text);
	return string;
}

static void add_context(struct words *words)
{
	const struct finding *finding = words->finding;
	uint64_t span_us = subtract_or_zero(finding->time_us, finding->first_us);

	if (finding->count > 1 && finding->kind != FINDING_LEAK && span_us < 20 * 3600 * US_PER_S)
		words_add(&words->headline, "(%llu times since %s)",
			  (unsigned long long)finding->count, words_clock(finding->first_us).text);
	else if (finding->count > 1 && finding->kind != FINDING_LEAK)
		words_add(&words->headline, "(%llu times in %s)",
			  (unsigned long long)finding->count, phrase_of_time(span_us).text);
	if (finding->change)
		words_add(&words->evidence, "At %s, before this began, %s.",
			  words_clock(finding->change->time_us).text, finding->change->text);
}

json_t *finding_describe(const struct finding *finding)
{
	static void (*const writers[FINDING_KINDS])(struct words * words) = {
		words_for_stall, words_for_stall, words_for_stall, words_for_stall,
		words_for_kill,	 words_for_leak,  words_for_exit,  words_for_spike,
	};
	struct words words = { finding, finding->event, .name = phrase_of_row(finding->event) };
	struct builder to = builder_start();
	struct bytes summary = {};
	struct error unused;

	log_fields_measurements(finding->event, &words.sample, &unused);
	if (finding->workload) {
		text_copy(words.name.text, sizeof(words.name.text), finding->workload->name);
		advice_make(&finding->workload->evidence, 0, &words.advice);
	} else if (text_same(object_text(finding->event, "kind"), kind_names[KIND_HOST])) {
		words.name = (struct phrase){ "the host" };
	}
	writers[finding->kind](&words);
	add_context(&words);
	bytes_put(&summary, words.headline.data, words.headline.size);
	bytes_put(&summary, ". ", words.evidence.size ? 2 : 1);
	bytes_put(&summary, words.evidence.data, words.evidence.size);
	bytes_release(&words.evidence);

	builder_text(&to, "finding", finding_names[finding->kind]);
	builder_text(&to, "time", clock_format(finding->time_us).text);
	builder_text(&to, "name", words.name.text);
	builder_put(&to, "headline", take_text(&words.headline));
	builder_put(&to, "summary", take_text(&summary));
	builder_put(&to, "fix", take_text(&words.fix));
	builder_number(&to, "count", finding->count);
	builder_text(&to, "first_time", clock_format(finding->first_us).text);
	to.failed |= json_object_update_missing(to.object, finding->event) != 0;
	json_object_del(to.object, "schema");
	return builder_finish(&to);
}

const char *finding_evidence(const json_t *described)
{
	const char *summary = object_text_or_empty(described, "summary");

	return summary +
	       MIN(strlen(object_text_or_empty(described, "headline")) + 2, strlen(summary));
}

void finding_print(FILE *out, const json_t *described, const char *today, bool with_node)
{
	const char *time = object_text_or_empty(described, "time");
	size_t skipped = strncmp(time, today, strlen("2000-01-01")) ? 0 : strlen("2000-01-01T");
	char line[4 * ROW_TITLE_SIZE];

	snprintf(line, sizeof(line), "%.*sZ  %s%s%s",
		 (int)(strlen("2000-01-01T00:00:00") - skipped), time + skipped,
		 object_text_or_empty(described, "headline"), with_node ? ", on " : "",
		 with_node ? object_text_or_empty(described, "node") : "");
	text_print_wrapped(out, line, 0, 4, FINDING_COLUMNS);
	text_print_wrapped(out, finding_evidence(described), 2, 2, FINDING_COLUMNS);
	text_print_wrapped(out, object_text_or_empty(described, "fix"), 2, 2, FINDING_COLUMNS);
}
