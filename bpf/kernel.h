/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Accessors for kernel objects. Each difference between kernels is behind one of them. Version
 * numbers in the comments are for the reader: the tests are all on BTF.
 */
#pragma once

#include "reads.h"

#include <bpf/bpf_tracing.h>

#include "tide.h"

#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))

/* A negative counter is a transient of the kernel's lockless updates. */
static __always_inline u64 not_negative(s64 value)
{
	return value > 0 ? value : 0;
}

/* The top @bits of a Fibonacci hash. */
static __always_inline u32 hash_bits(u64 value, u32 bits)
{
	return value * 0x9e3779b97f4a7c15ULL >> (64 - bits);
}

static __always_inline u64 hash_mix(u64 hash, u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

static __always_inline struct task_struct *current_task(void)
{
	return (struct task_struct *)bpf_get_current_task();
}

/* Cgroups */

#define MEMORY_SUBSYS bpf_core_enum_value(enum cgroup_subsys_id, memory_cgrp_id)

static __always_inline u64 cgroup_id(struct cgroup *cgroup)
{
	return BPF_CORE_READ(cgroup, kn, id);
}

/* rmdir clears the flag that this reads. */
static __always_inline bool cgroup_is_online(struct cgroup *cgroup)
{
	return BPF_CORE_READ(cgroup, self.flags) & CSS_ONLINE;
}

/* A cgroup, like each controller's state, begins with its css. */
static __always_inline void *css_parent(void *css)
{
	return BPF_CORE_READ((struct cgroup_subsys_state *)css, parent);
}

static __always_inline struct cgroup *css_cgroup(void *css)
{
	return BPF_CORE_READ((struct cgroup_subsys_state *)css, cgroup);
}

static __always_inline bool css_has_children(void *address)
{
	struct cgroup_subsys_state *css = address;

	return BPF_CORE_READ(css, children.next) != field_address(css, children);
}

/* The cgroup whose directory the current task has open as @fd. */
static __always_inline struct cgroup *cgroup_from_fd(u64 fd)
{
	struct task_struct *task = current_task();
	struct file *file = (struct file *)word_at(BPF_CORE_READ(task, files, fdt, fd), fd);
	struct kernfs_node *node = BPF_CORE_READ(file, f_inode, i_private);

	return BPF_CORE_READ(node, priv);
}

/* Read this afresh each time: v2 adds and removes controllers without an event. */
static __always_inline struct mem_cgroup *cgroup_memcg(struct cgroup *cgroup)
{
	return (struct mem_cgroup *)word_at(field_address(cgroup, subsys), MEMORY_SUBSYS);
}

static __always_inline struct task_group *cgroup_task_group(struct cgroup *cgroup)
{
	if (!bpf_core_enum_value_exists(enum cgroup_subsys_id, cpu_cgrp_id))
		return NULL;
	return (struct task_group *)word_at(
		field_address(cgroup, subsys),
		bpf_core_enum_value(enum cgroup_subsys_id, cpu_cgrp_id));
}

static __always_inline struct blkcg *cgroup_blkcg(struct cgroup *cgroup)
{
	if (!bpf_core_enum_value_exists(enum cgroup_subsys_id, io_cgrp_id))
		return NULL;
	return (struct blkcg *)word_at(field_address(cgroup, subsys),
				       bpf_core_enum_value(enum cgroup_subsys_id, io_cgrp_id));
}

/* From 6.0, a cgroup points to its PSI group, and no longer holds it. */
static __always_inline struct psi_group *cgroup_psi_group(struct cgroup *cgroup)
{
	struct cgroup___embedded *embedded = (void *)cgroup;

	if (!bpf_core_field_exists(struct psi_group, total))
		return NULL;
	if (bpf_core_field_exists(embedded->psi))
		return field_address(embedded, psi);
	return BPF_CORE_READ(cgroup, psi);
}

/* NULL where PSI is off, for the machine or for this cgroup. */
static __always_inline struct psi_group *cgroup_psi(struct cgroup *cgroup)
{
	struct psi_group *group = cgroup_psi_group(cgroup);

	if (!group)
		return NULL;
	if (bpf_core_field_exists(group->enabled))
		return BPF_CORE_READ(group, enabled) ? group : NULL;
	return BPF_CORE_READ(group, pcpu) ? group : NULL;
}

static __always_inline struct hugetlb_cgroup *cgroup_hugetlb(struct cgroup *cgroup)
{
	if (!bpf_core_enum_value_exists(enum cgroup_subsys_id, hugetlb_cgrp_id))
		return NULL;
	return (struct hugetlb_cgroup *)word_at(
		field_address(cgroup, subsys),
		bpf_core_enum_value(enum cgroup_subsys_id, hugetlb_cgrp_id));
}

/*
 * All that the kernel has booked to a v2 cgroup other than the root, without its descendants, on
 * the CPU whose per-CPU data is at @offset. 6.16 renamed the fields.
 */
static __always_inline u64 cgroup_runtime_on(struct cgroup *cgroup, u64 offset)
{
	struct cgroup_rstat_base_cpu *base;
	struct cgroup_rstat_cpu *older;

	if (bpf_core_field_exists(cgroup->rstat_base_cpu)) {
		base = (void *)BPF_CORE_READ(cgroup, rstat_base_cpu) + offset;
		return BPF_CORE_READ(base, bstat.cputime.sum_exec_runtime);
	}
	older = (void *)BPF_CORE_READ((struct cgroup___rstat *)cgroup, rstat_cpu) + offset;
	return BPF_CORE_READ(older, bstat.cputime.sum_exec_runtime);
}

/* Memory cgroups */

#define memcg_events(memcg, event)                         \
	word_at(field_address(memcg, memory_events_local), \
		bpf_core_enum_value(enum memcg_memory_event, event))

/* The hierarchical statistics: an array (5.10), then in a struct, which 6.1 moved out of line. */
static __always_inline void *memcg_stats(struct mem_cgroup *memcg)
{
	struct mem_cgroup___embedded *embedded = (void *)memcg;
	struct mem_cgroup___array *array = (void *)memcg;
	struct memcg_vmstats *stats;

	if (bpf_core_field_exists(array->vmstats))
		return field_address(array, vmstats);
	if (bpf_core_field_exists(embedded->vmstats))
		stats = field_address(embedded, vmstats);
	else
		stats = BPF_CORE_READ(memcg, vmstats);
	return field_address(stats, state);
}

/*
 * 6.10 packed the statistics through a table that BTF does not show. The LRU and slab counters
 * still lead it, and the items of enum memcg_stat_item still end it. User space checks these
 * indexes against memory.stat before it trusts them.
 */
static __always_inline u32 memcg_stats_dropped(void)
{
	if (!bpf_core_field_exists(struct memcg_vmstats, state))
		return 0;
	return bpf_core_enum_value(enum memcg_stat_item, MEMCG_NR_STAT) -
	       bpf_core_field_size(struct memcg_vmstats, state) / sizeof(long);
}

#define memcg_item_index(item) \
	(bpf_core_enum_value(enum memcg_stat_item, item) - memcg_stats_dropped())
#define node_item_index(item, packed_index) \
	(memcg_stats_dropped() ? (packed_index) : bpf_core_enum_value(enum node_stat_item, item))

#define MEMCG_SHMEM_INDEX node_item_index(NR_SHMEM, 19)
#define MEMCG_SLAB_RECLAIMABLE_INDEX node_item_index(NR_SLAB_RECLAIMABLE_B, 5)
#define MEMCG_REFAULT_ANON_INDEX node_item_index(WORKINGSET_REFAULT_ANON, 7)
#define MEMCG_REFAULT_FILE_INDEX node_item_index(WORKINGSET_REFAULT_FILE, 8)
#define MEMCG_ANON_INDEX node_item_index(NR_ANON_MAPPED, 14)
#define MEMCG_FILE_INDEX node_item_index(NR_FILE_PAGES, 16)
#define MEMCG_DIRTY_INDEX node_item_index(NR_FILE_DIRTY, 17)
#define MEMCG_WRITEBACK_INDEX node_item_index(NR_WRITEBACK, 18)
#define MEMCG_HUGETLB_INDEX (memcg_item_index(MEMCG_SWAP) - 1) /* from 6.13 */

static __always_inline bool memcg_item_is_kernel(u32 item)
{
	return item == bpf_core_enum_value(enum memcg_stat_item, MEMCG_KMEM) ||
	       item == bpf_core_enum_value(enum memcg_stat_item, MEMCG_SOCK);
}

/* From 7.2, a removed cgroup's folios pass to its parent. */
static __always_inline bool folios_are_reparented(void)
{
	return bpf_core_field_exists(struct mem_cgroup_per_node, objcg);
}

/* What folio_owner() gives for @memcg's folios on the first node. Zero once they are reparented. */
static __always_inline u64 memcg_owner(struct mem_cgroup *memcg)
{
	struct mem_cgroup_per_node *node;

	if (!folios_are_reparented())
		return (u64)memcg;
	node = (void *)word_at(field_address(memcg, nodeinfo), 0);
	return (u64)BPF_CORE_READ(node, objcg);
}

/* Folios. @folio is a tracepoint's typed argument, which was a page until 5.16. */

/* The flags have had two types, but have always been the first word. */
#define folio_has_flag(folio, flag) \
	(*(u64 *)(folio)&1ULL << bpf_core_enum_value(enum pageflags, flag))

static __always_inline u64 folio_pages(void *folio)
{
	struct page___order *second = folio + bpf_core_type_size(struct page);
	u64 order;

	if (!folio_has_flag(folio, PG_head))
		return 1;
	if (bpf_core_field_exists(second->compound_order))
		order = BPF_CORE_READ(second, compound_order);
	else if (bpf_core_field_exists(struct folio___order, _folio_order)) /* 6.3 to 6.5 */
		order = BPF_CORE_READ((struct folio___order *)folio, _folio_order);
	else
		order = BPF_CORE_READ((struct folio___flags *)folio, _flags_1);
	return 1ULL << (order & 0x1f);
}

/* A folio's offset in its mapping, in pages. The field has had two names, but only one place. */
#define INDEX_OFFSET (bpf_core_field_offset(struct page, mapping) + sizeof(void *))

static __always_inline u64 folio_index(void *folio)
{
	return *(u64 *)(folio + INDEX_OFFSET);
}

/* The same, for a raw tracepoint's argument. */
static __always_inline u64 page_index(u64 page)
{
	return word_at((void *)page + INDEX_OFFSET, 0);
}

/* Who is charged for a folio, as a word that is equal for folios of one cgroup and node. */
static __always_inline u64 folio_owner(void *folio)
{
	if (bpf_core_field_exists(struct page, memcg_data)) /* from 5.11 */
		return ((struct page *)folio)->memcg_data;
	return (u64)BPF_CORE_READ((struct page___pointer *)folio, mem_cgroup);
}

/* Kernels that reparent folios go through an obj_cgroup. */
static __always_inline struct mem_cgroup *owner_memcg(u64 owner)
{
	if (folios_are_reparented())
		return BPF_CORE_READ((struct obj_cgroup *)owner, memcg);
	return (struct mem_cgroup *)owner;
}

/* For a folio of the root: whether it came from a removed cgroup. */
static __always_inline bool owner_was_reparented(u64 owner)
{
	struct obj_cgroup *objcg = (void *)owner;

	return bpf_core_field_exists(objcg->is_root) && !BPF_CORE_READ(objcg, is_root);
}

/* Tasks */

/* The css that a task's memory is charged to. */
static __always_inline struct mem_cgroup *task_memcg(struct task_struct *task)
{
	struct css_set *set = BPF_CORE_READ(task, cgroups);

	return (struct mem_cgroup *)word_at(field_address(set, subsys), MEMORY_SUBSYS);
}

static __always_inline struct tide_times task_times(struct task_struct *task)
{
	return (struct tide_times){
		.runtime = BPF_CORE_READ(task, se.sum_exec_runtime),
		.user = BPF_CORE_READ(task, utime),
		.system = BPF_CORE_READ(task, stime),
	};
}

/* As task_times(), with plain loads, for a tracepoint's typed argument. */
static __always_inline struct tide_times typed_task_times(struct task_struct *task)
{
	return (struct tide_times){
		.runtime = task->se.sum_exec_runtime,
		.user = task->utime,
		.system = task->stime,
	};
}

/* Whether a sched_ext scheduler (6.12) has taken the task on. */
static __always_inline bool task_is_under_sched_ext(struct task_struct *task)
{
	return bpf_core_field_exists(task->scx) &&
	       BPF_CORE_READ(task, scx.flags) &
		       bpf_core_enum_value(enum scx_ent_flags, SCX_TASK_STATE_MASK);
}

/* The task's runtime when it was last given a CPU. Only the fair class keeps that: else @now. */
static __always_inline u64 task_runtime_when_picked(struct task_struct *task, u64 now)
{
	const int first_fair_prio = 100;

	if (BPF_CORE_READ(task, prio) < first_fair_prio || task_is_under_sched_ext(task))
		return now;
	return BPF_CORE_READ(task, se.prev_sum_exec_runtime);
}

/* Kernels without SMP lack the field. */
static __always_inline bool task_is_on_cpu(struct task_struct *task)
{
	return bpf_core_field_exists(task->on_cpu) && BPF_CORE_READ(task, on_cpu);
}

/* 5.14 renamed the field. */
static __always_inline bool task_is_dead(struct task_struct *task)
{
	if (bpf_core_field_exists(task->__state))
		return BPF_CORE_READ(task, __state) & TASK_DEAD;
	return BPF_CORE_READ((struct task_struct___state *)task, state) & TASK_DEAD;
}

static __always_inline bool typed_task_is_dead(struct task_struct *task)
{
	if (bpf_core_field_exists(task->__state))
		return task->__state & TASK_DEAD;
	return ((struct task_struct___state *)task)->state & TASK_DEAD;
}

/* 6.2 made these per-CPU counters, of which this reads the shared part. */
#define mm_pages(mm, type)                                                    \
	not_negative(bpf_core_field_exists(struct mm_struct, rss_stat) ?      \
			     BPF_CORE_READ(mm, rss_stat[type].count) :        \
			     BPF_CORE_READ((struct mm_struct___atomic *)(mm), \
					   rss_stat.count[type].counter))

static __always_inline u64 mm_rss(struct mm_struct *mm)
{
	return mm_pages(mm, MM_FILEPAGES) + mm_pages(mm, MM_ANONPAGES) +
	       mm_pages(mm, MM_SHMEMPAGES);
}

static __always_inline struct upid *pid_at_level(struct pid *pid, u64 level)
{
	return field_address(pid, numbers) + level * bpf_core_type_size(struct upid);
}
