// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Live LRU sizes. The statistics behind memory.stat lag by up to two seconds, while the usage does
 * not lag at all, so subtracting one from the other turns streamed files into spikes. The lists'
 * own sizes are current, but each covers one cgroup on one node, so they have to be added up.
 */
#include "memcg.h"

#define ZONES_MAX 6
#define ZONES min(bpf_core_enum_value(enum zone_type, __MAX_NR_ZONES), ZONES_MAX)

/* Adds lru_zone_size[zone][list] to @pages[list]. */
static __always_inline void add_classic(struct mem_cgroup_per_node *node, s64 *pages)
{
	s64 sizes[NR_LRU_LISTS];

#pragma unroll
	for (u64 zone = 0; zone < ZONES_MAX; zone++) {
		if (zone >= ZONES)
			continue;
		bpf_probe_read_kernel(sizes, sizeof(sizes),
				      field_address(node, lru_zone_size) + zone * sizeof(sizes));
		for (u32 list = 0; list < NR_LRU_LISTS; list++)
			pages[list] += sizes[list];
	}
}

/* The sum over the zones of one generation and type in nr_pages[generation][file][zone]. */
static __always_inline s64 generation_pages(void *nr_pages, u64 seq, bool file)
{
	u64 size = ZONES * sizeof(long);
	s64 sizes[ZONES_MAX] = {};
	s64 sum = 0;

	bpf_probe_read_kernel(sizes, size, nr_pages + (seq % MAX_NR_GENS * 2 + file) * size);
	for (u32 zone = 0; zone < ZONES_MAX; zone++)
		sum += sizes[zone];
	return sum;
}

/*
 * MGLRU keeps evictable pages in generations instead, of which the two youngest count as active.
 * A page is in one scheme or the other, so adding both holds while it is switched on or off.
 */
static __always_inline void add_generations(struct mem_cgroup_per_node *node, s64 *pages)
{
	u64 youngest = BPF_CORE_READ(node, lruvec.lrugen.max_seq);
	void *nr_pages = field_address(node, lruvec.lrugen.nr_pages);

#pragma unroll
	for (u32 age = 0; age < MAX_NR_GENS; age++) {
		pages[LRU_ACTIVE_ANON] += generation_pages(nr_pages, youngest - age, false);
		pages[age < 2 ? LRU_ACTIVE_FILE : LRU_INACTIVE_FILE] +=
			generation_pages(nr_pages, youngest - age, true);
	}
}

__noinline u64 node_lru(u64 address, int file_lists)
{
	struct mem_cgroup_per_node *node = (void *)address;
	s64 pages[NR_LRU_LISTS] = {};

	if (!node)
		return 0;
	add_classic(node, pages);
	if (bpf_core_field_exists(node->lruvec.lrugen.max_seq))
		add_generations(node, pages);
	return lru_pair(pages, file_lists);
}

__noinline u64 memcg_lru(u64 address, int file_lists)
{
	struct mem_cgroup *memcg = (void *)address;
	u64 pair = 0;

	for (u32 node = 0; node < config.nodes; node++)
		pair += node_lru(word_at(field_address(memcg, nodeinfo), node), file_lists);
	return pair;
}

/*
 * The css after @position in a pre-order walk below @root, or zero. A removed cgroup stays on its
 * parent's list for as long as pages are charged to it, which is just what the sums need.
 */
__noinline u64 next_descendant(u64 position, u64 root)
{
	struct cgroup_subsys_state *css = (void *)position;
	struct list_head *next = BPF_CORE_READ(css, children.next);

	for (u32 level = 0; level <= TIDE_SUBTREE_MAX; level++) {
		if (next != field_address(css, children))
			return (u64)object_of(next, struct cgroup_subsys_state, sibling);
		if ((u64)css == root)
			break;
		next = BPF_CORE_READ(css, sibling.next);
		css = css_parent(css);
	}
	return 0;
}

__noinline u64 subtree_lru(u64 memcg, int file_lists)
{
	u64 position = memcg;
	u64 pair = 0;

	for (u32 i = 0; i < TIDE_SUBTREE_MAX; i++) {
		pair += memcg_lru(position, file_lists);
		position = next_descendant(position, memcg);
		if (!position)
			return pair;
	}
	return LRU_UNKNOWN;
}
