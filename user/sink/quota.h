/* SPDX-License-Identifier: Apache-2.0 */
/* A receiver's cap on events an hour. It is stored, so that a crash loop cannot run up a bill. */
#pragma once

#include "sink/outbox/store.h"

struct quota {
	const struct receiver_config *receiver;
	uint64_t start_us; /* of the hour; monotonic, which holds for a whole boot, as memos do */
	uint64_t used;
	uint64_t withheld;
};

void quota_init(struct quota *quota, const struct receiver_config *receiver);

/* Whether one more event may go. An hour starts with the first event after the last one ended. */
bool quota_take(struct quota *quota, uint64_t now_us);

struct memo quota_memo(const struct quota *quota);

/* A store_memo_visitor that takes up where @quota's memo left off. */
void quota_recall(void *quota, const struct memo *memo);
