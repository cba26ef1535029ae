// SPDX-License-Identifier: Apache-2.0
#include "unit/unit.h"

#include <unistd.h>

#include "base/clock.h"
#include "stacks/ledger.h"

#define CGROUP 7

static struct ledger open_ledger(size_t held_max)
{
	struct ledger ledger = { held_max };

	assert_true(ledger_add_cgroup(&ledger, CGROUP, "/job"));
	return ledger;
}

static struct allocation_page page_at(uint64_t frame, uint64_t time_us)
{
	return (struct allocation_page){ frame, time_us * NS_PER_US };
}

static void take(struct ledger *ledger, uint64_t frame, uint64_t time_us, uint32_t pages)
{
	struct allocation sample = { page_at(frame, time_us), CGROUP, .pages = pages };
	struct ledger_page *page = ledger_take(ledger, &sample);

	assert_non_null(page);
	ledger_name(ledger, page, "job", NULL);
}

static void give_back(struct ledger *ledger, uint64_t frame, uint64_t time_us)
{
	struct allocation_page page = page_at(frame, time_us);

	ledger_free(ledger, &page);
}

static bool move(struct ledger *ledger, uint64_t from, uint64_t freed_us, uint64_t to)
{
	return ledger_move(ledger, &(struct allocation_copy){ page_at(to, freed_us + 10),
							      page_at(from, freed_us) });
}

static uint64_t pages_held(const struct ledger *ledger, uint64_t time_us)
{
	uint64_t bytes;

	json_decref(
		ledger_describe(ledger, &(struct stack_query){ "/job", time_us, time_us }, &bytes));
	return bytes / getpagesize();
}

static void a_moved_page_is_held_throughout_and_freed_at_its_new_frame(void **state)
{
	struct ledger ledger = open_ledger(8);

	take(&ledger, 1, 10, 100);
	give_back(&ledger, 1, 20);
	assert_true(move(&ledger, 1, 20, 2));
	give_back(&ledger, 1, 40);
	give_back(&ledger, 2, 50);
	assert_int_equal(pages_held(&ledger, 25), 100);
	assert_int_equal(pages_held(&ledger, 45), 100);
	assert_int_equal(pages_held(&ledger, 55), 0);
	ledger_release(&ledger);
}

static void only_the_page_that_was_freed_there_and_then_moves(void **state)
{
	struct ledger ledger = open_ledger(8);

	take(&ledger, 1, 10, 1);
	give_back(&ledger, 1, 20);
	take(&ledger, 1, 30, 10);
	give_back(&ledger, 1, 40);
	take(&ledger, 1, 50, 100);
	take(&ledger, 3, 50, 1000);
	give_back(&ledger, 3, 55);
	assert_false(move(&ledger, 1, 30, 2));
	assert_true(move(&ledger, 1, 40, 2));
	assert_int_equal(pages_held(&ledger, 70), 110);
	ledger_release(&ledger);
}

static void an_unknown_original_or_a_full_ledger_is_a_loss(void **state)
{
	struct ledger ledger = open_ledger(1);

	assert_false(move(&ledger, 1, 5, 2));
	take(&ledger, 1, 10, 1);
	give_back(&ledger, 1, 20);
	take(&ledger, 3, 30, 10);
	assert_false(move(&ledger, 1, 20, 2));
	assert_int_equal(pages_held(&ledger, 50), 10);
	ledger_release(&ledger);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_moved_page_is_held_throughout_and_freed_at_its_new_frame),
		cmocka_unit_test(only_the_page_that_was_freed_there_and_then_moves),
		cmocka_unit_test(an_unknown_original_or_a_full_ledger_is_a_loss),
	};

	return unit_main(tests);
}
