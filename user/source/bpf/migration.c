// SPDX-License-Identifier: Apache-2.0
#include "source/bpf/migration.h"

#include <bpf/libbpf.h>

#include "source/bpf/loader.h"

static void choose(struct bpf_object *object, const char *program, bool is_wanted)
{
	bpf_program__set_autoload(bpf_object__find_program_by_name(object, program), is_wanted);
}

void migration_choose_hooks(struct bpf_object *object, const struct btf *btf)
{
	bool has_start = loader_find_tracepoint(btf, "mm_migrate_pages_start");
	bool compacts = loader_find_tracepoint(btf, "mm_compaction_migratepages");
	bool collapses = loader_find_tracepoint(btf, "mm_collapse_huge_page");

	choose(object, "on_migrating", has_start);
	choose(object, "on_compacting", compacts && !has_start);
	choose(object, "on_compacted", compacts);
	choose(object, "on_migrated", compacts || has_start);
	choose(object, "on_collapsing", collapses);
	choose(object, "on_collapsed", collapses);
}
