// SPDX-License-Identifier: Apache-2.0
#include "base/uuid.h"

#include <sys/random.h>
#include <uuid/uuid.h>

struct uuid uuid_new(void)
{
	struct uuid uuid;
	uuid_t bytes;

	/*
	 * This waits for the kernel to seed itself. Until then, libuuid sleeps a second for each
	 * id.
	 */
	(void)!getrandom(bytes, 1, 0);
	uuid_generate_random(bytes);
	uuid_unparse_lower(bytes, uuid.text);
	return uuid;
}
