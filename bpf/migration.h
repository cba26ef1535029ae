/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * For the objects that mark page frames: carries a mark over when the kernel copies a page to
 * another frame. It does that to compact memory, to balance nodes and to collapse huge pages.
 *
 * No tracepoint gives both frames. But the original is freed by a task that is migrating pages, the
 * copy is put on an LRU list, and the two have the same index in their mapping. Either can come
 * first, since pages wait in a per-CPU batch on their way to the list.
 */
#pragma once

#include "kernel.h"

#define MIGRATIONS_MAX 1024

/* A huge page is up to 8,192 pages. Older verifiers take that only as two nested loops. */
#define FOLIO_PAGES_MAX 8192
#define RUN_PAGES 64

#define for_each_run(first, count) \
	for (u64 first = 0; (first) < FOLIO_PAGES_MAX && (first) < (count); (first) += RUN_PAGES)
#define for_each_in_run(i, count) for (u64 i = 0; (i) < RUN_PAGES && (i) < (count); (i)++)

/* The folio that a migrating task last put on a list. It may be the copy of the next to be freed.
 */
struct migration {
	u64 frame;
	u64 index;
	u64 pages;
};

/* A marked page that was freed, and whose copy has yet to reach a list. */
struct departure {
	u64 index;
	u64 mark; /* zero in an empty slot */
};

/* By the ids of the migrating task. */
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

/* Call for each folio that is put on a list. Returns whether a migrating task did that. */
static __always_inline bool migration_note_listed(u64 frame, u64 index, u64 pages)
{
	struct migration *migration = current_migration();

	if (migration)
		*migration = (struct migration){ frame, index, pages };
	return migration;
}

/* Call after each folio that is freed. Once its original is gone, a copy is no other page's. */
static __always_inline void migration_note_freed(u64 page, u64 pages)
{
	struct migration *migration = current_migration();

	if (migration && migration->pages == pages && migration->index == page_index(page))
		migration->pages = 0;
}

/*
 * Keeps the @mark of a page that @migration has freed. Returns the frame of its copy if that is on
 * a list already, for the caller to give it the mark. Otherwise returns zero.
 */
static __always_inline u64 migration_leave_mark(const struct migration *migration, u64 frame,
						u64 index, u64 mark)
{
	u64 offset = index - migration->index;

	*departure_at(index) = (struct departure){ index, mark };
	/* A collapse puts the originals back on their list too, just before it frees them. */
	if (offset >= migration->pages || migration->frame + offset == frame)
		return 0;
	return migration->frame + offset;
}

static __always_inline bool migration_has_mark(u64 index)
{
	return departure_at(index)->index == index && departure_at(index)->mark;
}

/* The mark that is kept for the page at @index, or zero if that page is no copy. */
static __always_inline u64 migration_take_mark(u64 index)
{
	u64 mark = departure_at(index)->mark;

	if (!migration_has_mark(index))
		return 0;
	departure_at(index)->mark = 0;
	return mark;
}

static __always_inline int begin_migration(void)
{
	if (!bpf_map_update_elem(&migrations, &(u64){ bpf_get_current_pid_tgid() },
				 &(struct migration){}, BPF_NOEXIST))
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

/* From 5.13. */
SEC("?raw_tp/mm_migrate_pages_start")
int BPF_PROG(on_migrating)
{
	return begin_migration();
}

/* Before that, only compaction tells that it is about to migrate pages. */
SEC("?raw_tp/mm_compaction_isolate_migratepages")
int BPF_PROG(on_compacting, u64 first_frame, u64 end_frame, u64 scanned, u64 taken)
{
	return taken ? begin_migration() : 0;
}

SEC("?raw_tp/mm_collapse_huge_page_isolate")
int BPF_PROG(on_collapsing)
{
	return begin_migration();
}
