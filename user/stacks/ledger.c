// SPDX-License-Identifier: Apache-2.0
#include "stacks/ledger.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"
#include "format/builder.h"
#include "stacks/frames.h"

/* A kill or a peak is asked about after its pages are gone. This is 8 GiB of them at least. */
#define FREED_MAX 16384
/* The newest stay in any case, since they may turn out to have been moved. */
#define FREED_MIN 64
#define STACK_BYTES_MAX (8 * 1024 * 1024UL)

struct ledger_cgroup {
	uint64_t id;
	char *path;
	bool is_dropped;
	struct ledger_page *pages;
	UT_hash_handle hh;
};

struct ledger_stack {
	size_t pages;
	uint64_t bytes, young_bytes; /* during a query */
	UT_hash_handle hh;
	size_t size;
	char text[]; /* the process's name, and after its NUL the frames */
};

struct ledger_page {
	uint64_t frame;
	uint64_t born_us, freed_us;
	uint32_t pages;
	bool is_unnamed; /* as yet, so it must stay */
	struct ledger_cgroup *cgroup;
	struct ledger_stack *stack;
	struct ledger_page *prev, *next;   /* of that cgroup */
	struct ledger_page *older, *newer; /* among the freed */
	UT_hash_handle hh;
};

struct change {
	uint64_t time_us;
	int64_t pages;
};

static struct ledger_cgroup *find_cgroup(const struct ledger *ledger, uint64_t id)
{
	struct ledger_cgroup *cgroup;

	HASH_FIND(hh, ledger->cgroups, &id, sizeof(id), cgroup);
	return cgroup;
}

static void cgroup_free(struct ledger_cgroup *cgroup)
{
	struct ledger_page *page;
	struct ledger_page *next;

	DL_FOREACH_SAFE(cgroup->pages, page, next)
		free(page);
	free(cgroup->path);
	free(cgroup);
}

bool ledger_add_cgroup(struct ledger *ledger, uint64_t id, const char *path)
{
	struct ledger_cgroup *cgroup = find_cgroup(ledger, id);

	if (cgroup) {
		cgroup->is_dropped = false;
		return text_same(cgroup->path, path) || !text_replace(&cgroup->path, path);
	}
	cgroup = malloc(sizeof(*cgroup));
	if (!cgroup)
		return false;
	*cgroup = (struct ledger_cgroup){ id, strdup(path) };
	if (cgroup->path)
		HASH_ADD(hh, ledger->cgroups, id, sizeof(id), cgroup);
	if (HASH_ADDED(cgroup))
		return true;
	cgroup_free(cgroup);
	return false;
}

static void free_if_unused(struct ledger *ledger, struct ledger_cgroup *cgroup)
{
	if (!cgroup->is_dropped || cgroup->pages || !ledger->cgroups)
		return;
	HASH_DEL(ledger->cgroups, cgroup);
	cgroup_free(cgroup);
}

void ledger_drop_cgroup(struct ledger *ledger, uint64_t id)
{
	struct ledger_cgroup *cgroup = find_cgroup(ledger, id);

	if (!cgroup)
		return;
	cgroup->is_dropped = true;
	free_if_unused(ledger, cgroup);
}

static void forget_oldest(struct ledger *ledger)
{
	struct ledger_page *page = ledger->freed;
	struct ledger_stack *stack = page->stack;

	DL_DELETE2(ledger->freed, page, older, newer);
	ledger->freed_count--;
	DL_DELETE(page->cgroup->pages, page);
	free_if_unused(ledger, page->cgroup);
	free(page);
	if (!stack || --stack->pages || !ledger->stacks)
		return;
	ledger->stack_bytes -= sizeof(*stack) + stack->size;
	HASH_DEL(ledger->stacks, stack);
	free(stack);
}

void ledger_free(struct ledger *ledger, const struct allocation_page *freed)
{
	struct ledger_page *page;

	HASH_FIND(hh, ledger->held, &freed->frame, sizeof(freed->frame), page);
	if (!page)
		return;
	HASH_DEL(ledger->held, page);
	page->freed_us = freed->time / NS_PER_US;
	DL_APPEND2(ledger->freed, page, older, newer);
	ledger->freed_count++;
	while (ledger->freed && ledger->freed_count > FREED_MIN && !ledger->freed->is_unnamed &&
	       (ledger->freed_count > FREED_MAX || ledger->stack_bytes > STACK_BYTES_MAX / 4 * 3))
		forget_oldest(ledger);
}

/* Searches from the newest, which the list's first has as its older one. */
static struct ledger_page *find_freed(const struct ledger *ledger,
				      const struct allocation_page *freed)
{
	struct ledger_page *page = ledger->freed;

	for (size_t i = 0; i < ledger->freed_count; i++) {
		page = page->older;
		if (page->frame == freed->frame && page->freed_us == freed->time / NS_PER_US)
			return page;
	}
	return NULL;
}

bool ledger_move(struct ledger *ledger, const struct allocation_copy *copy)
{
	struct ledger_page *page;

	/* If the frame is held, its freeing was missed. */
	ledger_free(ledger, &copy->page);
	page = find_freed(ledger, &copy->original);
	if (!page || HASH_COUNT(ledger->held) >= ledger->held_max)
		return false;
	page->frame = copy->page.frame;
	HASH_ADD(hh, ledger->held, frame, sizeof(page->frame), page);
	if (!HASH_ADDED(page))
		return false;
	DL_DELETE2(ledger->freed, page, older, newer);
	ledger->freed_count--;
	page->freed_us = UINT64_MAX;
	return true;
}

struct ledger_page *ledger_take(struct ledger *ledger, const struct allocation *sample)
{
	struct ledger_cgroup *cgroup;
	struct ledger_page *page;

	/* If the frame is held, its freeing was missed. */
	ledger_free(ledger, &sample->page);
	cgroup = find_cgroup(ledger, sample->cgroup_id);
	page = cgroup && HASH_COUNT(ledger->held) < ledger->held_max &&
			       ledger->freed_count < 2 * (size_t)FREED_MAX ?
		       malloc(sizeof(*page)) :
		       NULL;
	if (!page)
		return NULL;
	*page = (struct ledger_page){ sample->page.frame,
				      sample->page.time / NS_PER_US,
				      UINT64_MAX,
				      sample->pages,
				      true,
				      cgroup };
	HASH_ADD(hh, ledger->held, frame, sizeof(page->frame), page);
	if (!HASH_ADDED(page)) {
		free(page);
		return NULL;
	}
	DL_APPEND(cgroup->pages, page);
	return page;
}

bool ledger_name(struct ledger *ledger, struct ledger_page *page, const char *comm,
		 const struct bytes *frames)
{
	size_t size = frames ? strlen(comm) + 1 + frames->size : 0;
	struct ledger_stack *stack = frames ? calloc(1, sizeof(*stack) + size) : NULL;

	page->is_unnamed = false;
	if (!stack)
		return false;
	stack->size = size;
	memcpy(stpcpy(stack->text, comm) + 1, frames->data, frames->size);
	HASH_FIND(hh, ledger->stacks, stack->text, size, page->stack);
	if (!page->stack && ledger->stack_bytes < STACK_BYTES_MAX)
		HASH_ADD_KEYPTR(hh, ledger->stacks, stack->text, size, stack);
	if (HASH_ADDED(stack)) {
		ledger->stack_bytes += sizeof(*stack) + size;
		page->stack = stack;
	} else {
		free(stack);
	}
	if (page->stack)
		page->stack->pages++;
	return page->stack;
}

static bool is_asked_for(const struct stack_query *query, const struct ledger_cgroup *cgroup)
{
	const char *rest = text_after(cgroup->path, query->path);

	return rest && (!*rest || *rest == '/' || rest[-1] == '/');
}

#define for_each_page(page, ledger, query)                                                  \
	for (const struct ledger_cgroup *cgroup_ = (ledger)->cgroups; cgroup_;              \
	     cgroup_ = cgroup_->hh.next)                                                    \
		for ((page) = is_asked_for(query, cgroup_) ? cgroup_->pages : NULL; (page); \
		     (page) = (page)->next)

static int by_time(const void *left, const void *right)
{
	const struct change *a = left;
	const struct change *b = right;

	return (a->time_us > b->time_us) - (a->time_us < b->time_us);
}

static uint64_t find_peak_us(const struct ledger *ledger, const struct stack_query *query)
{
	CLEANUP(bytes_release) struct bytes list = {};
	const struct ledger_page *page;
	uint64_t peak_us = query->from_us;
	int64_t gained = 0, most = 0;
	struct change *changes;

	for_each_page(page, ledger, query) {
		if (page->born_us > query->from_us && page->born_us <= query->to_us)
			bytes_put(&list, &(struct change){ page->born_us, page->pages },
				  sizeof(*changes));
		if (page->freed_us > query->from_us && page->freed_us <= query->to_us)
			bytes_put(&list, &(struct change){ page->freed_us, -(int64_t)page->pages },
				  sizeof(*changes));
	}
	changes = (void *)list.data;
	if (changes)
		qsort(changes, list.size / sizeof(*changes), sizeof(*changes), by_time);
	for (size_t i = 0; changes && i < list.size / sizeof(*changes); i++) {
		gained += changes[i].pages;
		if (gained > most) {
			most = gained;
			peak_us = changes[i].time_us;
		}
	}
	return peak_us;
}

static int by_falling_bytes(const void *left, const void *right)
{
	const struct ledger_stack *a = *(struct ledger_stack *const *)left;
	const struct ledger_stack *b = *(struct ledger_stack *const *)right;

	return (a->bytes < b->bytes) - (a->bytes > b->bytes);
}

static json_t *describe_stack(const struct ledger_stack *stack, const struct stack_query *query)
{
	size_t comm_size = strlen(stack->text) + 1;
	struct builder to = builder_start();

	builder_number(&to, "bytes", stack->bytes);
	if (query->growth_since_us)
		builder_number(&to, "growth_bytes", stack->young_bytes);
	builder_text(&to, "comm", stack->text);
	builder_put(&to, "frames",
		    frames_describe(stack->text + comm_size, stack->size - comm_size));
	return builder_finish(&to);
}

json_t *ledger_describe(const struct ledger *ledger, const struct stack_query *query,
			uint64_t *bytes)
{
	struct ledger_stack **found =
		calloc(HASH_COUNT(ledger->stacks) + 1, sizeof(struct ledger_stack *));
	uint64_t peak_us = find_peak_us(ledger, query);
	uint64_t page_bytes = getpagesize();
	const struct ledger_page *page;
	size_t count = 0;
	json_t *stacks;

	*bytes = 0;
	if (!found)
		return NULL;
	for_each_page(page, ledger, query) {
		struct ledger_stack *stack = page->stack;

		if (page->born_us > peak_us || page->freed_us <= peak_us ||
		    page->born_us < query->born_since_us)
			continue;
		*bytes += page->pages * page_bytes;
		if (!stack || !page->pages)
			continue;
		if (!stack->bytes)
			found[count++] = stack;
		stack->bytes += page->pages * page_bytes;
		stack->young_bytes +=
			page->born_us >= query->growth_since_us ? page->pages * page_bytes : 0;
	}
	qsort(found, count, sizeof(struct ledger_stack *), by_falling_bytes);
	stacks = count && *bytes > query->more_than_bytes ? json_array() : NULL;
	for (size_t i = 0; i < count; i++) {
		if (stacks && i < query->most)
			json_array_append_new(stacks, describe_stack(found[i], query));
		found[i]->bytes = found[i]->young_bytes = 0;
	}
	free(found);
	return stacks;
}

void ledger_release(struct ledger *ledger)
{
	HASH_CLEAR(hh, ledger->held);
	HASH_FREE_ALL(ledger->cgroups, cgroup_free);
	HASH_FREE_ALL(ledger->stacks, free);
}
