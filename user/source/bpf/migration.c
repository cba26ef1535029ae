// SPDX-License-Identifier: Apache-2.0
#include "source/bpf/migration.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>

#define HAS_TRACEPOINT(btf, name) \
	(btf__find_by_name_kind(btf, "btf_trace_" name, BTF_KIND_TYPEDEF) > 0)

static void choose(struct bpf_object *object, const char *program, bool is_wanted)
{
	bpf_program__set_autoload(bpf_object__find_program_by_name(object, program), is_wanted);
}

void migration_choose_hooks(struct bpf_object *object, const struct btf *btf)
{
	bool has_start = HAS_TRACEPOINT(btf, "mm_migrate_pages_start");
	bool compacts = HAS_TRACEPOINT(btf, "mm_compaction_migratepages");
	bool collapses = HAS_TRACEPOINT(btf, "mm_collapse_huge_page");

	choose(object, "on_migrating", has_start);
	choose(object, "on_compacting", compacts && !has_start);
	choose(object, "on_compacted", compacts);
	choose(object, "on_migrated", compacts || has_start);
	choose(object, "on_collapsing", collapses);
	choose(object, "on_collapsed", collapses);
}
