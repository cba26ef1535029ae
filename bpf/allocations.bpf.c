// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * For --stacks, and an object of its own: which code took the pages that are still held.
 *
 * A page is chosen as it is allocated, since only then is the code that wants it on the stack. It
 * is reported at the CPU's next allocation, when it shows whose it is and that it is no cache. A
 * bitmap marks it, so that its freeing is reported too, and its copy if the kernel moves it.
 */
#include "drafts.h"
#include "migration.h"

#define GFP_MOVABLE 0x08 /* pages for user space */
#define KNOWN_BITS 10
#define COLLAPSED_BITS 10
#define CHUNK_FRAMES (ALLOCATION_CHUNK_WORDS * 64ULL)

char LICENSE[] SEC("license") = "Dual BSD/GPL";

__u64 lost;

struct countdown {
	s64 pages;
	u64 chosen; /* the page of this CPU's draft, or zero */
	u64 memcg;  /* of the task that allocated it */
};

struct chunk {
	u64 words[ALLOCATION_CHUNK_WORDS];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, struct countdown);
} countdowns SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, u32);
	__type(value, struct chunk);
} sampled SEC(".maps");

/* The ids of the cgroups whose tasks may be sampled. Only user space writes it. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, u64);
	__type(value, __u8);
} followed SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} allocations SEC(".maps");

/* Hashes of the address spaces that user space has lately been woken for. */
static u64 known[1 << KNOWN_BITS];

/*
 * The huge pages that collapses have lately made. One is allocated before its collapse is
 * announced, so it may have been chosen, and on another CPU.
 */
static u64 collapsed[1 << COLLAPSED_BITS];

static __always_inline u64 *collapsed_slot(u64 page)
{
	return &collapsed[hash_bits(page, COLLAPSED_BITS)];
}

static __always_inline struct countdown *this_countdown(void)
{
	return bpf_map_lookup_elem(&countdowns, &(u32){ 0 });
}

/* Frames are reported, and have their bits, by these smaller numbers. */
static __always_inline u64 frame_of(u64 page)
{
	return page_frame(page) % config.frames;
}

static __always_inline u64 *word_of(u64 frame)
{
	struct chunk *chunk = bpf_map_lookup_elem(&sampled, &(u32){ frame / CHUNK_FRAMES });

	return chunk ? &chunk->words[frame / 64 % ALLOCATION_CHUNK_WORDS] : NULL;
}

static __always_inline u64 own_cgroup_id(struct task_struct *task, struct mem_cgroup *memcg)
{
	return cgroup_id(config.v1 ? css_cgroup(memcg) : BPF_CORE_READ(task, cgroups, dfl_cgrp));
}

/* The interval varies, so that it cannot keep in step with a pattern of allocations. */
static __always_inline u32 restart(struct countdown *countdown, u64 pages)
{
	u32 interval = config.interval_pages;

	if (pages >= interval / 2) {
		u64 owed = interval - countdown->pages;

		countdown->pages = interval - owed % interval;
		return owed - owed % interval;
	}
	countdown->pages += interval / 2 + bpf_get_prandom_u32() % (interval + 1);
	return interval;
}

/*
 * An address space has to be read while its process lives: when it is new or has changed, and when
 * it has been idle for so long that user space may have dropped it. The rest can wait.
 */
static __always_inline u64 wakeup_for(const struct allocation *head, u64 waiting, u64 room)
{
	u64 hash = hash_mix(head->program, head->mappings);
	u64 *seen = &known[hash_bits(hash, KNOWN_BITS)];
	u64 stamp = hash + head->page.time / ALLOCATION_KNOWN_NS;

	if (*seen == stamp && waiting < room / 8)
		return BPF_RB_NO_WAKEUP;
	*seen = stamp;
	return BPF_RB_FORCE_WAKEUP;
}

/* The last quarter of the ring is for freed pages: without those, memory would seem to be held. */
static __always_inline void send(struct draft *draft)
{
	u64 waiting = bpf_ringbuf_query(&allocations, BPF_RB_AVAIL_DATA);
	u64 room = bpf_ringbuf_query(&allocations, BPF_RB_RING_SIZE);
	u64 *word = word_of(draft->head.page.frame);
	u64 bit = 1ULL << draft->head.page.frame % 64;
	u64 size = sizeof(draft->head) + draft->head.python_frames * sizeof(struct python_frame) +
		   draft->head.stack_bytes;

	draft->head.page.time = bpf_ktime_get_ns();
	barrier_var(size);
	if (!word || size > sizeof(*draft) || waiting > room - room / 4 ||
	    bpf_ringbuf_output(&allocations, draft, size, wakeup_for(&draft->head, waiting, room)))
		__sync_fetch_and_add(&lost, 1);
	else if (!(*word & bit))
		__sync_fetch_and_add(word, bit);
}

static __always_inline u64 memcg_charged_for(u64 page)
{
	u64 owner = BPF_CORE_READ((struct page *)page, memcg_data);

	return owner ? (u64)owner_memcg(owner) : 0;
}

/* The sampled page that was freed at the frame @original, at @freed_time, lives on at @frame. */
__noinline int report_copy(u64 frame, u64 original, u64 freed_time)
{
	struct allocation_copy copy = { { frame % config.frames, bpf_ktime_get_ns() },
					{ original % config.frames, freed_time } };
	u64 *word = word_of(copy.page.frame);
	u64 bit = 1ULL << copy.page.frame % 64;

	if (!word || bpf_ringbuf_output(&allocations, &copy, sizeof(copy), BPF_RB_NO_WAKEUP))
		__sync_fetch_and_add(&lost, 1);
	else if (!(*word & bit))
		__sync_fetch_and_add(word, bit);
	return 0;
}

/* If @frame is sampled, reports that it is so no more, and returns the time. Else returns zero. */
static __always_inline u64 end_sample(u64 frame)
{
	struct allocation_page freed = { frame % config.frames };
	u64 *word = word_of(freed.frame);
	u64 bit = 1ULL << freed.frame % 64;

	if (!word || !(*word & bit))
		return 0;
	__sync_fetch_and_add(word, -bit);
	freed.time = bpf_ktime_get_ns();
	if (bpf_ringbuf_output(&allocations, &freed, sizeof(freed), BPF_RB_NO_WAKEUP))
		__sync_fetch_and_add(&lost, 1);
	return freed.time;
}

/* For the page that comes @offset after @head in its folio. */
__noinline int report_freed(u64 head, u64 offset)
{
	u64 frame = page_frame(head) + offset;
	u64 freed_time = end_sample(frame);
	struct migration *migration = freed_time ? current_migration() : NULL;
	u64 index, copy;

	if (!migration)
		return 0;
	index = page_index(head) + offset;
	copy = migration_find_copy(migration, frame, index);
	if (!copy)
		migration_keep_mark(index, frame, freed_time);
	else if (memcg_charged_for(migration->folio)) /* else its owner has freed it already */
		report_copy(copy, frame, freed_time);
	return 0;
}

/* Sends this CPU's draft if its page has turned out to be the task's own, and no cache. */
__noinline int check_chosen(void)
{
	struct countdown *countdown = this_countdown();
	struct draft *draft = this_draft();
	u64 page, flags;

	if (!countdown || !draft)
		return 0;
	page = countdown->chosen;
	flags = word_at((void *)page, 0);
	/* Its task may have lost the CPU while it was filling the page. */
	if (!folio_has_flag(&flags, PG_swapbacked) && !folio_has_flag(&flags, PG_uptodate))
		return 0;
	countdown->chosen = 0;
	if (!folio_has_flag(&flags, PG_swapbacked) || memcg_charged_for(page) != countdown->memcg ||
	    *collapsed_slot(page) == page)
		return 0;
	send(draft);
	/* Another CPU may have freed it before it was marked. */
	return memcg_charged_for(page) ? 0 : report_freed(page, 0);
}

SEC("raw_tp/mm_page_alloc")
int BPF_PROG(on_allocation, u64 page, unsigned int order, unsigned int flags)
{
	struct countdown *countdown;
	struct task_struct *task;
	struct mem_cgroup *memcg;
	struct draft *draft;
	u32 pages;
	u64 id;

	countdown = flags & GFP_MOVABLE && page ? this_countdown() : NULL;
	if (!countdown)
		return 0;
	/* The chosen page was freed before it was reported, and has been given out again. */
	if (countdown->chosen == page)
		countdown->chosen = 0;
	if (countdown->chosen)
		check_chosen();
	countdown->pages -= 1LL << (order & 0x1f);
	if (countdown->pages > 0)
		return 0;
	pages = restart(countdown, 1ULL << (order & 0x1f));
	task = current_task();
	memcg = task_memcg(task);
	id = own_cgroup_id(task, memcg);
	draft = this_draft();
	if (!draft || !BPF_CORE_READ(task, mm) || !bpf_map_lookup_elem(&followed, &id) ||
	    current_migration())
		return 0;
	countdown->chosen = 0;
	draft->head.page.frame = frame_of(page);
	draft->head.cgroup_id = id;
	draft->head.pages = pages;
	describe_process(&draft->head, task);
	read_registers(&draft->head);
	read_stacks(&draft->head, task);
	if (*collapsed_slot(page) == page)
		*collapsed_slot(page) = 0;
	countdown->memcg = (u64)memcg;
	countdown->chosen = page;
	return 0;
}

/*
 * A large folio stays whole when a part is unmapped, and small pages may have replaced that part.
 * If a collapse kept the samples of both, each collapse would add to them. It lists that folio
 * before it frees it, and the folio's own samples end there.
 */
__noinline int report_if_copy(u64 frame, u64 index, int is_collapsed)
{
	struct departure original;

	if (is_collapsed)
		end_sample(frame);
	return migration_take_mark(index, &original) ?
		       report_copy(frame, original.mark, original.time) :
		       0;
}

__noinline int report_copied_run(u64 frame, u64 index, u64 count, int is_collapsed)
{
	for_each_in_run(i, count)
		report_if_copy(frame + i, index + i, is_collapsed);
	return 0;
}

SEC("tp_btf/mm_lru_insertion")
int BPF_PROG(on_listed, void *folio)
{
	u64 index = folio_index(folio);
	struct migration *migration;
	bool is_collapsed;
	u64 head, pages;

	if ((!migration_count && !migration_has_mark(index)) ||
	    !folio_has_flag(folio, PG_swapbacked))
		return 0;
	head = as_number(folio);
	pages = folio_pages(folio);
	migration = migration_note_listed(head, index, pages);
	is_collapsed = migration && migration->is_collapse && pages > 1;
	if (is_collapsed)
		*collapsed_slot(head) = head;
	for_each_run(first, pages)
		report_copied_run(page_frame(head) + first, index + first, pages - first,
				  is_collapsed);
	return 0;
}

/* A run has one word of the bitmap. */
__noinline int report_freed_run(u64 head, u64 first, u64 count)
{
	u64 *word = word_of(frame_of(head) + first);

	if (!word || !*word)
		return 0;
	for_each_in_run(i, count)
		report_freed(head, first + i);
	return 0;
}

/* After a collapse, any page of a folio can be a sampled one. */
SEC("raw_tp/mm_page_free")
int BPF_PROG(on_free, u64 page, unsigned int order)
{
	u64 pages = 1ULL << (order & 0x1f);

	if (pages == 1) {
		report_freed(page, 0);
	} else {
		for_each_run(first, pages)
			report_freed_run(page, first, pages - first);
	}
	migration_note_freed(page, pages);
	return 0;
}

/* From 7.0 the hook above is skipped while another task on the CPU is preempted in it. */
SEC("raw_tp/mm_page_free_batched")
int BPF_PROG(on_batched_free, u64 page)
{
	return report_freed(page, 0);
}
