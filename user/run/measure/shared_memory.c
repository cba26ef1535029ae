// SPDX-License-Identifier: Apache-2.0
#include "run/measure/shared_memory.h"

#include "base/file.h"

#define SLACK_BYTES (256 * 1024ULL)

static uint64_t own_bytes(const struct footprint *footprint)
{
	return footprint->anon + footprint->shmem;
}

static bool is_near(uint64_t a, uint64_t b)
{
	return MAX(a, b) - MIN(a, b) <= SLACK_BYTES;
}

/*
 * After vfork(), a child has its parent's very memory, and even PSS counts that twice. A real copy
 * starts without the pages of files.
 */
static bool borrows_memory(struct process_tree *tree, const struct relative *child)
{
	const struct relative *parent = process_tree_find(tree, child->stat.ppid);

	return child->stat.only_forked && parent && child->now.size == parent->now.size &&
	       child->now.file == parent->now.file && is_near(child->now.anon, parent->now.anon);
}

/* Only then is it worth walking the page tables. */
static bool may_share(const struct process_tree *tree)
{
	const struct relative *relative;

	DL_FOREACH(tree->members, relative) {
		if (relative->now.size && (relative->stat.only_forked || relative->now.shmem))
			return tree->members->next;
	}
	return false;
}

static uint64_t read_share(const struct relative *relative)
{
	uint64_t anon_kib, shmem_kib;
	char text[2048];

	if (procfs_read(relative->pid, "smaps_rollup", text, sizeof(text)) ||
	    !file_field(text, "Pss_Anon:", &anon_kib) ||
	    !file_field(text, "Pss_Shmem:", &shmem_kib))
		return own_bytes(&relative->now);
	return (anon_kib + shmem_kib) * 1024;
}

/*
 * What one process lets go of during the walk may have been counted for it, and again for the rest.
 */
static bool held_on(const struct process_tree *tree)
{
	const struct relative *relative;
	struct footprint after;

	DL_FOREACH(tree->members, relative) {
		footprint_read(relative->pid, &after);
		if (own_bytes(&after) + SLACK_BYTES + own_bytes(&after) / 50 <
		    own_bytes(&relative->now))
			return false;
	}
	return true;
}

/* The kernel keeps each process's own peak, which shows a burst that came and went unseen. */
static uint64_t unseen_burst(const struct relative *relative)
{
	const struct footprint *before = &relative->before;
	const struct footprint *now = &relative->now;

	if (now->rss_peak <= before->rss_peak || (!before->size && relative->stat.only_forked))
		return 0;
	return subtract_or_zero(now->rss_peak, own_bytes(now) + MAX(now->file, before->file));
}

bool shared_memory_measure(struct process_tree *tree, struct metrics *metrics)
{
	bool sharing = may_share(tree);
	struct relative *relative;
	uint64_t lasting = 0;
	uint64_t excess = 0;
	uint64_t file = 0;
	uint64_t sum = 0;

	DL_FOREACH(tree->members, relative) {
		struct footprint *now = &relative->now;
		uint64_t kept;

		if (!now->size || borrows_memory(tree, relative))
			continue;
		now->share = sharing ? read_share(relative) : own_bytes(now);
		kept = MIN(now->share, relative->before.share);
		sum += now->share;
		lasting += kept;
		/* Bursts may have come in turn, so only the largest is sure. */
		excess = MAX(excess, now->share - kept + unseen_burst(relative));
		/* Most mapped files are libraries that all have in common. */
		file = MAX(file, now->file);
	}
	if (sharing && !held_on(tree))
		return false;
	*metrics = (struct metrics){};
	metrics_set(metrics, METRIC_ANON_SHMEM, sum);
	metrics_set(metrics, METRIC_WORKING_SET, sum + file);
	metrics_set(metrics, METRIC_ANON_SHMEM_PEAK, MAX(sum, lasting + excess));
	metrics_set(metrics, METRIC_WORKING_SET_PEAK, MAX(sum, lasting + excess) + file);
	return true;
}
