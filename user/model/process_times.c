// SPDX-License-Identifier: Apache-2.0
#include "model/process_times.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/util.h"

#define NAMES_MAX 32

/* A census comes a little after the sample that ends its span. */
#define CENSUS_LAG_US (50 * US_PER_MS)

static bool make_room(struct process_times **times)
{
	uint32_t room = *times ? 2 * (*times)->room : 1;
	struct process_times *grown;

	if (*times && (*times)->count < (*times)->room)
		return true;
	grown = realloc(*times, sizeof(*grown) + room * sizeof(grown->all[0]));
	if (!grown)
		return false;
	if (room == 1)
		*grown = (struct process_times){};
	grown->room = room;
	*times = grown;
	return true;
}

static struct timed_process *add(struct process_times **times, const char *comm)
{
	struct timed_process *process;

	if (!make_room(times))
		return NULL;
	process = &(*times)->all[(*times)->count++];
	*process = (struct timed_process){};
	text_copy(process->comm, sizeof(process->comm), comm);
	return process;
}

/* Past the limit, a new name takes the place of the one with the least time. */
static struct timed_process *sum_named(struct process_times **times, const char *comm)
{
	struct timed_process *least = NULL;
	size_t names = 0;

	for (uint32_t i = 0; *times && i < (*times)->count; i++) {
		struct timed_process *each = &(*times)->all[i];

		if (each->pid)
			continue;
		if (strcmp(each->comm, comm) == 0)
			return each;
		least = least && least->cpu_us <= each->cpu_us ? least : each;
		names++;
	}
	if (names < NAMES_MAX)
		return add(times, comm);
	*least = (struct timed_process){};
	text_copy(least->comm, sizeof(least->comm), comm);
	return least;
}

void process_times_add_ended(struct process_times **times, const char *comm, uint32_t count,
			     uint64_t cpu_us)
{
	struct timed_process *sum = sum_named(times, comm);

	if (!sum)
		return;
	sum->count += count;
	sum->cpu_us += cpu_us;
}

/* The kernel lists processes in much the same order each time, so the search goes on from @next. */
static struct timed_process *find(struct process_times *times, pid_t pid, uint32_t *next)
{
	for (uint32_t tried = 0; times && tried < times->count; tried++) {
		struct timed_process *each = &times->all[(*next)++ % times->count];

		if (each->pid == pid)
			return each;
	}
	return NULL;
}

static void remove_at(struct process_times *times, uint32_t index)
{
	times->all[index] = times->all[--times->count];
}

/* A sum has the whole lives of its processes, so what they had before the span is noted there. */
static void remove_unseen(struct process_times **times)
{
	for (uint32_t i = (*times)->count; i-- > 0;) {
		struct timed_process gone = (*times)->all[i];
		struct timed_process *sum;

		if (!gone.pid)
			continue;
		(*times)->all[i].is_seen = false;
		if (gone.is_seen)
			continue;
		remove_at(*times, i);
		sum = gone.before_us ? sum_named(times, gone.comm) : NULL;
		if (sum) {
			sum->before_us += gone.before_us;
			sum->is_seen = true;
		}
	}
}

void process_times_take_census(struct process_times **times, const struct sighting *all,
			       size_t count, bool began_empty)
{
	bool is_baseline = !began_empty && !(*times && (*times)->has_baseline);
	uint32_t next = 0;

	for (const struct sighting *seen = all; count && seen < all + count; seen++) {
		struct timed_process *process = find(*times, seen->pid, &next);

		/* If its time has fallen, another has got its pid. */
		if (!process || seen->cpu_us < process->cpu_us) {
			process = process ? process : add(times, seen->comm);
			if (!process)
				continue;
			process->before_us = is_baseline ? seen->cpu_us : 0;
			process->is_new = !is_baseline;
		}
		text_copy(process->comm, sizeof(process->comm), seen->comm);
		process->pid = seen->pid;
		process->rss_bytes = seen->rss_bytes;
		process->cpu_us = seen->cpu_us;
		process->is_seen = true;
	}
	if (!*times && !make_room(times))
		return;
	remove_unseen(times);
	(*times)->has_baseline = true;
}

static uint64_t time_in_span(const struct timed_process *process, uint64_t row_cpu_us)
{
	uint64_t cpu_us = subtract_or_zero(process->cpu_us, process->before_us);

	/* It cannot have used that here: it was moved in, or an earlier census was cut short. */
	if (process->is_new && cpu_us / 2 > row_cpu_us + CENSUS_LAG_US)
		return 0;
	return MIN(cpu_us, row_cpu_us);
}

size_t process_times_top(const struct process_times *times, uint64_t row_cpu_us,
			 struct timed_process *top, size_t most)
{
	size_t count = 0;

	for (uint32_t i = 0; times && i < times->count; i++) {
		struct timed_process process = times->all[i];
		size_t place = count;

		process.cpu_us = time_in_span(&process, row_cpu_us);
		while (place && top[place - 1].cpu_us < process.cpu_us)
			place--;
		if (!process.cpu_us || place == most)
			continue;
		count = MIN(count + 1, most);
		memmove(top + place + 1, top + place, (count - place - 1) * sizeof(*top));
		top[place] = process;
	}
	return count;
}

void process_times_restart(struct process_times *times)
{
	for (uint32_t i = times ? times->count : 0; i-- > 0;) {
		struct timed_process *each = &times->all[i];

		if (each->pid) {
			each->before_us = each->cpu_us;
			each->is_new = false;
			/*
			 * One that ended between the sample and the census is added up only in the
			 * next span.
			 */
		} else if (each->is_seen && each->before_us > each->cpu_us) {
			each->before_us -= each->cpu_us;
			each->cpu_us = each->count = 0;
			each->is_seen = false;
		} else {
			remove_at(times, i);
		}
	}
}
