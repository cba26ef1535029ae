// SPDX-License-Identifier: Apache-2.0
#include "run/oom_protect.h"

#include <fcntl.h>

#include "base/file.h"

#define SCORE_PATH "/proc/self/oom_score_adj"
#define SCORE_EXEMPT "-1000"

static char own_score[16];
static bool raised;

void oom_protect_raise(void)
{
	raised = !file_read(AT_FDCWD, SCORE_PATH, own_score, sizeof(own_score)) &&
		 !file_write(AT_FDCWD, SCORE_PATH, SCORE_EXEMPT);
}

void oom_protect_lower(void)
{
	if (raised)
		file_write(AT_FDCWD, SCORE_PATH, own_score);
	raised = false;
}
