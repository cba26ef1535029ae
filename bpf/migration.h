/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * For the objects that mark page frames: carries a mark over when the kernel copies a page to
 * another frame. It does that to compact memory, to balance nodes and to collapse huge pages.
 *
 * No tracepoint gives both frames. But the original is freed by a task that is migrating pages, the
 * copy is put on an LRU list, and the two have the same index. Either can come first, since pages
 * wait in a per-CPU batch on their way to the list.
 *
 * The index is a page's offset in its file, or for an anonymous page its virtual address. Pages of
 * two processes can thus have the same, but they are seldom on the move in the same moment.
 */
#pragma once

#include "kernel.h"

#define MIGRATIONS_MAX 1024

/* An original has no copy if its owner freed it meanwhile. Its mark is dropped after this long. */
#define DEPARTURE_NS 10000000000ULL

/* A huge page is up to 8,192 pages. Older verifiers take that only as two nested loops. */
#define FOLIO_PAGES_MAX 8192
#define RUN_PAGES 64

#define for_each_run(first, count) \
	for (u64 first = 0; (first) < FOLIO_PAGES_MAX && (first) < (count); (first) += RUN_PAGES)
#define for_each_in_run(i, count) for (u64 i = 0; (i) < RUN_PAGES && (i) < (count); (i)++)

/* A task's work of moving pages. */
struct migration {
	u64 is_collapse;
	/* The folio that it last put on a list, which may be the copy of the next to be freed. */
	u64 folio;
	u64 index;
	u64 pages;
};

/* A marked page that was freed, and whose copy has yet to reach a list. */
struct departure {
	u64 index;
	u64 mark; /* zero in an empty slot */
	u64 time;
};

/* By the ids of the task. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MIGRATIONS_MAX);
	__type(key, u64);
	__type(value, struct migration);
} migrations SEC(".maps");

/* Nearly always zero, which spares the hooks a lookup. */
static u64 migration_count;

/* By index. A collapse frees all its pages before the copy appears, so a huge page must fit. */
static struct departure departures[FOLIO_PAGES_MAX];

/* All struct pages lie in one array, so no two have the same number modulo its length. */
static __always_inline u64 page_frame(u64 page)
{
	return page / bpf_core_type_size(struct page);
}

static __always_inline struct departure *departure_at(u64 index)
{
	return &departures[index % FOLIO_PAGES_MAX];
}

static __always_inline struct migration *current_migration(void)
{
	return migration_count ?
		       bpf_map_lookup_elem(&migrations, &(u64){ bpf_get_current_pid_tgid() }) :
		       NULL;
}

/* Call for each folio that is put on a list. Returns the current task's migration, if any. */
static __always_inline struct migration *migration_note_listed(u64 folio, u64 index, u64 pages)
{
	struct migration *migration = current_migration();

	if (migration)
		*migration = (struct migration){ migration->is_collapse, folio, index, pages };
	return migration;
}

/* Call after each folio that is freed. It forgets that one's copy, so it is not paired twice. */
static __always_inline void migration_note_freed(u64 page, u64 pages)
{
	struct migration *migration = current_migration();

	if (migration && migration->pages == pages && migration->index == page_index(page))
		migration->pages = 0;
}

/* For a page that @migration frees: the frame of its copy if that is on a list already, else zero.
 */
static __always_inline u64 migration_find_copy(const struct migration *migration, u64 frame,
					       u64 index)
{
	u64 offset = index - migration->index;
	u64 copy = page_frame(migration->folio) + offset;

	/* A collapse puts the originals back on their list too, just before it frees them. */
	return offset < migration->pages && copy != frame ? copy : 0;
}

/* Failing that, keeps the page's mark for the next page that reaches a list with that index. */
static __always_inline void migration_keep_mark(u64 index, u64 mark, u64 time)
{
	*departure_at(index) = (struct departure){ index, mark, time };
}

static __always_inline bool migration_has_mark(u64 index)
{
	return departure_at(index)->index == index && departure_at(index)->mark;
}

/* Returns false if no mark is kept for the page at @index. */
static __always_inline bool migration_take_mark(u64 index, struct departure *departure)
{
	if (!migration_has_mark(index))
		return false;
	*departure = *departure_at(index);
	departure_at(index)->mark = 0;
	return departure->mark && bpf_ktime_get_ns() - departure->time < DEPARTURE_NS;
}

static __always_inline int begin_migration(bool is_collapse)
{
	u64 task = bpf_get_current_pid_tgid();
	struct migration fresh = { is_collapse };

	if (!bpf_map_update_elem(&migrations, &task, &fresh, BPF_NOEXIST))
		__sync_fetch_and_add(&migration_count, 1);
	return 0;
}

static __always_inline int end_migration(void)
{
	if (!bpf_map_delete_elem(&migrations, &(u64){ bpf_get_current_pid_tgid() }))
		__sync_fetch_and_add(&migration_count, -1);
	return 0;
}

/*
 * User space loads those of these hooks that the kernel has. They are attached in this order, so
 * that no migration is seen to begin and not to end.
 */

SEC("?raw_tp/mm_migrate_pages")
int BPF_PROG(on_migrated)
{
	return end_migration();
}

SEC("?raw_tp/mm_collapse_huge_page")
int BPF_PROG(on_collapsed)
{
	return end_migration();
}

/* Compaction can give up after it took pages, and from 7.0 the first hook can be skipped. */
SEC("?raw_tp/mm_compaction_end")
int BPF_PROG(on_compacted)
{
	return end_migration();
}

/* From 5.13. */
SEC("?raw_tp/mm_migrate_pages_start")
int BPF_PROG(on_migrating)
{
	return begin_migration(false);
}

/* Before that, only compaction tells that it is about to migrate pages. */
SEC("?raw_tp/mm_compaction_isolate_migratepages")
int BPF_PROG(on_compacting, u64 first_frame, u64 end_frame, u64 scanned, u64 taken)
{
	return taken ? begin_migration(false) : 0;
}

SEC("?raw_tp/mm_collapse_huge_page_isolate")
int BPF_PROG(on_collapsing)
{
	return begin_migration(true);
}
