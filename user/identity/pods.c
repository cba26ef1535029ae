// SPDX-License-Identifier: Apache-2.0
#include "identity/pods.h"

#include <dirent.h>
#include <limits.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"

/* Many rows can ask for one missing name within a poll. */
#define RELIST_US (20 * US_PER_MS)
#define ENTRIES_MAX 16384

static void list_directory(struct listing *listing)
{
	DIR *directory = opendir(listing->directory);
	const struct dirent *entry;

	strlist_clear(&listing->entries);
	if (!directory)
		return;
	while (listing->entries.count < ENTRIES_MAX && (entry = readdir(directory)))
		strlist_add(&listing->entries, entry->d_name);
	closedir(directory);
}

static bool search(const struct listing *listing, const char *suffix, char stem[NAME_MAX + 1])
{
	for (size_t i = 0; i < listing->entries.count; i++) {
		const char *entry = listing->entries.items[i];

		if (text_ends_with(entry, suffix)) {
			text_copy(stem, strlen(entry) - strlen(suffix) + 1, entry);
			return true;
		}
	}
	return false;
}

/* Finds the entry that ends in @suffix, and gives what comes before that. */
static bool look_up(struct listing *listing, const char *suffix, char stem[NAME_MAX + 1],
		    uint64_t now_us)
{
	if (search(listing, suffix, stem))
		return true;
	if (listing->listed_us && now_us - listing->listed_us < RELIST_US)
		return false;
	listing->listed_us = now_us;
	list_directory(listing);
	return search(listing, suffix, stem);
}

/* Kubernetes allows no underscore in any of these names. */
static bool name_pod(struct listing *pods, struct row *row, uint64_t now_us)
{
	char suffix[NAME_MAX + 1];
	char stem[NAME_MAX + 1];
	char *pod = stem;

	snprintf(suffix, sizeof(suffix), "_%s", row->names[NAME_POD_UID]);
	if (!look_up(pods, suffix, stem, now_us))
		return false;
	strsep(&pod, "_");
	return pod && !text_replace(&row->names[NAME_NAMESPACE], stem) &&
	       !text_replace(&row->names[NAME_POD], pod);
}

static bool name_container(struct listing *containers, struct row *row, uint64_t now_us)
{
	char suffix[NAME_MAX + 1];
	char stem[NAME_MAX + 1];

	snprintf(suffix, sizeof(suffix), "-%s.log", row->names[NAME_CONTAINER_ID]);
	return look_up(containers, suffix, stem, now_us) && strchr(stem, '_') &&
	       !text_replace(&row->names[NAME_CONTAINER], strrchr(stem, '_') + 1);
}

bool pod_names_resolve(struct pod_names *names, struct row *row, uint64_t now_us)
{
	bool complete;

	if (!row->names[NAME_POD_UID])
		return true;
	complete = name_pod(&names->pods, row, now_us);
	if (row->names[NAME_CONTAINER_ID])
		complete &= name_container(&names->containers, row, now_us);
	return complete;
}

void pod_names_release(struct pod_names *names)
{
	strlist_clear(&names->pods.entries);
	strlist_clear(&names->containers.entries);
}
