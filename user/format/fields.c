// SPDX-License-Identifier: Apache-2.0
#include "format/fields.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/object.h"

json_int_t field_number(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	if (json_is_real(value) && fabs(json_real_value(value)) < 1e18)
		return llround(json_real_value(value));
	return json_integer_value(value);
}

void field_set(json_t *object, const char *key, json_int_t value)
{
	json_object_set_new(object, key, json_integer(value));
}

void field_add(json_t *object, const char *key, json_int_t value)
{
	field_set(object, key, field_number(object, key) + value);
}

static int by_falling_field(const void *left, const void *right, void *key)
{
	const json_t *a = *(json_t *const *)left;
	const json_t *b = *(json_t *const *)right;

	if (field_number(a, key) != field_number(b, key))
		return field_number(a, key) < field_number(b, key) ? 1 : -1;
	return strcmp(object_text_or_empty(a, "name"), object_text_or_empty(b, "name"));
}

void fields_sort_falling(json_t *array, const char *key)
{
	size_t count = json_array_size(array);
	json_t **items = calloc(count + 1, sizeof(json_t *));

	if (!items)
		return;
	for (size_t i = 0; i < count; i++)
		items[i] = json_incref(json_array_get(array, i));
	qsort_r(items, count, sizeof(json_t *), by_falling_field, (void *)key);
	for (size_t i = 0; i < count; i++)
		json_array_set_new(array, i, items[i]);
	free(items);
}
