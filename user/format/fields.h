/* SPDX-License-Identifier: Apache-2.0 */
/* Short-hand for reports that are held as JSON. Any object or array here may be NULL. */
#pragma once

#include <jansson.h>

/* Zero for a field that is missing or of another type. */
json_int_t field_number(const json_t *object, const char *key);

void field_set(json_t *object, const char *key, json_int_t value);
void field_add(json_t *object, const char *key, json_int_t value);

/* Sorts objects by the number at @key, and those that tie by their "name". */
void fields_sort_falling(json_t *array, const char *key);
