// SPDX-License-Identifier: Apache-2.0
#include "model/labels.h"

#include <errno.h>
#include <stdlib.h>

#include "base/text.h"

static int find(const struct labels *labels, const char *key)
{
	return text_index((const char *const *)labels->keys.items, labels->keys.count, key);
}

int labels_set(struct labels *labels, const char *key, const char *value)
{
	int index = find(labels, key);

	if (index >= 0)
		return text_replace(&labels->values.items[index], value);
	if (strlist_add(&labels->values, value))
		return -ENOMEM;
	if (strlist_add(&labels->keys, key)) {
		free(labels->values.items[--labels->values.count]);
		return -ENOMEM;
	}
	return 0;
}

void labels_add(struct labels *labels, const struct labels *more)
{
	for (size_t i = 0; i < more->keys.count; i++)
		labels_set(labels, more->keys.items[i], more->values.items[i]);
}

const char *labels_get(const struct labels *labels, const char *key)
{
	int index = find(labels, key);

	return index < 0 ? NULL : labels->values.items[index];
}

void labels_clear(struct labels *labels)
{
	strlist_clear(&labels->keys);
	strlist_clear(&labels->values);
}
