// SPDX-License-Identifier: Apache-2.0
#include "format/log_fields.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/object.h"
#include "base/text.h"

/* Tools that hold every number as a double write 5000000 back as 5e6 or 5000000.0. */
static bool read_number(const json_t *value, double scale, uint64_t *number)
{
	double real = json_number_value(value) * scale;

	if (!json_is_number(value) || real < 0)
		return false;
	if (json_is_integer(value) && scale == 1)
		*number = json_integer_value(value);
	else if (real < (double)INT64_MAX)
		*number = llround(real);
	else
		return false;
	return true;
}

uint64_t log_field_id(const json_t *object, const char *key)
{
	uint64_t id;

	return read_number(json_object_get(object, key), 1, &id) ? id : 0;
}

bool log_field_is_common(const struct cgevent *event, const char *key)
{
	static const char *const fields[] = {
		"schema",  "event",	  "id",	     "seq",    "time",	    "node",
		"boot_id", "run_id",	  "labels",  "cgroup", "cgroup_id", "parent_cgroup_id",
		"kind",	   "preexisting", "partial", "final",  "closing",   "cpu_cores",
	};
	int name = text_index(name_fields, NAME_COUNT, key);
	int metric = metric_named(key);

	/* A stall's own duration_us has the name of a measurement, but is none. */
	if (metric >= 0)
		return json_is_null(json_object_get(event->details, key)) ||
		       (event->sample && metrics_has(&event->sample->metrics, metric));
	return (name >= 0 && name != NAME_COMM) || text_index(fields, ARRAY_SIZE(fields), key) >= 0;
}

static const json_t *present(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	return json_is_null(value) ? NULL : value;
}

static int read_metrics(const json_t *object, struct metrics *metrics, struct error *error)
{
	for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
		const struct metric_info *info = &metric_table[metric];
		const json_t *value = present(object, info->field);
		uint64_t number;

		if (!value)
			continue;
		if (!read_number(value, info->unit == UNIT_MICROCORES ? MICROCORES_PER_CORE : 1,
				 &number))
			return error_set(error, -EBADMSG, "\"%s\" must be a number, zero or more",
					 info->field);
		metrics_set(metrics, metric, number);
	}
	return 0;
}

static int read_flag(const json_t *object, const char *key, bool *flag, struct error *error)
{
	const json_t *value = present(object, key);

	if (value && !json_is_boolean(value))
		return error_set(error, -EBADMSG, "\"%s\" must be true or false", key);
	*flag = json_is_true(value);
	return 0;
}

int log_fields_measurements(const json_t *object, struct sample *sample, struct error *error)
{
	const char *time = object_text(object, "time");

	*sample = (struct sample){};
	if (!time || clock_parse(time, &sample->time_us))
		return error_set(error, -EBADMSG,
				 "the event needs a \"time\" such as 2026-01-31T12:00:00Z");
	if (read_metrics(object, &sample->metrics, error) ||
	    read_flag(object, "partial", &sample->partial, error) ||
	    read_flag(object, "final", &sample->final, error) ||
	    read_flag(object, "closing", &sample->closing, error))
		return -EBADMSG;
	return 0;
}

int log_fields_check_sample(const json_t *object, const struct sample *sample, struct error *error)
{
	const struct metrics *metrics = &sample->metrics;

	if (!metrics_get(metrics, METRIC_INTERVAL))
		return error_set(error, -EBADMSG,
				 "the sample needs an \"interval_us\" of 1 or more");
	/* The agent itself leaves it out where v1 has no CPU counter for a cgroup. */
	if (!metrics_has(metrics, METRIC_CPU_DELTA) &&
	    (!present(object, "run_id") || !metrics_has(metrics, METRIC_WORKING_SET)))
		return error_set(error, -EBADMSG, "the sample has no \"cpu_delta_us\"");
	return 0;
}

static int read_list(const json_t *array, char **commas)
{
	char list[256] = "";
	const json_t *item;
	size_t length = 0;
	size_t i;

	json_array_foreach(array, i, item) {
		if (json_is_string(item) && length + json_string_length(item) + 2 <= sizeof(list))
			length += sprintf(list + length, ",%s", json_string_value(item));
	}
	return text_replace(commas, length ? list + 1 : NULL);
}

int log_fields_row(const json_t *object, struct row *row)
{
	const char *kind = object_text(object, "kind");
	int result = text_replace(&row->path, object_text(object, "cgroup"));

	row->id = log_field_id(object, "cgroup_id");
	row->parent_id = log_field_id(object, "parent_cgroup_id");
	row->pid = (pid_t)MIN(log_field_id(object, "pid"), INT32_MAX);
	row->preexisting = json_is_true(json_object_get(object, "preexisting"));
	row->kind = MAX(kind ? text_index(kind_names, KIND_COUNT, kind) : -1, KIND_UNKNOWN);
	for (enum name name = 0; !result && name < NAME_COUNT; name++) {
		const json_t *value = json_object_get(object, name_fields[name]);

		if (name == NAME_RUNTIMES)
			result = read_list(value, &row->names[name]);
		else
			result = text_replace(&row->names[name], json_string_value(value));
	}
	return result;
}

int log_fields_labels(const json_t *object, struct labels *labels)
{
	json_t *recorded = json_object_get(object, "labels");
	const char *key;
	json_t *value;

	json_object_foreach(recorded, key, value) {
		if (labels->keys.count < 2 * LABELS_MAX && json_is_string(value) &&
		    labels_set(labels, key, json_string_value(value)))
			return -ENOMEM;
	}
	return 0;
}
