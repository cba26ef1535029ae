// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Memory between samples. The kernel keeps no peak of the working set, so look at a cgroup each
 * time that it has added config.gate_pages to the LRU lists on one CPU, and keep the maxima.
 */
#include "memcg.h"

static __always_inline void raise_peak(u64 *cell, u64 peak)
{
	/* Two CPUs that race here have read the same counters at nearly the same moment. */
	if (peak > *cell)
		*cell = peak;
}

static __always_inline void look(struct tide_row *row, struct mem_cgroup *memcg)
{
	u32 epoch = state.epoch;
	struct tide_peaks *peaks = &row->peaks[epoch & 1];
	u64 usage = TIDE_PEAK(epoch, memcg_usage(memcg));
	struct tide_memory now;
	u64 working_set;

	/* Neither figure can exceed the usage. This also skips a row that is blind already. */
	if (usage <= peaks->working_set && usage <= peaks->anon_shmem)
		return;

	memcg_read_sizes(memcg, &now);
	working_set = not_negative((s64)(now.usage - now.inactive_file));
	if (now.precision != TIDE_LIVE)
		working_set = now.anon_shmem = TIDE_PEAK_BLIND;
	raise_peak(&peaks->working_set, TIDE_PEAK(epoch, working_set));
	raise_peak(&peaks->anon_shmem, TIDE_PEAK(epoch, now.anon_shmem));
}

/* Looks at the row at @slot and returns its parent's slot. */
__noinline u32 look_at_row(u32 slot)
{
	struct tide_row *row = row_at(slot);
	struct mem_cgroup *memcg;
	u64 cgroup;

	if (!row)
		return TIDE_NO_SLOT;
	cgroup = row->cgroup;
	if (!cgroup || !row_is_watched(row))
		return row->parent;
	memcg = cgroup_memcg((struct cgroup *)cgroup);
	/* The root keeps no usage. */
	if (memcg && css_parent(memcg))
		look(row, memcg);
	return row->parent;
}

/* Each ancestor is read as a whole: its peak is the peak of the sum, not the sum of the peaks. */
static __always_inline void look_upwards(u32 slot)
{
	for (u32 depth = 0; depth <= TIDE_DEPTH_MAX && slot != TIDE_NO_SLOT; depth++)
		slot = look_at_row(slot);
}

/*
 * The gate counts pages, not events, since 100 MiB of huge pages is only 50 of those. A cgroup
 * that takes a gate over is looked at straight away, so it cannot hide in another's traffic.
 */
static __always_inline int count_folio(void *folio)
{
	struct tide_cpu *cpu = cpu_at(bpf_get_smp_processor_id());
	u64 owner = folio_owner(folio);
	struct mem_cgroup *memcg;
	struct tide_gate *gate;
	bool filled;

	if (!cpu || !owner)
		return 0;
	gate = &cpu->gates[hash_bits(owner, TIDE_GATE_BITS)];
	gate->pages += folio_pages(folio);
	filled = gate->owner == owner;
	if (filled && gate->pages < config.gate_pages)
		return 0;
	gate->owner = owner;
	gate->pages = 0;

	/* A batch of folios may be drained by any task, so ask the folio whose it is. */
	memcg = owner_memcg(owner);
	look_upwards(nearest_slot((u64)css_cgroup(memcg)));
	if (filled && task_memcg(current_task()) == memcg)
		note_program(true);
	return 0;
}

/* Sees anonymous, tmpfs and cache pages alike. */
SEC("tp_btf/mm_lru_insertion")
int BPF_PROG(on_lru_insertion, void *folio)
{
	return count_folio(folio);
}

/* Cache that is used again joins the working set without being inserted. */
SEC("tp_btf/mm_lru_activate")
int BPF_PROG(on_lru_activate, void *folio)
{
	return count_folio(folio);
}
