// SPDX-License-Identifier: Apache-2.0
#include "history/unwrap.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/object.h"
#include "base/text.h"
#include "history/log_reader.h"

/* Such as Loki's record of Docker's record of the event. */
#define WRAPPERS_MAX 3

#define DOCKER_PART_BYTES 16384

/* Where the journal, Loki, and Docker or Fluent Bit put the line. */
static const char *const wrapper_fields[] = { "MESSAGE", "line", "log" };

static void drop_parts(struct unwrap *unwrap)
{
	free(unwrap->parts);
	*unwrap = (struct unwrap){};
}

static int add_part(struct unwrap *unwrap, const char *part, size_t padding, struct error *error)
{
	size_t length = unwrap->length + strlen(part) + padding;
	char *parts = length <= LOG_LINE_MAX ? realloc(unwrap->parts, length + 1) : NULL;

	if (!parts) {
		drop_parts(unwrap);
		return length <= LOG_LINE_MAX ?
			       error_no_memory(error) :
			       error_set(error, -EBADMSG, "its parts are longer than %lu bytes",
					 LOG_LINE_MAX);
	}
	sprintf(parts + unwrap->length, "%s%*s", part, (int)padding, "");
	*unwrap = (struct unwrap){ parts, length };
	return 0;
}

/* Whatever comes before the object is a prefix, such as that of `kubectl logs`. */
static int parse(const char *line, json_t **object, struct error *error)
{
	const char *start = strchr(line, '{');

	*object = start ? json_loads(start, 0, NULL) : NULL;
	if (*object)
		return 0;
	if (start && (strstr(start, "\"schema") || strstr(start, "\"event")))
		return error_set(error, -EBADMSG, "the line is cut off");
	return error_set(error, -ENOMSG, "not JSON");
}

/* Takes a piece of the agent's output, which @ends a line or does not. */
static int take_part(struct unwrap *unwrap, const char *part, size_t padding, bool ends,
		     json_t **object, struct error *error)
{
	int result;

	if (ends && !unwrap->parts)
		return parse(part, object, error);
	result = add_part(unwrap, part, padding, error);
	if (result || !ends)
		return result;
	result = parse(unwrap->parts, object, error);
	drop_parts(unwrap);
	return result;
}

/* A container runtime writes "TIME stdout P part" for all but the last part, which has an F. */
static int take_text(struct unwrap *unwrap, const char *line, size_t padding, json_t **object,
		     struct error *error)
{
	const char *tag = *line == '{' ? NULL : text_after(strchrnul(line, ' '), " stdout ");

	if (!tag || (*tag != 'P' && *tag != 'F') || (tag[1] && tag[1] != ' '))
		return parse(line, object, error);
	return take_part(unwrap, tag + 1 + (tag[1] == ' '), padding, *tag == 'F', object, error);
}

/* Docker cuts a long line into parts, and ends the last with the line break. */
static int take_wrapped(struct unwrap *unwrap, const char *line, json_t **object,
			struct error *error)
{
	bool is_part = strlen(line) >= DOCKER_PART_BYTES && !text_ends_with(line, "\n") &&
		       !text_ends_with(line, "}");

	return is_part || (unwrap->parts && text_ends_with(line, "\n")) ?
		       take_part(unwrap, line, 0, !is_part, object, error) :
		       take_text(unwrap, line, 0, object, error);
}

static const char *wrapper_field(const json_t *object)
{
	for (size_t i = 0; i < ARRAY_SIZE(wrapper_fields); i++) {
		if (object_text(object, wrapper_fields[i]) && !json_object_get(object, "event"))
			return wrapper_fields[i];
	}
	return NULL;
}

int unwrap_line(struct unwrap *unwrap, const char *line, size_t padding, json_t **object,
		struct error *error)
{
	const char *field;
	int result;

	*object = NULL;
	result = take_text(unwrap, line, padding, object, error);
	for (int depth = 0; depth < WRAPPERS_MAX && (field = wrapper_field(*object)); depth++) {
		json_auto_t *wrapper = *object;

		*object = NULL;
		result = take_wrapped(unwrap, object_text(wrapper, field), object, error);
	}
	return result;
}

int unwrap_finish(struct unwrap *unwrap, struct error *error)
{
	bool unfinished = unwrap->parts;

	drop_parts(unwrap);
	return unfinished ? error_set(error, -EBADMSG, "the line is cut off") : 0;
}
