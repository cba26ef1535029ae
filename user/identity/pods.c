// SPDX-License-Identifier: Apache-2.0
#include "identity/pods.h"

#include <dirent.h>
#include <limits.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"

/* Many rows can ask for one missing name within a poll. */
#define RELIST_US (20 * US_PER_MS)
#define PODS_MAX 16384

static void list_directory(struct pod_names *pods)
{
	DIR *directory = opendir(pods->directory);
	const struct dirent *entry;

	strlist_clear(&pods->entries);
	if (!directory)
		return;
	while (pods->entries.count < PODS_MAX && (entry = readdir(directory)))
		strlist_add(&pods->entries, entry->d_name);
	closedir(directory);
}

static bool look_up(const struct pod_names *pods, struct row *row)
{
	for (size_t i = 0; i < pods->entries.count; i++) {
		const char *uid = strrchr(pods->entries.items[i], '_');
		char names[NAME_MAX + 1];
		char *pod;

		if (!uid || strcmp(uid + 1, row->names[NAME_POD_UID]) != 0)
			continue;
		/* Kubernetes allows no underscore in either name. */
		text_copy(names, uid - pods->entries.items[i] + 1, pods->entries.items[i]);
		pod = strchr(names, '_');
		if (!pod)
			continue;
		*pod++ = '\0';
		return !text_replace(&row->names[NAME_NAMESPACE], names) &&
		       !text_replace(&row->names[NAME_POD], pod);
	}
	return false;
}

bool pod_names_resolve(struct pod_names *pods, struct row *row, uint64_t now_us)
{
	if (look_up(pods, row))
		return true;
	if (pods->listed_us && now_us - pods->listed_us < RELIST_US)
		return false;
	pods->listed_us = now_us;
	list_directory(pods);
	return look_up(pods, row);
}

void pod_names_release(struct pod_names *pods)
{
	strlist_clear(&pods->entries);
}
