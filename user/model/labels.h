/* SPDX-License-Identifier: Apache-2.0 */
/* Keys with values, in the order given. All zero is empty. */
#pragma once

#include "base/strlist.h"

#define LABELS_MAX 64

struct labels {
	struct strlist keys;
	struct strlist values;
};

/* Adds a label, or replaces the value of @key. Zero or -ENOMEM. */
int labels_set(struct labels *labels, const char *key, const char *value);

/* NULL if there is no such label. */
const char *labels_get(const struct labels *labels, const char *key);

void labels_clear(struct labels *labels);
