// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Live LRU sizes. The statistics behind memory.stat lag by up to two seconds, while the usage does
 * not lag at all, so subtracting one from the other turns streamed files into spikes. The lists'
 * own sizes are current, but each covers one cgroup on one node, so they have to be added up.
 */
#include "memcg.h"

#define ZONES_MAX 6

static __always_inline u32 zone_count(void)
{
	return bpf_core_field_size(struct mem_cgroup_per_node, lru_zone_size) /
	       (NR_LRU_LISTS * sizeof(long));
}

/* Adds lru_zone_size[zone][list] to @pages[list]. */
static __always_inline void add_classic(struct mem_cgroup_per_node *node, s64 *pages, s64 *buffer)
{
	u32 zones = min(zone_count(), ZONES_MAX);

	bpf_probe_read_kernel(buffer, sizeof(long) * zones * NR_LRU_LISTS,
			      field_address(node, lru_zone_size));
	for (u32 zone = 0; zone < zones; zone++) {
		for (u32 list = 0; list < NR_LRU_LISTS; list++)
			pages[list] += buffer[zone * NR_LRU_LISTS + list];
	}
}

/* The sum over the zones of one generation and type in nr_pages[generation][file][zone]. */
static __always_inline s64 generation_pages(void *nr_pages, u64 seq, bool file, s64 *buffer)
{
	u32 zones = min(zone_count(), ZONES_MAX);
	u64 index = (seq % MAX_NR_GENS * 2 + file) * zone_count();
	s64 sum = 0;

	bpf_probe_read_kernel(buffer, zones * sizeof(long), nr_pages + index * sizeof(long));
	for (u32 zone = 0; zone < zones; zone++)
		sum += buffer[zone];
	return sum;
}

/*
 * MGLRU keeps evictable pages in generations instead, of which the two youngest count as active.
 * A page is in one scheme or the other, so adding both holds while it is switched on or off.
 */
static __always_inline void add_generations(struct mem_cgroup_per_node *node, s64 *pages,
					    s64 *buffer)
{
	u64 youngest = BPF_CORE_READ(node, lruvec.lrugen.max_seq);
	void *nr_pages = field_address(node, lruvec.lrugen.nr_pages);

#pragma unroll
	for (u32 age = 0; age < MAX_NR_GENS; age++) {
		pages[LRU_ACTIVE_ANON] += generation_pages(nr_pages, youngest - age, false, buffer);
		pages[age < 2 ? LRU_ACTIVE_FILE : LRU_INACTIVE_FILE] +=
			generation_pages(nr_pages, youngest - age, true, buffer);
	}
}

__noinline u64 node_lru(u64 address, int file_lists)
{
	struct mem_cgroup_per_node *node = (void *)address;
	s64 buffer[ZONES_MAX * NR_LRU_LISTS];
	s64 pages[NR_LRU_LISTS] = {};

	if (!node)
		return 0;
	add_classic(node, pages, buffer);
	if (bpf_core_field_exists(node->lruvec.lrugen.max_seq))
		add_generations(node, pages, buffer);
	if (file_lists == ALL_FILE)
		pages[LRU_INACTIVE_FILE] += pages[LRU_ACTIVE_FILE];
	return LRU_PAIR(not_negative(pages[LRU_INACTIVE_FILE]),
			not_negative(pages[LRU_INACTIVE_ANON] + pages[LRU_ACTIVE_ANON] +
				     pages[LRU_UNEVICTABLE]));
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
