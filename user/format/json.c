// SPDX-License-Identifier: Apache-2.0
#include "format/json.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/text.h"

/* An object being filled. A failed allocation spoils all of it, so no event lacks a field. */
struct builder {
	json_t *object;
	bool failed;
};

json_t *format_json_string(const char *text)
{
	json_t *string = json_string(text);
	char *valid;

	if (string)
		return string;
	valid = text_to_utf8(text);
	string = json_string(valid);
	free(valid);
	return string;
}

static void put(struct builder *to, const char *key, json_t *value)
{
	if (json_object_set_new_nocheck(to->object, key, value))
		to->failed = true;
}

static void put_text(struct builder *to, const char *key, const char *text)
{
	if (text)
		put(to, key, format_json_string(text));
}

static void put_number(struct builder *to, const char *key, uint64_t number)
{
	put(to, key, json_integer((json_int_t)MIN(number, INT64_MAX)));
}

static void put_id(struct builder *to, const char *key, uint64_t id)
{
	if (id)
		put_number(to, key, id);
}

static void put_flag(struct builder *to, const char *key, bool flag)
{
	if (flag)
		put(to, key, json_true());
}

static void append(struct builder *to, json_t *array, json_t *value)
{
	if (json_array_append_new(array, value))
		to->failed = true;
}

static json_t *finish(struct builder *builder)
{
	if (!builder->failed)
		return builder->object;
	json_decref(builder->object);
	return NULL;
}

static void put_labels(struct builder *to, const struct labels *labels)
{
	for (size_t i = 0; labels && i < labels->keys.count; i++)
		put_text(to, labels->keys.items[i], labels->values.items[i]);
}

/* The agent's own come last, so that no pod can replace one. */
static json_t *labels_object(const struct cgevent *event)
{
	struct builder to = { json_object(), false };

	put_labels(&to, event->row ? &event->row->labels : NULL);
	put_labels(&to, event->origin->labels);
	return finish(&to);
}

static void put_header(struct builder *to, const struct cgevent *event)
{
	put_number(to, "schema", EVENT_SCHEMA);
	put_text(to, "event", event_type_names[event->type]);
	put_text(to, "id", event->id.text);
	put_number(to, "seq", event->seq);
	put_text(to, "time", clock_format(event->time_us).text);
	put_text(to, "node", event->origin->node);
	put_text(to, "boot_id", event->origin->boot_id);
	put_text(to, "run_id", event->origin->run_id);
	put(to, "labels", labels_object(event));
}

static void put_list(struct builder *to, const char *key, const char *commas)
{
	json_t *array = json_array();

	while (*commas) {
		size_t length = strcspn(commas, ",");

		append(to, array, json_stringn(commas, length));
		commas += length + (commas[length] == ',');
	}
	put(to, key, array);
}

static void put_row(struct builder *to, const struct row *row)
{
	put_text(to, "cgroup", row->path);
	put_id(to, "cgroup_id", row->id);
	put_id(to, "parent_cgroup_id", row->parent_id);
	put_text(to, "kind", kind_names[row->kind]);
	put_id(to, "pid", row->pid);
	for (enum name name = 0; name < NAME_COUNT; name++) {
		if (name != NAME_RUNTIMES)
			put_text(to, name_fields[name], row->names[name]);
		else if (row->names[name])
			put_list(to, name_fields[name], row->names[name]);
	}
	put_flag(to, "preexisting", row->preexisting);
}

static void put_metrics(struct builder *to, const struct metrics *metrics)
{
	for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
		const struct metric_info *info = &metric_table[metric];
		uint64_t value = metrics_get(metrics, metric);

		if (!metrics_has(metrics, metric))
			continue;
		if (info->unit == UNIT_MICROCORES)
			put(to, info->field, json_real((double)value / MICROCORES_PER_CORE));
		else
			put_number(to, info->field, value);
	}
}

static void put_sample(struct builder *to, const struct sample *sample)
{
	put_flag(to, "partial", sample->partial);
	put_flag(to, "final", sample->final);
	if (metrics_has(&sample->metrics, METRIC_CPU_DELTA))
		put(to, "cpu_cores", json_real(sample_cores(sample)));
	put_metrics(to, &sample->metrics);
}

static void put_agent(struct builder *to, const struct agent_report *agent)
{
	put_text(to, "state", agent->state);
	put_text(to, "source", agent->source);
	put_text(to, "version", agent->version);
	for (enum loss loss = 0; loss < LOSS_COUNT; loss++)
		put_number(to, loss_fields[loss], agent->losses.count[loss]);
	put_number(to, "missed_periods", agent->missed_periods);
}

static void put_reasons(struct builder *to, unsigned int reasons)
{
	json_t *array = json_array();

	for (enum reason reason = 0; reason < REASON_COUNT; reason++) {
		if (reasons & BIT(reason))
			append(to, array, json_string(reason_names[reason]));
	}
	put(to, "reasons", array);
}

/* @value / @scale, as an integer if it is one. */
static json_t *scaled(uint64_t value, uint64_t scale)
{
	if (value % scale)
		return json_real((double)value / (double)scale);
	return json_integer((json_int_t)(value / scale));
}

static void put_bucket(struct builder *to, const struct bucket_report *bucket, uint64_t scale)
{
	json_t *array = json_array();

	put(to, "used", scaled(bucket->used, scale));
	for (size_t i = 0; i < bucket->count; i++)
		append(to, array, scaled(bucket->sizes[i], scale));
	put(to, "buckets", array);
}

static void put_process(struct builder *to, const struct process *process)
{
	put_number(to, "pid", process->pid);
	put_text(to, "comm", process->comm);
}

static void put_sized_process(struct builder *to, const struct process *process)
{
	put_process(to, process);
	put_number(to, "rss_bytes", process->rss_bytes);
}

static void put_oom_kill(struct builder *to, const struct oom_kill *kill)
{
	json_t *largest = json_array();

	put_sized_process(to, &kill->victim);
	put_text(to, "constraint", kill->limit_cgroup ? "cgroup" : "host");
	put_text(to, "limit_cgroup", kill->limit_cgroup);
	if (kill->limit_memory.known) {
		struct builder memory = { json_object(), false };

		put_metrics(&memory, &kill->limit_memory);
		put(to, "limit_cgroup_memory", finish(&memory));
	}
	for (size_t i = 0; i < kill->largest_count; i++) {
		struct builder process = { json_object(), false };

		put_sized_process(&process, &kill->largest[i]);
		append(to, largest, finish(&process));
	}
	put(to, "largest_processes", largest);
}

static void put_process_exit(struct builder *to, const struct process_exit *exit)
{
	put_process(to, &exit->process);
	put_id(to, "ppid", exit->ppid);
	put_metrics(to, &exit->metrics);
	if (exit->status_known && WIFSIGNALED(exit->status))
		put_number(to, "signal", WTERMSIG(exit->status));
	else if (exit->status_known)
		put_number(to, "exit_status", WEXITSTATUS(exit->status));
}

json_t *format_json_event(const struct cgevent *event)
{
	struct builder to = { json_object(), false };

	put_header(&to, event);
	if (event->row)
		put_row(&to, event->row);
	if (event->sample)
		put_sample(&to, event->sample);

	switch (event->type) {
	case EVENT_AGENT:
		put_agent(&to, event->agent);
		break;
	case EVENT_USAGE:
		put_reasons(&to, event->reasons);
		break;
	case EVENT_CPU_BUCKET:
		put_bucket(&to, &event->bucket, 1000);
		break;
	case EVENT_MEMORY_BUCKET:
		put_bucket(&to, &event->bucket, 1);
		break;
	case EVENT_OOM_KILL:
		put_oom_kill(&to, event->oom_kill);
		break;
	case EVENT_PROCESS_EXIT:
		put_process_exit(&to, event->process_exit);
		break;
	default:
		break;
	}
	return finish(&to);
}

char *format_json_dump(const json_t *value)
{
	/* Two more digits would print 0.1 as 0.10000000000000001. */
	return json_dumps(value, JSON_COMPACT | JSON_REAL_PRECISION(15));
}

char *format_json_line(const struct cgevent *event)
{
	json_auto_t *object = format_json_event(event);

	return object ? format_json_dump(object) : NULL;
}
