/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reading a memory cgroup at any moment, without a flush. */
#pragma once

#include "rows.h"

/* Two page counts in the one scalar that a global function can return. */
#define LRU_FILE(pair) ((pair) >> 32)
#define LRU_ANON_SHMEM(pair) ((u32)(pair))
#define LRU_UNKNOWN (~0ULL)

enum file_lists {
	INACTIVE_FILE,
	ALL_FILE,
};

/*
 * The pages on the LRU lists of @memcg and its descendants, or LRU_UNKNOWN if there are more than
 * TIDE_SUBTREE_MAX of those.
 */
u64 subtree_lru(u64 memcg, int file_lists);

/* Starts to fetch into the cache what memcg_read_sizes() needs of @memcg itself. */
int memcg_warm_sizes(u64 memcg);

static __always_inline u64 memcg_usage(struct mem_cgroup *memcg)
{
	return not_negative(BPF_CORE_READ(memcg, memory.usage.counter));
}

static __always_inline u64 memcg_limit(struct mem_cgroup *memcg)
{
	return BPF_CORE_READ(memcg, memory.max);
}

static __always_inline u64 lru_pair(const s64 pages[NR_LRU_LISTS], enum file_lists file_lists)
{
	s64 file = pages[LRU_INACTIVE_FILE] + (file_lists == ALL_FILE ? pages[LRU_ACTIVE_FILE] : 0);
	s64 anon_shmem = pages[LRU_INACTIVE_ANON] + pages[LRU_ACTIVE_ANON] + pages[LRU_UNEVICTABLE];

	return not_negative(file) << 32 | not_negative(anon_shmem);
}

/* The same pair from the statistics, which lag until someone flushes them. */
static __always_inline u64 flushed_lru(struct mem_cgroup *memcg, enum file_lists file_lists)
{
	s64 pages[NR_LRU_LISTS];

	bpf_probe_read_kernel(pages, sizeof(pages), memcg_stats(memcg));
	return lru_pair(pages, file_lists);
}

static __always_inline u64 flushed_shmem(struct mem_cgroup *memcg)
{
	return not_negative((s64)word_at(memcg_stats(memcg), memcg_shmem_index()));
}

/*
 * Fills in the usage, inactive_file, anon_shmem and precision. The usage is read on both sides of
 * the lists, so that cache which comes or goes meanwhile cannot pass for working set.
 */
static __always_inline void memcg_read_sizes(struct mem_cgroup *memcg, struct tide_memory *memory)
{
	u64 before = memcg_usage(memcg);
	u64 lru = subtree_lru((u64)memcg, INACTIVE_FILE);
	u64 after = memcg_usage(memcg);

	memory->precision = lru == LRU_UNKNOWN ? TIDE_FLUSHED : TIDE_LIVE;
	if (lru == LRU_UNKNOWN)
		lru = flushed_lru(memcg, INACTIVE_FILE);
	memory->usage = min(before, after);
	memory->inactive_file = LRU_FILE(lru);
	memory->anon_shmem = LRU_ANON_SHMEM(lru);
}

/* Brings the row at @slot up to date with its cgroup. @now is from bpf_ktime_get_ns(). */
int refresh_row(u32 slot, u64 now);
