// SPDX-License-Identifier: Apache-2.0
#include "format/readable.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

static void print_name(FILE *out, const char *label, const char *name)
{
	char printable[4096];

	if (name)
		fprintf(out, " %s%s%s", label, *label ? "=" : "",
			text_printable(printable, sizeof(printable), name));
}

static void print_row(FILE *out, const struct row *row)
{
	static const enum name shown[] = { NAME_NAMESPACE, NAME_WORKLOAD, NAME_POD,
					   NAME_CONTAINER, NAME_COMMAND,  NAME_RUNTIME };

	print_name(out, "", row->path);
	for (size_t i = 0; i < ARRAY_SIZE(shown); i++)
		print_name(out, name_fields[shown[i]], row->names[shown[i]]);
}

static void print_metrics(FILE *out, const struct metrics *metrics)
{
	for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
		const struct metric_info *info = &metric_table[metric];
		uint64_t value = metrics_get(metrics, metric);

		if (!info->label || !metrics_has(metrics, metric) || (info->usually_zero && !value))
			continue;
		fprintf(out, " %s=", info->label);
		if (info->unit == UNIT_US)
			fputs(units_duration(value).text, out);
		else if (info->unit == UNIT_BYTES)
			fputs(units_size(value).text, out);
		else if (info->unit == UNIT_MICROCORES)
			fprintf(out, "%g", (double)value / MICROCORES_PER_CORE);
		else
			fprintf(out, "%" PRIu64, value);
	}
}

static void print_agent(FILE *out, const struct agent_report *agent)
{
	fprintf(out, " %s source=%s version=%s", agent->state, agent->source, agent->version);
	for (enum loss loss = 0; loss < LOSS_COUNT; loss++) {
		if (agent->losses.count[loss])
			fprintf(out, " %s=%" PRIu64, loss_fields[loss], agent->losses.count[loss]);
	}
}

static void print_reasons(FILE *out, unsigned int reasons)
{
	const char *separator = " reasons=";

	for (enum reason reason = 0; reason < REASON_COUNT; reason++) {
		if (reasons & BIT(reason)) {
			fprintf(out, "%s%s", separator, reason_names[reason]);
			separator = ",";
		}
	}
}

static void print_bucket(FILE *out, enum event_type type, const struct bucket_report *bucket)
{
	for (size_t i = 0; i <= bucket->count; i++) {
		uint64_t value = i ? bucket->sizes[i - 1] : bucket->used;

		if (i < 2)
			fputs(i ? " buckets=" : " used=", out);
		else
			fputc(',', out);
		if (type == EVENT_CPU_BUCKET)
			fprintf(out, "%g", (double)value / 1000);
		else
			fputs(units_size(value).text, out);
	}
}

static void print_process(FILE *out, const struct process *process)
{
	fprintf(out, " pid=%d", process->pid);
	print_name(out, "comm", process->comm);
}

static void print_oom_kill(FILE *out, const struct oom_kill *kill)
{
	print_process(out, &kill->victim);
	fprintf(out, " rss=%s constraint=%s", units_size(kill->victim.rss_bytes).text,
		kill->limit_cgroup ? "cgroup" : "host");
	print_name(out, "limit_cgroup", kill->limit_cgroup);
}

static void print_process_exit(FILE *out, const struct process_exit *exit)
{
	print_process(out, &exit->process);
	if (exit->status_known && WIFSIGNALED(exit->status))
		fprintf(out, " signal=%d", WTERMSIG(exit->status));
	else if (exit->status_known)
		fprintf(out, " exit_status=%d", WEXITSTATUS(exit->status));
	print_metrics(out, &exit->metrics);
}

static void print_details(FILE *out, const struct cgevent *event)
{
	switch (event->type) {
	case EVENT_AGENT:
		print_agent(out, event->agent);
		break;
	case EVENT_USAGE:
		print_reasons(out, event->reasons);
		break;
	case EVENT_CPU_BUCKET:
	case EVENT_MEMORY_BUCKET:
		print_bucket(out, event->type, &event->bucket);
		break;
	case EVENT_OOM_KILL:
		print_oom_kill(out, event->oom_kill);
		break;
	case EVENT_PROCESS_EXIT:
		print_process_exit(out, event->process_exit);
		break;
	default:
		break;
	}
}

char *format_readable_line(const struct cgevent *event)
{
	const int to_milliseconds = sizeof("2000-01-01T00:00:00.000") - 1;
	char *line = NULL;
	size_t length;
	FILE *out = open_memstream(&line, &length);

	if (!out)
		return NULL;
	fprintf(out, "%.*sZ %-13s", to_milliseconds, clock_format(event->time_us).text,
		event_type_names[event->type]);
	if (event->row)
		print_row(out, event->row);
	if (event->row && event->row->pid && event->type != EVENT_PROCESS_EXIT)
		fprintf(out, " pid=%d", event->row->pid);
	print_details(out, event);
	if (event->sample) {
		if (metrics_has(&event->sample->metrics, METRIC_CPU_DELTA))
			fprintf(out, " cores=%.3f", sample_cores(event->sample));
		print_metrics(out, &event->sample->metrics);
	}
	return text_close_stream(out, &line);
}
