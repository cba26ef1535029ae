// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The LRU sizes of subtrees that are too large to walk, such as the host's. Each row remembers its
 * own lists as last read. Whenever a hook reads them again, the difference goes to every row above,
 * so the cost depends on the depth of the tree and not on its size.
 *
 * Some changes cause no reading, so each period the sums are corrected from the kernel's flushed
 * statistics. An error thus lasts until the next sample at most.
 */
#include "sums.h"

#include "memstat.h"

/* The kernel flushes all statistics every two seconds, whatever has changed. */
#define STALE_MAX_NS 3000000000ULL

static __always_inline void notice_flush(struct tide_sums *sums, struct mem_cgroup *memcg)
{
	u64 lru = memcg ? flushed_lru(memcg, INACTIVE_FILE) : sums->flush.lru;

	if (lru != sums->flush.lru)
		sums->flush = (struct tide_flush){ lru, bpf_ktime_get_ns(), sums->subtree };
}

/* Returns the parent's slot. */
__noinline u32 add_to_row(u32 slot, s64 inactive_file, s64 anon_shmem)
{
	struct tide_row *row = row_at(slot);
	struct tide_sums *sums;

	if (!row)
		return TIDE_NO_SLOT;
	sums = &row->sums;
	if (sums->epoch != state.epoch) {
		sums->before = sums->subtree;
		sums->epoch = state.epoch;
	}
	if (sums->large)
		notice_flush(sums, row_memcg(row));
	if (inactive_file)
		__sync_fetch_and_add(&sums->subtree.inactive_file, inactive_file);
	if (anon_shmem)
		__sync_fetch_and_add(&sums->subtree.anon_shmem, anon_shmem);
	return row->parent;
}

__noinline int sums_add(u32 slot, s64 inactive_file, s64 anon_shmem)
{
	for (u32 depth = 0; depth <= TIDE_DEPTH_MAX && slot != TIDE_NO_SLOT; depth++)
		slot = add_to_row(slot, inactive_file, anon_shmem);
	return 0;
}

/* The part of @growth that is new to the subtree, and was not merely inherited from a child. */
static __always_inline s64 less_inherited(s64 growth, s64 *inherited)
{
	s64 arrived = min(growth, *inherited);

	if (arrived <= 0)
		return growth;
	*inherited -= arrived;
	return growth - arrived;
}

/*
 * Makes @lru the row's own lists, and returns the change for the subtree. If two CPUs race, both
 * @own and the sums get the change twice, so the next reading puts them right.
 */
static __always_inline struct tide_lists replace_own(struct tide_row *row, u64 lru)
{
	struct tide_lists *own = &row->sums.own;
	struct tide_lists change = { (s64)LRU_FILE(lru) - own->inactive_file,
				     LRU_ANON_SHMEM(lru) - own->anon_shmem };

	if (change.inactive_file)
		__sync_fetch_and_add(&own->inactive_file, change.inactive_file);
	if (change.anon_shmem)
		__sync_fetch_and_add(&own->anon_shmem, change.anon_shmem);
	change.inactive_file = less_inherited(change.inactive_file, &row->inherited.inactive_file);
	change.anon_shmem = less_inherited(change.anon_shmem, &row->inherited.anon_shmem);
	return change;
}

__noinline int sums_update(u32 slot)
{
	struct tide_row *row = row_at(slot);
	struct tide_lists change;
	struct mem_cgroup *memcg;

	memcg = row && row->sums.started ? row_memcg(row) : NULL;
	if (!memcg)
		return 0;
	change = replace_own(row, memcg_lru((u64)memcg, INACTIVE_FILE));
	if (change.inactive_file || change.anon_shmem)
		sums_add(slot, change.inactive_file, change.anon_shmem);
	return 0;
}

/*
 * At the flush, the sum was somewhere between its present value and two earlier ones. So only the
 * distance of @flushed from that range is an error.
 */
static __always_inline void correct(s64 *sum, s64 *at_flush, s64 before, s64 flushed)
{
	s64 now = *sum;
	s64 low = min(min(before, *at_flush), now);
	s64 high = max(max(before, *at_flush), now);
	s64 error = min(max(flushed, low), high) - flushed;

	if (!error)
		return;
	__sync_fetch_and_add(sum, -error);
	*at_flush -= error;
}

/*
 * User space has asked for a flush since the epoch began. But after a flush that raced with the
 * only busy cgroup, the kernel thinks that nothing changes above that cgroup, and skips the next
 * ones. So the statistics may still be those that a hook has noticed.
 */
static __always_inline void correct_from_statistics(struct tide_sums *sums,
						    struct mem_cgroup *memcg)
{
	u64 lru = flushed_lru(memcg, INACTIVE_FILE);
	bool moved = sums->started && sums->epoch == state.epoch;
	struct tide_lists before = moved ? sums->before : sums->subtree;
	struct tide_flush *flush = &sums->flush;

	if (lru != flush->lru || bpf_ktime_get_ns() - flush->noticed > STALE_MAX_NS)
		flush->sum = before;
	correct(&sums->subtree.inactive_file, &flush->sum.inactive_file, before.inactive_file,
		(s64)LRU_FILE(lru));
	correct(&sums->subtree.anon_shmem, &flush->sum.anon_shmem, before.anon_shmem,
		LRU_ANON_SHMEM(lru));
}

__noinline int sums_restart(u32 slot, u64 address, u64 walked)
{
	struct mem_cgroup *memcg = (void *)address;
	struct tide_row *row = row_at(slot);
	bool alone = walked != LRU_UNKNOWN && !css_has_children(memcg);

	if (!row)
		return 0;
	/* The change is not added: each row above starts afresh too. */
	replace_own(row, alone ? walked : memcg_lru(address, INACTIVE_FILE));
	if (row->inherited_epoch + 1 < state.epoch)
		row->inherited = (struct tide_lists){};
	if (walked == LRU_UNKNOWN)
		correct_from_statistics(&row->sums, memcg);
	else
		row->sums.subtree =
			(struct tide_lists){ (s64)LRU_FILE(walked), LRU_ANON_SHMEM(walked) };
	row->sums.large = walked == LRU_UNKNOWN;
	row->sums.started = true;
	return 0;
}

/* The kernel moves the pages some milliseconds after the removal, and without an event. */
__noinline int sums_hand_over(u32 slot)
{
	struct tide_row *row = row_at(slot);
	struct tide_row *parent = row ? row_at(row->parent) : NULL;

	if (!parent || !folios_are_reparented())
		return 0;
	parent->inherited.inactive_file +=
		row->sums.own.inactive_file + row->inherited.inactive_file;
	parent->inherited.anon_shmem += row->sums.own.anon_shmem + row->inherited.anon_shmem;
	parent->inherited_epoch = state.epoch;
	row_make_due(parent);
	return 0;
}
