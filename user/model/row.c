// SPDX-License-Identifier: Apache-2.0
#include "model/row.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

const char *const kind_names[KIND_COUNT] = {
	[KIND_HOST] = "host",	    [KIND_POD] = "pod",	      [KIND_CONTAINER] = "container",
	[KIND_SERVICE] = "service", [KIND_CGROUP] = "cgroup", [KIND_PROCESS] = "process",
};

const char *const name_fields[NAME_COUNT] = {
	[NAME_NAMESPACE] = "namespace",
	[NAME_POD] = "pod",
	[NAME_POD_UID] = "pod_uid",
	[NAME_QOS] = "qos",
	[NAME_CONTAINER] = "container",
	[NAME_CONTAINER_ID] = "container_id",
	[NAME_IMAGE] = "image",
	[NAME_WORKLOAD] = "workload",
	[NAME_WORKLOAD_KIND] = "workload_kind",
	[NAME_UNIT] = "unit",
	[NAME_COMM] = "comm",
	[NAME_COMMAND] = "command",
	[NAME_RUNTIME] = "runtime",
	[NAME_RUNTIMES] = "runtimes",
};

int row_place(struct row *row, struct row *parent, const char *name)
{
	char *path;

	if (asprintf(&path, "%s/%s", strcmp(parent->path, "/") == 0 ? "" : parent->path, name) < 0)
		return -ENOMEM;
	free(row->path);
	row->path = path;
	row->parent = parent;
	row->parent_id = parent->id;
	return 0;
}

void row_release(struct row *row)
{
	free(row->path);
	labels_clear(&row->labels);
	for (size_t i = 0; i < NAME_COUNT; i++)
		free(row->names[i]);
}

bool row_is_reported(const struct row *row)
{
	return row->selection == SELECT_ALWAYS ||
	       (row->selection == SELECT_IF_POPULATED && row->populated);
}

bool row_is_covered(const struct row *row)
{
	for (; row && !row->excluded; row = row->parent) {
		if (row_is_reported(row))
			return true;
	}
	return false;
}
