// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * For --stacks, and an object of its own: which code took the pages that are still held.
 *
 * A page is chosen as it is allocated, since only then is the code that wants it on the stack. It
 * is reported at the CPU's next allocation, when it shows whose it is and that it is no cache. A
 * bitmap marks it, so that its freeing is reported too, and its copy if the kernel moves it.
 */
#include "migration.h"
#include "python.h"

#define COPY_BYTES 4096
#define GFP_MOVABLE 0x08 /* pages for user space */
#define PID_LEVELS_MAX 8
#define KNOWN_BITS 10
#define CHUNK_FRAMES (ALLOCATION_CHUNK_WORDS * 64ULL)

char LICENSE[] SEC("license") = "Dual BSD/GPL";

const volatile struct allocation_config config;
__u64 lost;

struct countdown {
	s64 pages;
	u64 chosen; /* the page of this CPU's draft, or zero */
	u64 memcg;  /* of the task that allocated it */
};

struct draft {
	struct allocation head;
	__u8 data[ALLOCATION_PYTHON_FRAMES * sizeof(struct python_frame) + ALLOCATION_STACK_BYTES];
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

/* The sample that each CPU is putting together. A draft is too large for a per-CPU map. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, u32);
	__type(value, struct draft);
} drafts SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, u32);
	__type(value, struct chunk);
} sampled SEC(".maps");

/* The ids of the cgroups whose tasks may be sampled. Only user space writes these two. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, u64);
	__type(value, __u8);
} followed SEC(".maps");

/* By the program of struct allocation, since a pid outlasts an exec. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, u64);
	__type(value, struct python_layout);
} pythons SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} allocations SEC(".maps");

/* Hashes of the address spaces that user space has lately been woken for. */
static u64 known[1 << KNOWN_BITS];

static __always_inline struct countdown *this_countdown(void)
{
	return bpf_map_lookup_elem(&countdowns, &(u32){ 0 });
}

static __always_inline struct draft *this_draft(void)
{
	return bpf_map_lookup_elem(&drafts, &(u32){ bpf_get_smp_processor_id() });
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

static __always_inline u32 innermost_number(struct pid *pid)
{
	struct upid *innermost = pid_at_level(pid, BPF_CORE_READ(pid, level));

	return BPF_CORE_READ(innermost, nr);
}

__noinline u32 number_for_agent(u64 address)
{
	struct pid *pid = (void *)address;
	u32 levels = BPF_CORE_READ(pid, level);

	for (u32 level = 0; level < PID_LEVELS_MAX && level <= levels; level++) {
		struct upid *each = pid_at_level(pid, level);

		if (BPF_CORE_READ(each, ns, ns.inum) == config.pid_ns)
			return BPF_CORE_READ(each, nr);
	}
	return 0;
}

static __always_inline void describe_process(struct allocation *head, struct task_struct *task)
{
	struct task_struct *leader = BPF_CORE_READ(task, group_leader);
	struct pid *pid = BPF_CORE_READ(leader, thread_pid);

	head->program =
		hash_mix(BPF_CORE_READ(leader, start_time), BPF_CORE_READ(leader, self_exec_id));
	head->mappings = BPF_CORE_READ(task, mm, exec_vm);
	head->pid = number_for_agent((u64)pid);
	head->inner_pid = innermost_number(pid);
	BPF_CORE_READ_INTO(&head->comm, leader, comm);
}

/* Reads the user registers, as they were when the task last entered the kernel. */
static __always_inline void read_registers(struct allocation *head)
{
	void *registers = (void *)bpf_task_pt_regs(bpf_get_current_task_btf());
	struct pt_regs___arm64 *arm64 = registers;
	struct pt_regs___x86 *x86 = registers;

	if (bpf_core_field_exists(x86->ip)) {
		head->ip = BPF_CORE_READ(x86, ip);
		head->sp = BPF_CORE_READ(x86, sp);
		head->fp = BPF_CORE_READ(x86, bp);
		head->lr = 0;
	} else {
		head->ip = BPF_CORE_READ(arm64, pc);
		head->sp = BPF_CORE_READ(arm64, sp);
		head->fp = BPF_CORE_READ(arm64, regs[29]);
		head->lr = BPF_CORE_READ(arm64, regs[30]);
	}
}

/* Adds the frame at @address to the draft, if it is one to show. Returns the one that called it. */
__noinline u64 add_python_frame(u64 address)
{
	struct draft *draft = this_draft();
	const struct python_layout *layout;
	u64 count;

	layout = draft ? bpf_map_lookup_elem(&pythons, &draft->head.program) : NULL;
	if (!layout)
		return 0;
	count = draft->head.python_frames;
	if (count >= ALLOCATION_PYTHON_FRAMES)
		return 0;
	if (python_read_frame(layout, address,
			      (void *)draft->data + count * sizeof(struct python_frame)))
		draft->head.python_frames++;
	return user_word(address + layout->previous_frame);
}

__noinline u64 innermost_python_frame(void)
{
	struct task_struct *task = current_task();
	struct draft *draft = this_draft();
	const struct python_layout *layout;
	u32 id;

	layout = draft ? bpf_map_lookup_elem(&pythons, &draft->head.program) : NULL;
	if (!layout)
		return 0;
	id = innermost_number(BPF_CORE_READ(task, thread_pid));
	return python_innermost(layout, python_thread(layout, id, id == draft->head.inner_pid));
}

/* Copies up to the end of a page, as the next may not be there. Returns whether to go on. */
__noinline int copy_stack_page(u64 end)
{
	struct draft *draft = this_draft();
	u64 from, offset, size;

	if (!draft)
		return false;
	from = draft->head.sp + draft->head.stack_bytes;
	offset = draft->head.python_frames * sizeof(struct python_frame) + draft->head.stack_bytes;
	size = min(COPY_BYTES - from % COPY_BYTES, end - from);
	barrier_var(offset); /* these keep the bounds, which the verifier needs */
	barrier_var(size);
	if (!size || size > COPY_BYTES || offset > sizeof(draft->data) - COPY_BYTES ||
	    bpf_probe_read_user(draft->data + offset, size, (void *)from))
		return false;
	draft->head.stack_bytes += size;
	return true;
}

static __always_inline void read_stacks(struct allocation *head, struct task_struct *task)
{
	u64 start = BPF_CORE_READ(task, mm, start_stack);
	u64 end = head->sp + ALLOCATION_STACK_BYTES;
	u64 frame;

	head->python_frames = 0;
	head->stack_bytes = 0;
	frame = innermost_python_frame();
	for (u32 i = 0; i < 2 * ALLOCATION_PYTHON_FRAMES && frame; i++)
		frame = add_python_frame(frame);
	/* Past start_stack lie the arguments and the environment, which must not be copied. */
	if (start >= head->sp && start < end)
		end = start;
	for (u32 i = 0; i <= ALLOCATION_STACK_BYTES / COPY_BYTES && copy_stack_page(end); i++)
		continue;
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

/* Reports the page at @frame if it is the copy of a sampled page. */
__noinline int report_copy(u64 frame, u64 index)
{
	u64 original = migration_take_mark(index);
	struct allocation_copy copy = { { frame % config.frames }, original % config.frames };
	u64 *word = original ? word_of(copy.page.frame) : NULL;
	u64 bit = 1ULL << copy.page.frame % 64;

	if (!word)
		return 0;
	copy.page.time = bpf_ktime_get_ns();
	if (bpf_ringbuf_output(&allocations, &copy, sizeof(copy), BPF_RB_NO_WAKEUP))
		__sync_fetch_and_add(&lost, 1);
	else if (!(*word & bit))
		__sync_fetch_and_add(word, bit);
	return 0;
}

/* Reports the page that comes @offset after @head in its folio, if it is sampled. */
__noinline int report_freed(u64 head, u64 offset)
{
	struct allocation_page freed = { frame_of(head) + offset };
	u64 *word = word_of(freed.frame);
	u64 bit = 1ULL << freed.frame % 64;
	struct migration *migration;

	if (!word || !(*word & bit))
		return 0;
	__sync_fetch_and_add(word, -bit);
	freed.time = bpf_ktime_get_ns();
	if (bpf_ringbuf_output(&allocations, &freed, sizeof(freed), BPF_RB_NO_WAKEUP))
		__sync_fetch_and_add(&lost, 1);
	migration = current_migration();
	if (migration) {
		u64 frame = page_frame(head) + offset;
		u64 index = page_index(head) + offset;
		u64 copy = migration_leave_mark(migration, frame, index, frame);

		if (copy)
			report_copy(copy, index);
	}
	return 0;
}

static __always_inline u64 memcg_charged_for(u64 page)
{
	u64 owner = BPF_CORE_READ((struct page *)page, memcg_data);

	return owner ? (u64)owner_memcg(owner) : 0;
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
	if (!folio_has_flag(&flags, PG_swapbacked) || memcg_charged_for(page) != countdown->memcg)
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
	countdown->memcg = (u64)memcg;
	countdown->chosen = page;
	return 0;
}

__noinline int report_copied_run(u64 frame, u64 index, u64 count)
{
	for_each_in_run(i, count)
		report_copy(frame + i, index + i);
	return 0;
}

SEC("tp_btf/mm_lru_insertion")
int BPF_PROG(on_listed, void *folio)
{
	u64 index = folio_index(folio);
	struct countdown *countdown;
	u64 page, pages;

	if ((!migration_count && !migration_has_mark(index)) ||
	    !folio_has_flag(folio, PG_swapbacked))
		return 0;
	page = as_number(folio);
	pages = folio_pages(folio);
	/* A collapse allocates its huge page before it shows itself to be one. */
	if (migration_note_listed(page_frame(page), index, pages) && pages > 1) {
		countdown = this_countdown();
		if (countdown && countdown->chosen == page)
			countdown->chosen = 0;
	}
	for_each_run(first, pages)
		report_copied_run(page_frame(page) + first, index + first, pages - first);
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
