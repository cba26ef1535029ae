// SPDX-License-Identifier: Apache-2.0
/*
 * The libelf.a of elfutils 0.192, which Debian 13 has, calls these two and lacks them (elfutils bug
 * 32293). They look after a tree that only elf_getdata_rawchunk() fills, and nothing here calls
 * that.
 */
#ifdef STATIC_BUILD

void eu_search_tree_init(void *tree);
void eu_search_tree_fini(void *tree, void (*free_node)(void *));

__attribute__((weak)) void eu_search_tree_init(void *tree)
{
}

__attribute__((weak)) void eu_search_tree_fini(void *tree, void (*free_node)(void *))
{
}

#endif
