// SPDX-License-Identifier: Apache-2.0
#include "unit/unit.h"

#include "sink/quota.h"

#define HOUR_US 3600000000ULL

static void the_cap_lifts_an_hour_after_the_first_event(void **state)
{
	const struct receiver_config receiver = { .name = "r", .max_per_hour = 2 };
	struct quota quota;

	quota_init(&quota, &receiver);
	assert_true(quota_take(&quota, 100) && quota_take(&quota, 200));
	assert_false(quota_take(&quota, 99 + HOUR_US));
	assert_true(quota_take(&quota, 100 + HOUR_US));
	assert_int_equal(quota.withheld, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = { TEST(the_cap_lifts_an_hour_after_the_first_event) };

	return unit_main(tests);
}
