// SPDX-License-Identifier: Apache-2.0
#include "unit/unit.h"

#include <errno.h>

#include "sink/outbox/store.h"

static struct store *open_in_memory(void)
{
	struct store *store = NULL;
	struct error error;

	assert_int_equal(store_open(NULL, "boot", &store, &error), 0);
	return store;
}

static void add(struct store *store, const char *receiver, enum priority priority, int count)
{
	while (count--)
		assert_int_equal(store_add_event(store, receiver, priority, "{}"), 0);
}

static void assert_evicts(struct store *store, const char *expected, int count)
{
	char receiver[RECEIVER_NAME_SIZE];

	while (count--) {
		assert_int_equal(store_evict(store, receiver), 0);
		assert_string_equal(receiver, expected);
	}
}

static void priority_counts_across_queues_but_a_short_one_is_spared(void **state)
{
	struct store *store = open_in_memory();
	char receiver[RECEIVER_NAME_SIZE];

	add(store, "kills", PRIORITY_URGENT, 24);
	add(store, "mixed", PRIORITY_URGENT, 3);
	add(store, "mixed", PRIORITY_SAMPLE, 10);
	add(store, "healthy", PRIORITY_SAMPLE, 1);
	assert_evicts(store, "mixed", 10);
	assert_evicts(store, "kills", 10);
	for (int left = 14 + 3 + 1; left > 0; left--)
		assert_int_equal(store_evict(store, receiver), 0);
	assert_int_equal(store_evict(store, receiver), -ENOENT);
	store_close(store);
}

static void keep_memo(void *kept, const struct memo *memo)
{
	*(struct memo *)kept = *memo;
}

static void each_value_of_a_memo_is_set_on_its_own(void **state)
{
	struct store *store = open_in_memory();
	struct memo kept = {};

	assert_int_equal(store_put_memo(store, &(struct memo){ "k", false, { 5, -1 } }), 0);
	assert_int_equal(store_put_memo(store, &(struct memo){ "k", false, { -1, 7 } }), 0);
	assert_int_equal(store_each_memo(store, keep_memo, &kept), 0);
	assert_int_equal(kept.value[0], 5);
	assert_int_equal(kept.value[1], 7);
	store_close(store);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(priority_counts_across_queues_but_a_short_one_is_spared),
		TEST(each_value_of_a_memo_is_set_on_its_own),
	};

	return unit_main(tests);
}
