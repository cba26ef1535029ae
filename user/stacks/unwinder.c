// SPDX-License-Identifier: Apache-2.0
#include "stacks/unwinder.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/hash.h"
#include "stacks/requests.h"

#define WAITING_BYTES_MAX (16 * 1024 * 1024UL)
#define PATIENCE_US US_PER_S

/* A process is idle shortly before the helper drops its image. Its next sample must wake us. */
#define IDLE_US ((IMAGE_IDLE_S - 5) * US_PER_S)
_Static_assert(ALLOCATION_KNOWN_NS / NS_PER_US < IDLE_US, "an idle process must wake the agent");

/* A compiler at run time maps code all the time, so after this many readings come one a second. */
#define EAGER_READINGS 64

/*
 * A sample does not tell of code that is also writable, such as V8's. That comes soon after other
 * code, so each change is followed by one more reading, after this long.
 */
#define SECOND_READING_US (50 * US_PER_MS)

/* The cgroups whose files have crashed or hung the helper are passed over for this long. */
#define BANNED_US (60 * US_PER_S)
#define BANNED_MAX 16

struct process_state {
	struct unwinder *unwinder;
	struct allocation head; /* of the sample that led to the last reading */
	uint64_t read_us;
	uint64_t used_us;
	uint32_t readings;
	bool is_stale;
	bool needs_second_reading;
	bool lacks_perf_map;
	bool is_python;

	struct job job;
	struct image *image;	 /* while it is being read */
	struct request *waiting; /* for that */
	UT_hash_handle hh;
};

struct unwinder {
	struct unwinder_observer observer;
	struct workers *readers;
	struct requests requests;
	struct process_state *processes; /* the one that was read longest ago first */
	struct request *unanswered;
	size_t waiting_bytes;
	uint64_t swept_us;
	struct ban {
		uint64_t cgroup_id;
		uint64_t until_us;
	} bans[BANNED_MAX];
	size_t ban_count;
};

static void answer(struct unwinder *unwinder, struct request *request, const struct bytes *frames)
{
	unwinder->observer.unwound(unwinder->observer.context, request->ticket, request->head.comm,
				   frames);
	unwinder->waiting_bytes -= request->sample.size;
	DL_DELETE2(unwinder->unanswered, request, older, newer);
	request_free(request);
}

static struct process_state *find(const struct unwinder *unwinder, __u64 program)
{
	struct process_state *process;

	HASH_FIND(hh, unwinder->processes, &program, sizeof(program), process);
	return process;
}

static void on_answer(struct requests *requests, struct request *request)
{
	struct unwinder *unwinder = container_of(requests, struct unwinder, requests);
	struct process_state *process = find(unwinder, request->head.program);
	const struct python_layout *layout = (const void *)request->answer.data;

	if (request->result == -EPIPE)
		unwinder->bans[unwinder->ban_count++ % BANNED_MAX] =
			(struct ban){ request->head.cgroup_id, clock_monotonic_us() + BANNED_US };
	if (request->result && process)
		process->is_stale = true;
	if (!request->image) {
		answer(unwinder, request,
		       request->result || !request->answer.size ? NULL : &request->answer);
		return;
	}
	if (process && !request->result && request->answer.size == sizeof(*layout)) {
		unwinder->observer.python(unwinder->observer.context, process->head.program,
					  layout);
		process->is_python = true;
	}
	request_free(request);
}

static void read_image(struct job *job)
{
	struct process_state *process = container_of(job, struct process_state, job);

	image_read(process->image, &process->head);
}

static void read_if_due(struct process_state *process, const struct allocation *sample);

/* If the process was gone, the helper may still have an earlier image of it. */
static void pass_image_on(struct job *job)
{
	struct process_state *process = container_of(job, struct process_state, job);
	struct requests *requests = &process->unwinder->requests;
	struct request *request = process->image->table.size ? calloc(1, sizeof(*request)) : NULL;
	struct request *next;

	process->lacks_perf_map = process->image->lacks_perf_map;
	if (request) {
		*request = (struct request){ process->head, process->image };
		requests_add(requests, request);
	} else {
		image_release(process->image);
		free(process->image);
	}
	process->image = NULL;
	/* If it has mapped code meanwhile, no later sample wakes us for that. */
	if (process->waiting)
		read_if_due(process, &process->waiting->prev->head);
	DL_FOREACH_SAFE(process->waiting, request, next)
		requests_add(requests, request);
	process->waiting = NULL;
	requests_send(requests);
}

static void read_if_due(struct process_state *process, const struct allocation *sample)
{
	bool has_changed = process->is_stale || process->head.mappings != sample->mappings;
	bool has_rested = process->used_us >= process->read_us + US_PER_S;
	bool is_due = has_changed || (process->lacks_perf_map && has_rested) ||
		      (process->needs_second_reading &&
		       process->used_us >= process->read_us + SECOND_READING_US);

	if (process->image || !is_due || (process->readings >= EAGER_READINGS && !has_rested))
		return;
	process->image = calloc(1, sizeof(*process->image));
	if (!process->image)
		return;
	process->head = *sample;
	process->is_stale = false;
	process->needs_second_reading = has_changed;
	process->read_us = process->used_us;
	process->readings++;
	/* A mount that hangs is likely to hold up the whole cgroup, and no other. */
	process->job = (struct job){ (int64_t)(sample->cgroup_id & INT64_MAX),
				     "the files of a program", read_image, pass_image_on };
	workers_submit(process->unwinder->readers, &process->job);
}

static void forget(struct unwinder *unwinder, struct process_state *process)
{
	if (process->is_python)
		unwinder->observer.python(unwinder->observer.context, process->head.program, NULL);
	if (unwinder->processes)
		HASH_DEL(unwinder->processes, process);
	free(process);
}

static bool make_room(struct unwinder *unwinder)
{
	struct process_state *idlest = NULL;

	if (HASH_COUNT(unwinder->processes) < IMAGES_MAX)
		return true;
	for (struct process_state *each = unwinder->processes; each; each = each->hh.next) {
		if (!each->image && (!idlest || each->used_us < idlest->used_us))
			idlest = each;
	}
	if (idlest)
		forget(unwinder, idlest);
	return idlest;
}

static struct process_state *find_or_add(struct unwinder *unwinder, const struct allocation *sample)
{
	struct process_state *process = find(unwinder, sample->program);

	if (process)
		return process;
	process = make_room(unwinder) ? malloc(sizeof(*process)) : NULL;
	if (!process)
		return NULL;
	*process = (struct process_state){ unwinder, *sample, .is_stale = true };
	HASH_ADD(hh, unwinder->processes, head.program, sizeof(sample->program), process);
	if (HASH_ADDED(process))
		return process;
	free(process);
	return NULL;
}

static bool may_take(const struct unwinder *unwinder, const struct allocation *sample, size_t size)
{
	for (size_t i = 0; i < MIN(unwinder->ban_count, BANNED_MAX); i++) {
		if (unwinder->bans[i].cgroup_id == sample->cgroup_id &&
		    sample->page.time / NS_PER_US < unwinder->bans[i].until_us)
			return false;
	}
	return sample->pid && unwinder->waiting_bytes + size <= WAITING_BYTES_MAX;
}

void unwinder_add(struct unwinder *unwinder, const struct allocation *sample, size_t size,
		  void *ticket)
{
	struct process_state *process =
		may_take(unwinder, sample, size) ? find_or_add(unwinder, sample) : NULL;
	struct request *request = process ? malloc(sizeof(*request)) : NULL;

	if (!request) {
		unwinder->observer.unwound(unwinder->observer.context, ticket, "", NULL);
		return;
	}
	*request = (struct request){ *sample, .ticket = ticket };
	request->head.comm[sizeof(request->head.comm) - 1] = '\0';
	bytes_put(&request->sample, sample, size);
	unwinder->waiting_bytes += request->sample.size;
	DL_APPEND2(unwinder->unanswered, request, older, newer);
	process->used_us = clock_monotonic_us();
	read_if_due(process, sample);
	if (process->image)
		DL_APPEND(process->waiting, request);
	else
		requests_add(&unwinder->requests, request);
}

static void give_up_on(struct unwinder *unwinder, struct process_state *process)
{
	struct request *request;
	struct request *next;

	DL_FOREACH_SAFE(process->waiting, request, next)
		answer(unwinder, request, NULL);
	process->waiting = NULL;
	process->is_stale = true;
	workers_withdraw(unwinder->readers, &process->job);
}

/*
 * The helper is about to drop its image. A Python process stays known while it lives, or else each
 * of a slow leak's rare samples would come without its frames.
 */
static void note_idle(struct unwinder *unwinder, struct process_state *process, uint64_t now_us)
{
	if (!process->is_python || (kill((pid_t)process->head.pid, 0) && errno == ESRCH)) {
		forget(unwinder, process);
		return;
	}
	process->is_stale = true;
	process->used_us = now_us;
}

static void sweep(struct unwinder *unwinder, uint64_t now_us)
{
	struct process_state *process;
	struct process_state *next;

	HASH_ITER(hh, unwinder->processes, process, next) {
		if (process->image && now_us >= process->read_us + PATIENCE_US)
			give_up_on(unwinder, process);
		else if (!process->image && now_us >= process->used_us + IDLE_US)
			note_idle(unwinder, process, now_us);
	}
}

void unwinder_proceed(struct unwinder *unwinder)
{
	uint64_t now_us = clock_monotonic_us();

	if (now_us >= unwinder->swept_us + PATIENCE_US / 4) {
		unwinder->swept_us = now_us;
		sweep(unwinder, now_us);
	}
	requests_send(&unwinder->requests);
}

uint64_t unwinder_oldest_us(const struct unwinder *unwinder)
{
	return unwinder->unanswered ? unwinder->unanswered->head.page.time / NS_PER_US : UINT64_MAX;
}

void unwinder_wait(struct unwinder *unwinder)
{
	workers_wait(unwinder->readers);
	workers_wait(unwinder->requests.workers);
}

int unwinder_open(struct event_base *loop, const struct unwinder_observer *observer,
		  struct unwinder **opened, struct error *error)
{
	struct unwinder *unwinder = malloc(sizeof(*unwinder));
	int result;

	if (!unwinder)
		return error_no_memory(error);
	*unwinder =
		(struct unwinder){ *observer, workers_new(loop), { workers_new(loop), on_answer } };
	result = unwinder->readers && unwinder->requests.workers ?
			 helper_process_start(&unwinder->requests.helper, error) :
			 error_no_memory(error);
	if (result)
		unwinder_close(unwinder);
	else
		*opened = unwinder;
	return result; /* NOLINT(*.Malloc): closing gives up only on a job that hangs, and none has
			  begun */
}

bool unwinder_close(struct unwinder *unwinder)
{
	struct workers *askers = unwinder ? unwinder->requests.workers : NULL;
	struct request *request;
	struct request *next;

	if (!unwinder)
		return true;
	unwinder->requests.workers = NULL;
	if (!workers_close(unwinder->readers) || !workers_close(askers))
		return false;
	DL_FOREACH_SAFE(unwinder->requests.queued, request, next)
		request_free(request);
	helper_process_stop(&unwinder->requests.helper);
	HASH_FREE_ALL(unwinder->processes, free);
	free(unwinder);
	return true;
}
