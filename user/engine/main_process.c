// SPDX-License-Identifier: Apache-2.0
#include "engine/main_process.h"

#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "base/hash.h"
#include "base/text.h"
#include "source/procfs.h"

/* For one row at a time. It bounds what piles up behind a file that hangs. */
#define FILES_MAX 32

struct file_lookup {
	struct lookup lookup;
	struct main_process *main_process;
	struct sighting seen;
	bool was_read;
	enum runtime runtime;
};

struct census_lookup {
	struct lookup lookup;
	struct main_process *main_process;
	struct location location;
	struct bytes sightings;
};

/* These pass through other programs' cgroups, and would put Go in every container. */
static const char *const launchers[] = {
	"conmon", "containerd-shim", "crun", "runc", "systemd-executo",
};

bool main_process_is_launcher(const char *comm)
{
	/* runc starts itself again from a sealed copy, under names such as "runc:[2:INIT]". */
	return text_index(launchers, ARRAY_SIZE(launchers), comm) >= 0 ||
	       text_after(comm, "runc:[");
}

/*
 * That copy of runc or crun is in memory, or is a mount of its own, whose file has no name in
 * /proc. It is started by its descriptor, which before Linux 6.14 makes that number its name.
 */
static bool is_launchers_copy(const struct sighting *seen)
{
	if (!seen->exe[0])
		return seen->comm[0] && !seen->comm[strspn(seen->comm, "0123456789")];
	return text_after(seen->exe, "memfd:runc") || text_after(seen->exe, "memfd:crun") ||
	       strcmp(seen->exe, "runc") == 0 || strcmp(seen->exe, "crun") == 0;
}

static bool is_ignored(const struct main_process *main_process, const struct sighting *seen)
{
	return main_process_is_launcher(seen->comm) || is_launchers_copy(seen) ||
	       comm_matches(main_process->ignored, seen->comm) ||
	       strlist_matches(main_process->ignored, seen->exe);
}

/* OpenShift's is called pod, which a program in a real container may be called too. */
static bool is_pause(const struct row *row, const struct sighting *seen)
{
	return strcmp(seen->comm, "pause") == 0 ||
	       (strcmp(seen->comm, "pod") == 0 && row->names[NAME_POD_UID] &&
		!row->names[NAME_CONTAINER]);
}

static struct program program_of(const struct sighting *seen, enum runtime runtime)
{
	struct program program = { "", runtime, seen->inode, seen->rss_bytes };

	text_copy(program.comm, sizeof(program.comm), seen->comm);
	return program;
}

static void read_file(struct lookup *base)
{
	struct file_lookup *lookup = container_of(base, struct file_lookup, lookup);

	lookup->was_read = runtime_examine(&lookup->seen, &lookup->runtime);
}

static void take_runtime(struct lookup *base)
{
	const struct file_lookup *lookup = container_of(base, struct file_lookup, lookup);
	struct runtime_cache *cache = &lookup->main_process->cache;
	struct program program = program_of(&lookup->seen, RUNTIME_UNKNOWN);

	if (lookup->was_read)
		runtime_remember(cache, &lookup->seen, lookup->runtime);
	/* If the process was gone, another may have shown the file meanwhile. */
	if (!runtime_known(cache, &lookup->seen, &program.runtime) ||
	    program.runtime == RUNTIME_UNKNOWN)
		return;
	for (struct row *row = base->row; row && row->kind != KIND_HOST; row = row->parent)
		programs_set_runtime(&row->programs, &program);
}

static const struct lookup_type file_lookup = { "the file of a program", read_file, take_runtime };

static void look_at_file(struct main_process *main_process, struct row *row,
			 const struct sighting *seen)
{
	struct file_lookup *lookup;
	struct lookup *each;

	DL_FOREACH(row->lookups, each) {
		lookup = container_of(each, struct file_lookup, lookup);
		if (each->type == &file_lookup && lookup->seen.inode == seen->inode &&
		    strcmp(lookup->seen.comm, seen->comm) == 0)
			return;
	}
	lookup = lookups_count(row, &file_lookup) < FILES_MAX ? calloc(1, sizeof(*lookup)) : NULL;
	if (!lookup)
		return;
	lookup->main_process = main_process;
	lookup->seen = *seen;
	lookups_start(main_process->lookups, row, &file_lookup, (int64_t)seen->device,
		      &lookup->lookup);
}

void main_process_note(struct main_process *main_process, struct row *row,
		       const struct sighting *seen)
{
	struct program program = program_of(seen, RUNTIME_UNKNOWN);

	row->programs.pause_seen |= is_pause(row, seen);
	if (row->kind == KIND_HOST ||
	    (row->kind != KIND_PROCESS && (is_pause(row, seen) || is_ignored(main_process, seen))))
		return;
	if (!runtime_known(&main_process->cache, seen, &program.runtime) && seen->pid)
		look_at_file(main_process, row, seen);
	for (; row && row->kind != KIND_HOST; row = row->parent)
		programs_note(&row->programs, &program);
}

static void keep_sighting(void *sightings, const struct sighting *seen)
{
	bytes_put(sightings, seen, sizeof(*seen));
}

static void list_processes(struct lookup *base)
{
	struct census_lookup *lookup = container_of(base, struct census_lookup, lookup);
	struct row row = location_row(&lookup->location);

	procfs_census(lookup->main_process->layout, &row, keep_sighting, &lookup->sightings);
}

static void note_processes(struct lookup *base)
{
	const struct census_lookup *lookup = container_of(base, struct census_lookup, lookup);
	const struct sighting *all = (const void *)lookup->sightings.data;
	size_t count = lookup->sightings.size / sizeof(*all);

	programs_begin_census(&base->row->programs);
	process_times_take_census(&base->row->times, all, count, !base->row->preexisting);
	for (size_t i = 0; i < count; i++) {
		main_process_note(lookup->main_process, base->row, &all[i]);
		growth_note_listed(lookup->main_process->growth, base->row, &all[i]);
	}
}

static void release_census(struct lookup *base)
{
	struct census_lookup *lookup = container_of(base, struct census_lookup, lookup);

	free(lookup->location.path);
	bytes_release(&lookup->sightings);
}

static const struct lookup_type census_lookup = { "/proc", list_processes, note_processes,
						  release_census };

bool main_process_take_census(struct main_process *main_process, struct row *row)
{
	struct census_lookup *lookup;

	if (row->kind == KIND_HOST || lookups_count(row, &census_lookup))
		return false;
	lookup = calloc(1, sizeof(*lookup));
	if (!lookup || location_set(&lookup->location, row)) {
		free(lookup);
		return false;
	}
	lookup->main_process = main_process;
	lookups_start(main_process->lookups, row, &census_lookup, LANE_PROCESSES, &lookup->lookup);
	return true;
}

static void set_names(struct row *row, const struct program *heaviest)
{
	char list[RUNTIME_COUNT * sizeof(",longest")] = "";
	char *end = list;

	for (enum runtime runtime = 0; runtime < RUNTIME_COUNT; runtime++) {
		if (row->programs.runtimes & BIT(runtime))
			end = stpcpy(stpcpy(end, ","), runtime_names[runtime]);
	}
	row_name(row, NAME_COMMAND, heaviest->comm[0] ? heaviest->comm : NULL);
	row_name(row, NAME_RUNTIME, runtime_names[heaviest->runtime]);
	row_name(row, NAME_RUNTIMES, list[0] ? list + 1 : NULL);
	row->programs.news = false;
}

void main_process_name_present(struct row *row)
{
	set_names(row, programs_heaviest(&row->programs));
}

void main_process_name_by_news(struct row *row)
{
	if (row->programs.news)
		set_names(row, programs_heaviest(&row->programs));
}

void main_process_name_past(struct row *row)
{
	set_names(row, &row->programs.life);
}
