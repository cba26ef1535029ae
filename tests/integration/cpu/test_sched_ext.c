// SPDX-License-Identifier: Apache-2.0
/* CPU time under a sched_ext scheduler, which only a guest may load. */
#include <bpf/bpf.h>
#include <bpf/btf.h>

#include "integration/harness/peaks.h"

static void close_descriptor(void *fd)
{
	close(*(int *)fd);
}

static const struct btf_member *member_of(const struct btf *btf, int id, const char *name)
{
	const struct btf_type *type = btf__type_by_id(btf, id);

	for (int i = 0; i < btf_vlen(type); i++) {
		if (strcmp(btf__name_by_offset(btf, btf_members(type)[i].name_off), name) == 0)
			return &btf_members(type)[i];
	}
	fail_with("no member %s", name);
}

static void unload_scheduler(void *map)
{
	bpf_map_delete_elem(*(int *)map, &(int){ 0 });
}

/* A scheduler with a name and no operations puts all tasks in one queue. */
static void load_scheduler(void)
{
	struct btf *kernel = btf__load_vmlinux_btf();
	struct btf *own = btf__new_empty();
	int id = btf__find_by_name_kind(kernel, "bpf_struct_ops_sched_ext_ops", BTF_KIND_STRUCT);
	const struct btf_member *data = member_of(kernel, id, "data");
	size_t name_at = (data->offset + member_of(kernel, (int)data->type, "name")->offset) / 8;
	uint32_t size = btf__type_by_id(kernel, id)->size;
	LIBBPF_OPTS(bpf_map_create_opts, options, .btf_vmlinux_value_type_id = id);
	int *map = scratch(sizeof(*map));
	char *value = scratch(size);

	require(btf__add_int(own, "int", sizeof(int), 0) > 0 && !btf__load_into_kernel(own));
	options.btf_fd = btf__fd(own);
	*map = bpf_map_create(BPF_MAP_TYPE_STRUCT_OPS, "scheduler", sizeof(int), size, 1, &options);
	btf__free(own);
	btf__free(kernel);
	require(*map >= 0);
	at_teardown(close_descriptor, map);
	memcpy(value + name_at, "test", sizeof("test"));
	require(!bpf_map_update_elem(*map, &(int){ 0 }, value, 0));
	at_teardown(unload_scheduler, map);
	assert_string_equal(slurp("/sys/kernel/sched_ext/state"), "enabled\n");
}

static void time_equals_the_kernels(void **state)
{
	struct agent *agent = agent_watch("bpf", UNSAMPLED);
	const char *cgroup = cgroup_make("row");
	struct worker *worker = worker_start(cgroup);

	load_scheduler();
	worker_do(worker, "threads 3 100; forks 100");
	assert_near(number(closing_sample(agent, cgroup), "cpu_usage_us"), kernel_cpu_us(cgroup),
		    300);
}

/* The scheduler's mark of where a slice began stands still, so each such slice may lose a tick. */
static void a_slice_whose_switch_was_not_shown_repeats_no_time(void **state)
{
	struct worker *withheld = worker_start(cgroup_make("withheld"));
	struct agent *agent = agent_watch_without(withheld, "1h");
	const char *cgroup = cgroup_make("follower");
	struct worker *worker = worker_start(cgroup);
	int64_t counted_us;

	load_scheduler();
	worker_do(worker, "pin 1; spin 500");
	worker_tell(worker, "spin 400");
	worker_do(withheld, "pin 1; spin 250");
	worker_await(worker);
	counted_us = number(closing_sample(agent, cgroup), "cpu_usage_us");
	assert_between(counted_us, kernel_cpu_us(cgroup) * 8 / 10, kernel_cpu_us(cgroup));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(time_equals_the_kernels),
		TEST(a_slice_whose_switch_was_not_shown_repeats_no_time),
	};

	harness_require_guest();
	return harness_main(tests);
}
