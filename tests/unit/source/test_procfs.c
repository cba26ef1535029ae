// SPDX-License-Identifier: Apache-2.0
#include "unit/unit.h"

#include "source/procfs.h"

#define ZEROES "0 0 0 0 0 0 0 0 0 0 0 0 "

/* Up to the start time, field 22. */
#define HEAD(state, threads) \
	"7 (a) Z (b\n) " state " 5 7 7 0 -1 0 0 0 0 0 30 12 0 0 20 0 " threads " 0 99 "

static void a_name_may_hold_anything(void **state)
{
	struct process_stat stat;

	assert_true(procfs_parse_stat(HEAD("S", "1") "0", &stat));
	assert_string_equal(stat.comm, "a) Z (b\n");
	assert_false(stat.ended);
	assert_int_equal(stat.ppid, 5);
	assert_int_equal(stat.user_ticks, 30);
	assert_int_equal(stat.system_ticks, 12);
	assert_int_equal(stat.start_ticks, 99);
	assert_false(procfs_parse_stat("7 (a) S 5 7", &stat));
	assert_false(procfs_parse_stat(") (", &stat));
}

static void a_dead_leader_with_live_threads_has_not_ended(void **state)
{
	struct process_stat stat;

	assert_true(procfs_parse_stat(HEAD("Z", "3") "0", &stat));
	assert_false(stat.ended);
}

static void a_hidden_status_is_not_success(void **state)
{
	struct process_stat stat;

	assert_true(procfs_parse_stat(HEAD("Z", "1") ZEROES "0 " ZEROES "0 0 0 0 0", &stat));
	assert_true(stat.ended && !stat.status_known);
	assert_true(procfs_parse_stat(HEAD("Z", "1") ZEROES "1 " ZEROES "0 0 0 0 768", &stat));
	assert_true(stat.status_known);
	assert_int_equal(stat.status, 768);
}

int main(void)
{
	const struct CMUnitTest tests[] = { TEST(a_name_may_hold_anything),
					    TEST(a_dead_leader_with_live_threads_has_not_ended),
					    TEST(a_hidden_status_is_not_success) };

	return unit_main(tests);
}
