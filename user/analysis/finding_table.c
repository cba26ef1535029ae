// SPDX-License-Identifier: Apache-2.0
#include "analysis/finding_table.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"

#define FINDINGS_MAX 10000
#define CHANGE_BEFORE_US (2 * 3600 * (int64_t)US_PER_S)

static void make_key(char *key, size_t size, enum finding_kind kind, const struct sized *workload)
{
	snprintf(key, size, "%d %s", kind, workload ? workload->name : "");
}

struct finding *finding_table_find(const struct findings *findings, enum finding_kind kind,
				   const struct sized *workload)
{
	char key[ROW_TITLE_SIZE + 8];
	struct finding *finding;

	make_key(key, sizeof(key), kind, workload);
	HASH_FIND_STR(findings->all, key, finding);
	return finding;
}

static struct workload_change *change_before(const struct sized *workload, int64_t time_us)
{
	const struct workload_change *change = workload ? workload->change : NULL;
	size_t size = change ? sizeof(*change) + strlen(change->text) + 1 : 0;
	struct workload_change *copy =
		change && time_us - change->time_us <= CHANGE_BEFORE_US ? malloc(size) : NULL;

	return copy ? memcpy(copy, change, size) : NULL;
}

int finding_table_find_or_add(struct findings *findings, enum finding_kind kind,
			      const struct sized *workload, int64_t time_us, struct finding **found)
{
	char key[ROW_TITLE_SIZE + 8];
	struct finding *finding;

	*found = finding_table_find(findings, kind, workload);
	if (*found)
		return 0;
	if (HASH_COUNT(findings->all) >= FINDINGS_MAX) {
		findings->left_out++;
		return 0;
	}
	make_key(key, sizeof(key), kind, workload);
	finding = calloc(1, sizeof(*finding) + strlen(key) + 1);
	if (!finding)
		return -ENOMEM;
	*finding = (struct finding){ kind, .first_us = time_us, .workload = workload };
	text_copy(finding->key, strlen(key) + 1, key);
	HASH_ADD_STR(findings->all, key, finding);
	if (!HASH_ADDED(finding)) {
		free(finding);
		return -ENOMEM;
	}
	finding->change = change_before(workload, time_us);
	*found = finding;
	return 0;
}

int finding_show_by(struct finding *finding, const struct cgevent *event, int64_t time_us)
{
	json_decref(finding->event);
	finding->event = finding_event(event);
	finding->time_us = time_us;
	return finding->event ? 0 : -ENOMEM;
}

static void finding_free(struct finding *finding)
{
	json_decref(finding->event);
	free(finding->change);
	free(finding);
}

void findings_release(struct findings *findings)
{
	HASH_FREE_ALL(findings->all, finding_free);
	free(findings->ranked);
}
