// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * For `cgtide run --generations`, and an object of its own. Each page that the cgroup adds to an
 * anonymous LRU list is marked with the current cohort, until it is freed. Marks are by page, not
 * by folio, because a huge one can be split and freed in parts.
 */
#include "cohort.h"

#include "migration.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

const volatile __u64 followed_id;
const volatile __u64 frames;

struct cohort_state state;

struct chunk {
	__u16 cohorts[COHORT_CHUNK];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, u32);
	__type(value, struct chunk);
} births SEC(".maps");

static __always_inline struct cohort *cohort_at(u32 mark)
{
	return &state.cohorts[mark % COHORT_COUNT];
}

static __always_inline __u16 *mark_of(u64 frame)
{
	u32 index = frame % frames / COHORT_CHUNK;
	struct chunk *chunk = bpf_map_lookup_elem(&births, &index);

	return chunk ? &chunk->cohorts[frame % COHORT_CHUNK] : NULL;
}

__noinline int is_followed(u64 address)
{
	struct mem_cgroup *memcg = (void *)address;

	for (u32 depth = 0; depth < TIDE_DEPTH_MAX && memcg; depth++) {
		if (cgroup_id(css_cgroup(memcg)) == followed_id)
			return true;
		memcg = css_parent(memcg);
	}
	return false;
}

/*
 * Whether a page is freed by something other than the program that is measured. An exit leaves the
 * work to the last user of the address space, which can be a reader of /proc, and after an OOM kill
 * the reaper may come first.
 */
static __always_inline bool is_teardown(void)
{
	struct task_struct *task = current_task();

	return state.exit_expected || BPF_CORE_READ(task, flags) & PF_EXITING ||
	       !is_followed((u64)task_memcg(task));
}

/* A page that reclaim takes off its list and puts back keeps its first mark. */
__noinline int mark_page(u64 frame, u64 index)
{
	u32 current = state.current % COHORT_COUNT;
	__u16 *mark = mark_of(frame);
	struct departure original;

	if (!mark || *mark)
		return 0;
	if (migration_take_mark(index, &original)) {
		*mark = original.mark;
		__sync_fetch_and_add(&cohort_at(*mark)->freed, -1);
		return 0;
	}
	*mark = current;
	__sync_fetch_and_add(&state.cohorts[current].born, 1);
	if (current_migration())
		return 0;
	__sync_fetch_and_add(&state.born_since_exit, 1);
	if (state.born_since_exit >= state.work_pages)
		state.exit_expected = 0;
	return 0;
}

/* Hands @cohort on from a page that @migration has freed. A copy's own birth is taken back. */
static __always_inline void follow_copy(const struct migration *migration, u64 frame, u64 index,
					u32 cohort)
{
	u64 copy = migration_find_copy(migration, frame, index);
	__u16 *mark = mark_of(copy);

	if (!copy) {
		migration_keep_mark(index, cohort, bpf_ktime_get_ns());
	} else if (mark && *mark) {
		__sync_fetch_and_add(&cohort_at(*mark)->born, -1);
		__sync_fetch_and_add(&cohort_at(cohort)->freed, -1);
		*mark = cohort;
	}
}

static __always_inline void note_teardown(struct cohort *cohort)
{
	cohort_note_exit(&state);
	if (cohort->exit != state.exit) {
		cohort->exit = state.exit;
		cohort->freed_by_exit = 0;
	}
	__sync_fetch_and_add(&cohort->freed_by_exit, 1);
}

/* For the page that comes @offset after @head in its folio. */
__noinline int unmark_page(u64 head, u64 offset)
{
	u64 frame = page_frame(head) + offset;
	__u16 *mark = mark_of(frame);
	struct migration *migration;
	u32 cohort;

	if (!mark || !*mark)
		return 0;
	cohort = *mark;
	*mark = 0;
	__sync_fetch_and_add(&cohort_at(cohort)->freed, 1);
	migration = current_migration();
	if (migration)
		follow_copy(migration, frame, page_index(head) + offset, cohort);
	else if (is_teardown())
		note_teardown(cohort_at(cohort));
	return 0;
}

__noinline int mark_run(u64 frame, u64 index, u64 count)
{
	for_each_in_run(i, count)
		mark_page(frame + i, index + i);
	return 0;
}

__noinline int unmark_run(u64 head, u64 first, u64 count)
{
	for_each_in_run(i, count)
		unmark_page(head, first + i);
	return 0;
}

SEC("tp_btf/mm_lru_insertion")
int BPF_PROG(on_birth, void *folio)
{
	u64 head, index, pages;

	if (!folio_has_flag(folio, PG_swapbacked) ||
	    !is_followed((u64)owner_memcg(folio_owner(folio))))
		return 0;
	head = as_number(folio);
	index = folio_index(folio);
	pages = folio_pages(folio);
	migration_note_listed(head, index, pages);
	for_each_run(first, pages)
		mark_run(page_frame(head) + first, index + first, pages - first);
	return 0;
}

SEC("raw_tp/mm_page_free")
int BPF_PROG(on_free, u64 page, unsigned int order)
{
	u64 pages = 1ULL << (order & 0x1f);

	for_each_run(first, pages)
		unmark_run(page, first, pages - first);
	migration_note_freed(page, pages);
	return 0;
}

/*
 * From 7.0 the hook above is skipped while another task on the CPU is preempted in it. This one
 * runs under a lock, and sees nearly all small anonymous pages again.
 */
SEC("raw_tp/mm_page_free_batched")
int BPF_PROG(on_batched_free, u64 page)
{
	return unmark_page(page, 0);
}
