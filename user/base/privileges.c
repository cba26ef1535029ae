// SPDX-License-Identifier: Apache-2.0
#include "base/privileges.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/log.h"

struct sets {
	struct __user_cap_data_struct words[_LINUX_CAPABILITY_U32S_3];
};

static long exchange(long call, struct sets *sets)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };

	return syscall(call, &header, sets->words);
}

bool privileges_have(int capability)
{
	struct sets sets = {};

	exchange(SYS_capget, &sets);
	return sets.words[CAP_TO_INDEX(capability)].effective & 1U << capability % 32;
}

uint64_t privileges_to_read(void)
{
	return BIT(privileges_have(CAP_DAC_READ_SEARCH) ? CAP_DAC_READ_SEARCH : CAP_DAC_OVERRIDE);
}

void privileges_keep_only(uint64_t capabilities)
{
	struct sets sets = {};
	bool has_more = false;

	exchange(SYS_capget, &sets);
	for (size_t i = 0; i < ARRAY_SIZE(sets.words); i++) {
		uint32_t kept = sets.words[i].effective & (uint32_t)(capabilities >> 32 * i);

		has_more |= sets.words[i].permitted != kept;
		sets.words[i] =
			(struct __user_cap_data_struct){ .effective = kept, .permitted = kept };
	}
	/* Without this, root gets them all back from exec. */
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	if (has_more && exchange(SYS_capset, &sets))
		log_warning("cannot give up capabilities: %s", strerror(errno));
}
