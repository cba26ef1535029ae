// SPDX-License-Identifier: Apache-2.0
#include "base/uuid.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>

struct uuid uuid_new(void)
{
	static const char hex[] = "0123456789abcdef";
	unsigned char bytes[16];
	struct uuid uuid;
	char *out = uuid.text;

	/* Receivers drop events by id, so going on with repeated ones would lose data unseen. */
	while (getrandom(bytes, sizeof(bytes), 0) != sizeof(bytes)) {
		if (errno != EINTR)
			abort();
	}
	bytes[6] = (bytes[6] & 0x0f) | 0x40;
	bytes[8] = (bytes[8] & 0x3f) | 0x80;

	for (size_t i = 0; i < sizeof(bytes); i++) {
		if (i == 4 || i == 6 || i == 8 || i == 10)
			*out++ = '-';
		*out++ = hex[bytes[i] >> 4];
		*out++ = hex[bytes[i] & 0x0f];
	}
	*out = '\0';
	return uuid;
}
