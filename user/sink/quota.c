// SPDX-License-Identifier: Apache-2.0
#include "sink/quota.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"

#define HOUR_US (3600 * US_PER_S)

void quota_init(struct quota *quota, const struct receiver_config *receiver)
{
	*quota = (struct quota){ .receiver = receiver };
}

bool quota_take(struct quota *quota, uint64_t now_us)
{
	uint64_t most = quota->receiver->max_per_hour;

	if (!quota->used || now_us - quota->start_us >= HOUR_US) {
		quota->start_us = now_us;
		quota->used = 0;
	}
	if (!most || quota->used < most) {
		quota->used++;
		return true;
	}
	if (!quota->withheld++)
		log_warning("receiver \"%s\" has had its %" PRIu64
			    " events for this hour, and gets "
			    "no more until that ends",
			    quota->receiver->name, most);
	return false;
}

struct memo quota_memo(const struct quota *quota)
{
	struct memo memo = { .value = { (int64_t)quota->start_us, (int64_t)quota->used } };

	snprintf(memo.key, sizeof(memo.key), "quota %s", quota->receiver->name);
	return memo;
}

void quota_recall(void *context, const struct memo *memo)
{
	struct quota *quota = context;

	if (strcmp(memo->key, quota_memo(quota).key) != 0)
		return;
	quota->start_us = memo->value[0];
	quota->used = memo->value[1];
}
