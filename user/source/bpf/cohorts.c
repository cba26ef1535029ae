// SPDX-License-Identifier: Apache-2.0
#include "source/bpf/cohorts.h"

#include <bpf/btf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/privileges.h"
#include "cohort.h"
#include "cohorts_skeleton.h"
#include "source/bpf/diagnose.h"
#include "source/bpf/migration.h"
#include "source/procfs.h"

/* 1 TiB of small pages, for which the table takes 512 MiB. */
#define FRAMES_MAX BIT(28)

_Static_assert(COHORTS_MAX < COHORT_COUNT, "zero is for a page that is not ours");

struct cohorts {
	struct cohorts_skeleton *skeleton;
	struct cohort_state *state;
};

static int choose_hooks(struct cohorts_skeleton *skeleton, struct error *error)
{
	struct btf *btf = btf__parse(KERNEL_BTF, NULL);

	if (!btf)
		return diagnose_btf(-errno, error);
	migration_choose_hooks(skeleton->obj, btf);
	btf__free(btf);
	return 0;
}

static int load(struct cohorts *cohorts, uint64_t cgroup_id, struct error *error)
{
	uint64_t frames = roundup(procfs_count_frames(), COHORT_CHUNK);
	LIBBPF_OPTS(bpf_object_open_opts, options);
	int result;

	if (!frames || frames > FRAMES_MAX)
		return error_set(error, -E2BIG,
				 "--generations cannot follow this machine's pages: /proc/zoneinfo "
				 "shows none, or over 2^28; use --method proc");
	if (!privileges_have(CAP_SYS_ADMIN))
		options.btf_custom_path = KERNEL_BTF;
	cohorts->skeleton = cohorts_skeleton__open_opts(&options);
	if (!cohorts->skeleton)
		return diagnose_refusal(-errno, error);
	cohorts->skeleton->rodata->followed_id = cgroup_id;
	cohorts->skeleton->rodata->frames = frames;
	bpf_map__set_max_entries(cohorts->skeleton->maps.births, frames / COHORT_CHUNK);
	result = choose_hooks(cohorts->skeleton, error);
	if (result)
		return result;
	result = cohorts_skeleton__load(cohorts->skeleton);
	if (result)
		return diagnose_refusal(result, error);
	result = diagnose_interpreter(cohorts->skeleton->obj, error);
	if (result)
		return result;
	cohorts->state = &cohorts->skeleton->bss->state;
	cohorts->state->work_pages = COHORT_WORK_BYTES / getpagesize();
	cohorts_begin(cohorts, 0);
	result = cohorts_skeleton__attach(cohorts->skeleton);
	return result ? diagnose_refusal(result, error) : 0;
}

int cohorts_open(uint64_t cgroup_id, struct cohorts **opened, struct error *error)
{
	struct cohorts *cohorts = calloc(1, sizeof(*cohorts));
	int result = cohorts ? load(cohorts, cgroup_id, error) : error_no_memory(error);

	if (result)
		cohorts_close(cohorts);
	else
		*opened = cohorts;
	return result;
}

void cohorts_close(struct cohorts *cohorts)
{
	if (cohorts)
		cohorts_skeleton__destroy(cohorts->skeleton);
	free(cohorts);
}

void cohorts_begin(struct cohorts *cohorts, size_t cohort)
{
	__atomic_store_n(&cohorts->state->current, cohort + 1, __ATOMIC_RELAXED);
}

void cohorts_expect_exit(struct cohorts *cohorts)
{
	cohort_note_exit(cohorts->state);
	__atomic_store_n(&cohorts->state->exit_expected, 1, __ATOMIC_RELEASE);
}

struct cohort_size cohorts_read(const struct cohorts *cohorts, size_t index)
{
	const struct cohort_state *state = cohorts->state;
	const struct cohort *cohort = &state->cohorts[index + 1];
	uint64_t alive = subtract_or_zero(cohort->born, cohort->freed);

	if (cohort->exit == state->exit && state->born_since_exit < state->work_pages)
		alive += cohort->freed_by_exit;
	return (struct cohort_size){ cohort->born * getpagesize(),
				     MIN(alive, cohort->born) * getpagesize() };
}
