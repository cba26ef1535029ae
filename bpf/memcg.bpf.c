// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Live LRU sizes. The statistics behind memory.stat lag by up to two seconds, while the usage does
 * not lag at all, so subtracting one from the other turns streamed files into spikes. The lists'
 * own sizes are current, but each covers one cgroup on one node, so they have to be added up.
 */
#include "memcg.h"

#define ZONES_MAX 6
#define ZONES min(bpf_core_enum_value(enum zone_type, __MAX_NR_ZONES), ZONES_MAX)

/* A read's cache misses overlap, but all zones at once would take half of BPF's stack. */
#define ZONES_A_READ 3

/* Adds the zones from @first of lru_zone_size[zone][list] to @sums. */
static __always_inline void add_zones(void *sizes, u32 first, s64 sums[NR_LRU_LISTS])
{
	s64 pages[ZONES_A_READ][NR_LRU_LISTS];
	u32 count = min(ZONES - first, ZONES_A_READ);

	read_words(pages, ZONES_A_READ * NR_LRU_LISTS, count * NR_LRU_LISTS,
		   sizes + first * sizeof(pages[0]));
#pragma unroll
	for (u32 zone = 0; zone < ZONES_A_READ; zone++) {
		if (first + zone >= ZONES)
			continue;
#pragma unroll
		for (u32 list = 0; list < NR_LRU_LISTS; list++)
			sums[list] += pages[zone][list];
	}
}

__noinline u64 classic_lru(u64 address, int file_lists)
{
	struct mem_cgroup_per_node *node = (void *)address;
	s64 sums[NR_LRU_LISTS] = {};

#pragma unroll
	for (u32 first = 0; first < ZONES_MAX; first += ZONES_A_READ) {
		if (first < ZONES)
			add_zones(field_address(node, lru_zone_size), first, sums);
	}
	return lru_pair(sums, file_lists);
}

/* Adds up the zones of nr_pages[generation][is_file][zone]. */
static __always_inline s64 generation_size(void *nr_pages, u64 seq, bool is_file)
{
	u64 list = seq % MAX_NR_GENS * 2 + is_file;
	s64 pages[ZONES_MAX] = {};
	s64 sum = 0;

	read_words(pages, ZONES_MAX, ZONES, nr_pages + list * ZONES * sizeof(pages[0]));
#pragma unroll
	for (u32 zone = 0; zone < ZONES_MAX; zone++)
		sum += pages[zone];
	return sum;
}

/* MGLRU keeps evictable pages in generations instead, of which the two youngest count as active. */
__noinline u64 generational_lru(u64 address, int file_lists)
{
	struct mem_cgroup_per_node *node = (void *)address;
	s64 pages[NR_LRU_LISTS] = {};
	u64 youngest;

	if (!bpf_core_field_exists(node->lruvec.lrugen.max_seq))
		return 0;
	youngest = BPF_CORE_READ(node, lruvec.lrugen.max_seq);
	/* Unrolled, it holds every generation's words at once, and overflows BPF's stack. */
#pragma nounroll
	for (u32 age = 0; age < MAX_NR_GENS; age++) {
		void *nr_pages = field_address(node, lruvec.lrugen.nr_pages);
		s64 file = generation_size(nr_pages, youngest - age, true);

		pages[LRU_ACTIVE_ANON] += generation_size(nr_pages, youngest - age, false);
		pages[LRU_ACTIVE_FILE] += age < 2 ? file : 0;
		pages[LRU_INACTIVE_FILE] += age < 2 ? 0 : file;
	}
	return lru_pair(pages, file_lists);
}

/* A page is in one scheme or the other, so adding both holds while MGLRU is switched on or off. */
__noinline u64 memcg_lru(u64 address, int file_lists)
{
	struct mem_cgroup *memcg = (void *)address;
	u64 pair = 0;

	for (u32 index = 0; index < config.nodes; index++) {
		u64 node = word_at(field_address(memcg, nodeinfo), index);

		if (node)
			pair += classic_lru(node, file_lists) + generational_lru(node, file_lists);
	}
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
		u64 next = next_descendant(position, memcg);

		pair += memcg_lru(position, file_lists);
		if (!next)
			return pair;
		position = next;
	}
	return LRU_UNKNOWN;
}

__noinline int memcg_warm_sizes(u64 address)
{
	struct mem_cgroup *memcg = (void *)address;
	struct mem_cgroup_per_node *node = (void *)word_at(field_address(memcg, nodeinfo), 0);

	BPF_CORE_READ(memcg, css.children.next);
	if (!node)
		return 0;
	warm_words(ZONES_MAX * NR_LRU_LISTS, ZONES * NR_LRU_LISTS,
		   field_address(node, lru_zone_size));
	if (!bpf_core_field_exists(node->lruvec.lrugen.max_seq))
		return 0;
	BPF_CORE_READ(node, lruvec.lrugen.max_seq);
	warm_words(MAX_NR_GENS * 2 * ZONES_MAX, MAX_NR_GENS * 2 * ZONES,
		   field_address(node, lruvec.lrugen.nr_pages));
	return 0;
}
