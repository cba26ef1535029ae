/* SPDX-License-Identifier: Apache-2.0 */
/* Keys with values, in the order given. All zero is empty. */
#pragma once

#include "base/strlist.h"

/* From --label, and as many again from a pod. */
#define LABELS_MAX 64

struct labels {
	struct strlist keys;
	struct strlist values;
};

/* Adds a label, or replaces the value of @key. Zero or -ENOMEM. */
int labels_set(struct labels *labels, const char *key, const char *value);

/* Sets each label of @more, as far as memory allows. */
void labels_add(struct labels *labels, const struct labels *more);

/* NULL if there is no such label. */
const char *labels_get(const struct labels *labels, const char *key);

void labels_clear(struct labels *labels);
