// SPDX-License-Identifier: Apache-2.0
#include "source/bpf/allocations.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "allocations_skeleton.h"
#include "base/clock.h"
#include "base/privileges.h"
#include "source/bpf/diagnose.h"
#include "source/bpf/loader.h"
#include "source/bpf/migration.h"
#include "source/layout.h"
#include "source/procfs.h"

#define RING_BYTES (8 * 1024 * 1024U)
#define INTERVAL_MIN_BYTES (512 * 1024ULL)
#define DRAIN_EVERY_US (200 * US_PER_MS)

/* libbpf reads until the ring is empty, which in a storm is never. */
#define DRAIN_BUDGET 65536

struct allocations {
	struct allocation_observer observer;
	struct allocations_skeleton *skeleton;
	struct ring_buffer *ring;
	struct event *wakeup;
	unsigned int budget;
};

static int on_record(void *context, void *record, size_t size)
{
	struct allocations *allocations = context;
	const struct allocation_observer *observer = &allocations->observer;

	if (size == sizeof(struct allocation_page))
		observer->freed(observer->context, record);
	else if (size == sizeof(struct allocation_copy))
		observer->copied(observer->context, record);
	else
		observer->taken(observer->context, record, size);
	return --allocations->budget ? 0 : -EAGAIN;
}

void allocations_drain(struct allocations *allocations)
{
	allocations->budget = DRAIN_BUDGET;
	ring_buffer__consume(allocations->ring);
	allocations->observer.drained(allocations->observer.context);
}

static void on_wakeup(evutil_socket_t fd, short what, void *allocations)
{
	allocations_drain(allocations);
}

/* Each hook slows every page fault, however little it does. */
static int choose_hooks(struct allocations_skeleton *skeleton, struct error *error)
{
	struct btf *btf = btf__parse(KERNEL_BTF, NULL);

	if (!btf)
		return diagnose_btf(-errno, error);
	bpf_program__set_autoload(skeleton->progs.on_batched_free, loader_hooks_are_preempted(btf));
	migration_choose_hooks(skeleton->obj, btf);
	btf__free(btf);
	return 0;
}

static int configure(struct allocations_skeleton *skeleton, const struct source_config *config,
		     struct error *error)
{
	uint64_t chunk_frames = ALLOCATION_CHUNK_WORDS * 64ULL;
	uint64_t frames = roundup(procfs_count_frames(), chunk_frames);
	struct stat namespace;

	if (!frames || stat("/proc/self/ns/pid", &namespace))
		return error_set(error, -ENOENT,
				 "cannot read /proc/zoneinfo and /proc/self/ns/pid");
	skeleton->rodata->config = (struct allocation_config){
		frames, namespace.st_ino,
		MAX(INTERVAL_MIN_BYTES / getpagesize(),
		    (uint64_t)sysconf(_SC_PHYS_PAGES) / ALLOCATIONS_HELD_MAX),
		config->layout->rows.v1
	};
	bpf_map__set_max_entries(skeleton->maps.sampled, frames / chunk_frames);
	bpf_map__set_max_entries(skeleton->maps.drafts, MAX(libbpf_num_possible_cpus(), 1));
	bpf_map__set_max_entries(skeleton->maps.followed, config->max_cgroups);
	bpf_map__set_max_entries(skeleton->maps.pythons, PYTHONS_MAX);
	bpf_map__set_max_entries(skeleton->maps.allocations, RING_BYTES);
	return choose_hooks(skeleton, error);
}

static int load(struct allocations *allocations, const struct source_config *config,
		struct error *error)
{
	LIBBPF_OPTS(bpf_object_open_opts, options);
	int result = diagnose_prepare(error);

	if (result)
		return result;
	if (!libbpf_probe_bpf_helper(BPF_PROG_TYPE_RAW_TRACEPOINT, BPF_FUNC_task_pt_regs, NULL))
		return error_set(
			error, -EOPNOTSUPP,
			"this kernel cannot give a task's registers to BPF; that needs Linux 5.15");
	if (!privileges_have(CAP_SYS_ADMIN))
		options.btf_custom_path = KERNEL_BTF;
	allocations->skeleton = allocations_skeleton__open_opts(&options);
	if (!allocations->skeleton)
		return diagnose_refusal(-errno, error);
	result = configure(allocations->skeleton, config, error);
	if (result)
		return result;
	result = allocations_skeleton__load(allocations->skeleton);
	if (!result)
		result = allocations_skeleton__attach(allocations->skeleton);
	return result ? diagnose_refusal(result, error) : 0;
}

static int listen_to_ring(struct allocations *allocations, struct event_base *loop,
			  struct error *error)
{
	int fd = bpf_map__fd(allocations->skeleton->maps.allocations);
	struct timeval pause = clock_timeval(DRAIN_EVERY_US);

	allocations->ring = ring_buffer__new(fd, on_record, allocations, NULL);
	if (!allocations->ring)
		return error_errno(error, -errno, "cannot map a BPF ring buffer");
	allocations->wakeup = event_new(loop, fd, EV_READ | EV_PERSIST, on_wakeup, allocations);
	return !allocations->wakeup || event_add(allocations->wakeup, &pause) ?
		       error_no_memory(error) :
		       0;
}

int allocations_open(const struct source_config *config, const struct allocation_observer *observer,
		     struct allocations **opened, struct error *error)
{
	struct allocations *allocations = calloc(1, sizeof(*allocations));
	int result;

	if (!allocations)
		return error_no_memory(error);
	allocations->observer = *observer;
	result = load(allocations, config, error);
	if (!result)
		result = listen_to_ring(allocations, config->loop, error);
	if (result)
		allocations_close(allocations);
	else
		*opened = allocations;
	return result;
}

void allocations_close(struct allocations *allocations)
{
	if (!allocations)
		return;
	if (allocations->wakeup)
		event_free(allocations->wakeup);
	ring_buffer__free(allocations->ring);
	allocations_skeleton__destroy(allocations->skeleton);
	free(allocations);
}

static void set_or_delete(const struct bpf_map *map, const void *key, const void *value)
{
	if (value)
		bpf_map_update_elem(bpf_map__fd(map), key, value, BPF_ANY);
	else
		bpf_map_delete_elem(bpf_map__fd(map), key);
}

void allocations_follow(struct allocations *allocations, uint64_t cgroup_id, bool wanted)
{
	set_or_delete(allocations->skeleton->maps.followed, &cgroup_id, wanted ? &wanted : NULL);
}

void allocations_set_python(struct allocations *allocations, uint64_t program,
			    const struct python_layout *layout)
{
	set_or_delete(allocations->skeleton->maps.pythons, &program, layout);
}

uint64_t allocations_lost(const struct allocations *allocations)
{
	return allocations->skeleton->bss->lost;
}
