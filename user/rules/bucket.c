// SPDX-License-Identifier: Apache-2.0
#include "rules/bucket.h"

size_t bucket_apply(const struct buckets *buckets, uint64_t *reached, uint64_t used)
{
	uint64_t rounded;
	size_t count = 0;

	if (!buckets->count)
		return 0;
	rounded = (used + buckets->size[0] - 1) / buckets->size[0] * buckets->size[0];
	while (count < buckets->count && buckets->size[count] <= rounded)
		count++;
	if (!count || buckets->size[count - 1] <= *reached)
		return 0;
	*reached = buckets->size[count - 1];
	return count;
}
