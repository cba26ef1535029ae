// SPDX-License-Identifier: Apache-2.0
#include "source/bpf/loader.h"

#include <assert.h>
#include <bpf/btf.h>
#include <errno.h>
#include <fcntl.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/privileges.h"
#include "base/text.h"
#include "plain_skeleton.h"
#include "skeleton.h"
#include "source/bpf/collector.h"
#include "source/bpf/diagnose.h"
#include "source/memfiles.h"

#define KIB 1024U

/* Half the error that the peaks may have for each CPU that allocates. */
#define GATE_BYTES (512 * KIB)

#define NODES_MAX 1024

/* Many times the tasks that take turns on the CPUs at any one time. */
#define ARRIVALS_MIN 8192U
#define ARRIVALS_A_CPU 1024U

static uint32_t count_arrivals(uint32_t cpus)
{
	uint32_t count = ARRIVALS_MIN;

	while (count < cpus * ARRIVALS_A_CPU)
		count *= 2;
	return count;
}

/* The highest one's number, plus one. */
static uint32_t count_nodes(void)
{
	uint32_t count = NODES_MAX;
	char online[4096];

	file_read(AT_FDCWD, "/sys/devices/system/node/online", online, sizeof(online));
	while (count > 1 && !file_list_has(online, count - 1))
		count--;
	return count;
}

int loader_find_tracepoint(const struct btf *btf, const char *name)
{
	char type[128];

	snprintf(type, sizeof(type), "btf_trace_%s", name);
	return MAX(btf__find_by_name_kind(btf, type, BTF_KIND_TYPEDEF), 0);
}

/* Stable kernels changed mark_victim in mid-series, so only its prototype can tell. */
static int probe_mark_victim(const struct btf *btf, struct tide_config *config, struct error *error)
{
	int id = loader_find_tracepoint(btf, "mark_victim");
	const struct btf_type *type;

	if (!id)
		return error_set(error, -EOPNOTSUPP, "the kernel has no mark_victim tracepoint");
	/* A typedef of a pointer to a function, whose first parameter is private. */
	type = btf__type_by_id(btf, btf__type_by_id(btf, id)->type);
	type = btf__type_by_id(btf, type->type);
	config->victim_is_pid = !btf_is_ptr(btf__type_by_id(btf, btf_params(type)[1].type));
	return 0;
}

static bool has_field(const struct btf *btf, const char *type_name, const char *field)
{
	int id = btf__find_by_name_kind(btf, type_name, BTF_KIND_STRUCT);
	const struct btf_type *type = id > 0 ? btf__type_by_id(btf, id) : NULL;

	for (int i = 0; type && i < btf_vlen(type); i++) {
		if (text_same(btf__name_by_offset(btf, btf_members(type)[i].name_off), field))
			return true;
	}
	return false;
}

/*
 * From 6.15, which brought this type, BPF's locks are safe under the run queue's. Before, a ring's
 * could sleep on a real-time kernel, and no hook was preempted.
 */
bool loader_hooks_are_preempted(const struct btf *btf)
{
	return btf__find_by_name_kind(btf, "rqspinlock_held", BTF_KIND_STRUCT) > 0;
}

static int probe_kernel(struct probes *probes, struct tide_config *config, struct error *error)
{
	struct btf *btf = btf__parse(KERNEL_BTF, NULL);
	int result;

	if (!btf)
		return diagnose_btf(-errno, error);
	probes->plain_loads = btf__find_by_name_kind(btf, "bpf_rdonly_cast", BTF_KIND_FUNC) > 0;
	probes->sees_kernel_charges = loader_find_tracepoint(btf, "mod_memcg_state");
	probes->sees_bursts = has_field(btf, "sched_entity", "cfs_rq");
	probes->sees_waits = probes->sees_bursts && has_field(btf, "sched_info", "last_queued");
	config->exits_at_switch |= loader_hooks_are_preempted(btf);
	probes->hooks_are_preempted = config->exits_at_switch;
	result = probe_mark_victim(btf, config, error);
	btf__free(btf);
	return result;
}

/* They do from 6.13, if cgroupfs is mounted with memory_hugetlb_accounting. */
static bool statistics_have_hugetlb(const struct cgroup_layout *layout)
{
	struct metrics parts = {};

	memfiles_read_parts(layout, &(struct row){ .path = layout->rows.top }, &parts);
	return metrics_has(&parts, METRIC_HUGETLB);
}

#ifdef TEST_SWITCHES
static const char *test_switch(const char *name)
{
	return getenv(name);
}
#else
/* These force the paths of other kernels, and only the tests' own build has them. */
#define test_switch(name) ((const char *)NULL)
#endif

static bool skips_exit_hook(void)
{
	return test_switch("CGTIDE_TEST_SKIP_EXIT_HOOK") != NULL;
}

static void prepare(const struct probes *probes, const struct source_config *config)
{
	probes_size_map(probes, "cpus", probes->cpu_count);
	probes_size_map(probes, "arrivals", count_arrivals(probes->cpu_count));
	probes_load_if(probes, "on_kernel_charge", probes->sees_kernel_charges);
	for (enum ring_id ring = 0; ring < RING_COUNT; ring++)
		collectors[ring]->prepare(probes, config);
	if (skips_exit_hook())
		probes_load_if(probes, "on_exit", false);
}

#define LIES_ALIKE(section, variable)                      \
	(offsetof(struct skeleton__##section, variable) == \
	 offsetof(struct plain_skeleton__##section, variable))
static_assert(LIES_ALIKE(bss, state) && LIES_ALIKE(rodata, config),
	      "one skeleton must fit both objects");

/* The two objects have the same programs and maps, which a skeleton finds by name. */
static int open_object(struct probes *probes)
{
	LIBBPF_OPTS(bpf_object_open_opts, options);
	struct bpf_object_skeleton *parts;
	int result;

	probes->skeleton = calloc(1, sizeof(*probes->skeleton));
	result = probes->skeleton ? skeleton__create_skeleton(probes->skeleton) : -ENOMEM;
	if (result)
		return result;
	parts = probes->skeleton->skeleton;
	if (probes->plain_loads)
		parts->data = plain_skeleton__elf_bytes(&parts->data_sz);
	/*
	 * Before 1.3, libbpf looks through the modules for a flavour that the kernel lacks, and
	 * gives up if it may not list them. Naming the file keeps it from looking.
	 */
	if (!privileges_have(CAP_SYS_ADMIN))
		options.btf_custom_path = KERNEL_BTF;
	return bpf_object__open_skeleton(parts, &options);
}

static int load_object(struct probes *probes, const struct tide_config *settings,
		       const struct source_config *config)
{
	int result;

	diagnose_forget();
	result = open_object(probes);
	if (result)
		return result;
	probes->skeleton->rodata->config = *settings;
	prepare(probes, config);
	return skeleton__load(probes->skeleton);
}

int loader_load(struct probes *probes, const struct source_config *config, struct error *error)
{
	const char *withheld = test_switch("CGTIDE_TEST_WITHHELD_PID");
	struct tide_config settings = {
		.cpus = probes->cpu_count,
		.nodes = count_nodes(),
		.gate_pages = MAX(GATE_BYTES / getpagesize(), 1),
		.page_bytes = getpagesize(),
		.tick_ns = clock_tick_us() * NS_PER_US,
		.arrival_mask = count_arrivals(probes->cpu_count) - 1,
		.hugetlb_charged = statistics_have_hugetlb(config->layout),
		.withheld_pid = withheld ? (pid_t)strtol(withheld, NULL, 10) : 0,
		.v1 = config->layout->rows.v1,
		.has_twin = { [TIDE_CPU_TWIN] = config->layout->rows.v1 || config->layout->cpu.v1,
			      [TIDE_UNIFIED_TWIN] = config->layout->rows.v1 },
		.exits_at_switch = skips_exit_hook(),
		.force_pid_lookup = test_switch("CGTIDE_TEST_VICTIM_BY_PID") != NULL,
	};
	int result = probe_kernel(probes, &settings, error);

	if (result)
		return result;
	result = load_object(probes, &settings, config);
	/* A kernel that has the cast can still refuse it, as it does without the JIT. */
	if (result && probes->plain_loads) {
		skeleton__destroy(probes->skeleton);
		probes->plain_loads = false;
		result = load_object(probes, &settings, config);
	}
	if (result)
		return diagnose_refusal(result, error);
	return diagnose_interpreter(probes->skeleton->obj, error);
}
