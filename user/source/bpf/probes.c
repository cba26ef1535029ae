// SPDX-License-Identifier: Apache-2.0
#include "source/bpf/probes.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/privileges.h"
#include "skeleton.h"
#include "source/bpf/diagnose.h"
#include "source/layout.h"

#define KIB 1024U

/* Half the error that the peaks may have for each CPU that allocates. */
#define GATE_BYTES (512 * KIB)

#define EXITING_MAX 16384
#define NODES_MAX 1024

/* Linux 5.10 rounds a mappable array's size likewise. */
static size_t mapping_size(size_t count, size_t size)
{
	return roundup(count * size, getpagesize());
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

/* Stable kernels changed mark_victim in mid-series, so only its prototype can tell. */
static int probe_mark_victim(struct tide_config *config, struct error *error)
{
	struct btf *btf = btf__parse(KERNEL_BTF, NULL);
	const struct btf_type *type;
	int id;

	if (!btf)
		return diagnose_btf(-errno, error);
	id = btf__find_by_name_kind(btf, "btf_trace_mark_victim", BTF_KIND_TYPEDEF);
	if (id > 0) {
		/* A typedef of a pointer to a function, whose first parameter is private. */
		type = btf__type_by_id(btf, btf__type_by_id(btf, id)->type);
		type = btf__type_by_id(btf, type->type);
		config->victim_is_pid = !btf_is_ptr(btf__type_by_id(btf, btf_params(type)[1].type));
	}
	btf__free(btf);
	if (id <= 0)
		return error_set(error, -EOPNOTSUPP, "the kernel has no mark_victim tracepoint");
	return 0;
}

static void size_maps(const struct probes *probes, bool process_exits)
{
	const struct skeleton *skeleton = probes->skeleton;
	const struct {
		struct bpf_map *map;
		uint32_t entries;
	} sizes[] = {
		{ skeleton->maps.rows, probes->capacity },
		{ skeleton->maps.slots, probes->capacity },
		{ skeleton->maps.free_slots, probes->capacity },
		{ skeleton->maps.cpus, probes->cpu_count },
		{ skeleton->maps.changes, 1024 * KIB },
		{ skeleton->maps.programs, 512 * KIB },
		{ skeleton->maps.oom_kills, 512 * KIB },
		{ skeleton->maps.exits, process_exits ? 2048 * KIB : (uint32_t)getpagesize() },
		{ skeleton->maps.exit_sums, process_exits ? EXITING_MAX : 1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		bpf_map__set_max_entries(sizes[i].map, sizes[i].entries);
	bpf_program__set_autoload(skeleton->progs.on_exit, process_exits);
	bpf_program__set_autoload(skeleton->progs.on_last_switch, process_exits);
}

static int load(struct probes *probes, const struct source_config *config, struct error *error)
{
	const char *withheld = getenv("CGTIDE_TEST_WITHHELD_PID");
	struct tide_config settings = {
		.cpus = probes->cpu_count,
		.nodes = count_nodes(),
		.gate_pages = MAX(GATE_BYTES / getpagesize(), 1),
		.withheld_pid = withheld ? (pid_t)strtol(withheld, NULL, 10) : 0,
		.v1 = config->layout->rows.v1,
		.force_pid_lookup = getenv("CGTIDE_TEST_VICTIM_BY_PID") != NULL,
	};
	LIBBPF_OPTS(bpf_object_open_opts, options);
	int result = probe_mark_victim(&settings, error);

	if (result)
		return result;
	/*
	 * Before 1.3, libbpf looks through the modules for a flavour that the kernel lacks, and
	 * gives up if it may not list them. Naming the file keeps it from looking.
	 */
	if (!privileges_have(CAP_SYS_ADMIN))
		options.btf_custom_path = KERNEL_BTF;
	probes->skeleton = skeleton__open_opts(&options);
	if (!probes->skeleton)
		return diagnose_refusal(-errno, error);
	probes->skeleton->rodata->config = settings;
	size_maps(probes, config->process_exits);
	result = skeleton__load(probes->skeleton);
	return result ? diagnose_refusal(result, error) : 0;
}

static void *map_array(const struct bpf_map *map)
{
	void *memory = mmap(NULL, mapping_size(bpf_map__max_entries(map), bpf_map__value_size(map)),
			    PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);

	return memory == MAP_FAILED ? NULL : memory;
}

static int push_slot(const struct probes *probes, uint32_t slot)
{
	return bpf_map_update_elem(bpf_map__fd(probes->skeleton->maps.free_slots), NULL, &slot, 0);
}

int probes_open(struct probes *probes, const struct source_config *config, struct error *error)
{
	int result = libbpf_num_possible_cpus();

	*probes = (struct probes){ .capacity = config->max_cgroups, .cpu_count = MAX(result, 0) };
	if (result < 0)
		return error_errno(error, result, "cannot count the CPUs");
	result = diagnose_prepare(error);
	if (!result)
		result = load(probes, config, error);
	if (result)
		return result;

	probes->state = &probes->skeleton->bss->state;
	probes->state->epoch = 1;
	probes->rows = map_array(probes->skeleton->maps.rows);
	probes->cpus = map_array(probes->skeleton->maps.cpus);
	if (!probes->rows || !probes->cpus)
		return error_errno(error, -errno, "cannot map the BPF arrays");
	/* Low slots come off the stack first, which keeps the part to refresh short. */
	for (uint32_t slot = probes->capacity; !result && slot > 0; slot--)
		result = push_slot(probes, slot - 1);
	if (!result)
		result = skeleton__attach(probes->skeleton);
	return result ? diagnose_refusal(result, error) : 0;
}

void probes_close(struct probes *probes)
{
	if (probes->rows)
		munmap(probes->rows, mapping_size(probes->capacity, sizeof(*probes->rows)));
	if (probes->cpus)
		munmap(probes->cpus, mapping_size(probes->cpu_count, sizeof(*probes->cpus)));
	skeleton__destroy(probes->skeleton);
	*probes = (struct probes){};
}

int probes_ring_fd(const struct probes *probes, enum ring ring)
{
	const struct bpf_map *maps[RING_COUNT] = {
		[RING_CHANGES] = probes->skeleton->maps.changes,
		[RING_PROGRAMS] = probes->skeleton->maps.programs,
		[RING_OOM_KILLS] = probes->skeleton->maps.oom_kills,
		[RING_EXITS] = probes->skeleton->maps.exits,
	};

	return bpf_map__fd(maps[ring]);
}

/* Runs @program on @cpu, or here if that is negative. Its result, or a negative errno. */
static int run(const struct bpf_program *program, int cpu, uint64_t first, uint64_t second)
{
	uint64_t arguments[] = { first, second };
	LIBBPF_OPTS(bpf_test_run_opts, options, .ctx_in = arguments,
		    .ctx_size_in = sizeof(arguments), .cpu = MAX(cpu, 0),
		    .flags = cpu < 0 ? 0 : BPF_F_TEST_RUN_ON_CPU);
	int result = bpf_prog_test_run_opts(bpf_program__fd(program), &options);

	return result ? result : (int)options.retval;
}

int probes_adopt(const struct probes *probes, int fd, bool is_top)
{
	return run(probes->skeleton->progs.adopt, -1, fd, is_top);
}

int probes_settle(const struct probes *probes, uint32_t cpu)
{
	int result = run(probes->skeleton->progs.settle, (int)cpu, cpu, 0);

	if (result == -ENXIO) /* offline */
		result = run(probes->skeleton->progs.settle, -1, cpu, 0);
	return result;
}

bool probes_peek(const struct probes *probes, uint32_t cpu, struct tide_times *slice)
{
	if (run(probes->skeleton->progs.peek, -1, cpu, 0) <= 0)
		return false;
	*slice = probes->skeleton->bss->peeked;
	return true;
}

int probes_refresh(const struct probes *probes, uint32_t first_slot, uint32_t count)
{
	return run(probes->skeleton->progs.refresh, -1, first_slot, count);
}

int probes_check_stats(const struct probes *probes, uint32_t slot, struct tide_stat_check *check)
{
	int result = run(probes->skeleton->progs.check_stats, -1, slot, 0);

	*check = probes->skeleton->bss->stat_check;
	return result;
}

void probes_unlist(const struct probes *probes, uint64_t id)
{
	bpf_map_delete_elem(bpf_map__fd(probes->skeleton->maps.slots), &id);
}

void probes_free_slot(const struct probes *probes, uint32_t slot)
{
	memset(&probes->rows[slot], 0, sizeof(probes->rows[slot]));
	push_slot(probes, slot);
}

int probes_read_exit(const struct probes *probes, const struct tide_exit_key *key,
		     struct tide_exit_sum *sum)
{
	return bpf_map_lookup_elem(bpf_map__fd(probes->skeleton->maps.exit_sums), key, sum);
}

void probes_delete_exit(const struct probes *probes, const struct tide_exit_key *key)
{
	bpf_map_delete_elem(bpf_map__fd(probes->skeleton->maps.exit_sums), key);
}

uint64_t probes_missed_runs(const struct probes *probes)
{
	struct bpf_program *program = NULL;
	uint64_t missed = 0;

	while ((program = bpf_object__next_program(probes->skeleton->obj, program))) {
		struct bpf_prog_info info = {};
		uint32_t size = sizeof(info);

		if (bpf_program__autoload(program) &&
		    !bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size))
			missed += info.recursion_misses;
	}
	return missed;
}
