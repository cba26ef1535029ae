// SPDX-License-Identifier: Apache-2.0
#include "unit/unit.h"

#include "rules/bucket.h"

static void use_is_rounded_up_to_the_smallest_bucket(void **state)
{
	const struct buckets buckets = { 4, { 250, 500, 600, 2000 } };
	const uint64_t steps[][2] = { { 0, 0 },	  { 1, 1 },	   { 250, 0 },	{ 251, 2 },
				      { 500, 0 }, { 501, 3 },	   { 1750, 0 }, { 1751, 4 },
				      { 1, 0 },	  { INT64_MAX, 0 } };
	uint64_t reached = 0;

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
		assert_int_equal(bucket_apply(&buckets, &reached, steps[i][0]), steps[i][1]);
}

static void no_buckets_means_no_events(void **state)
{
	uint64_t reached = 0;

	assert_int_equal(bucket_apply(&(struct buckets){}, &reached, 5), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = { TEST(use_is_rounded_up_to_the_smallest_bucket),
					    TEST(no_buckets_means_no_events) };

	return unit_main(tests);
}
