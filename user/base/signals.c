// SPDX-License-Identifier: Apache-2.0
#include "base/signals.h"

#include <signal.h>

#include "base/util.h"

/* A SIGCHLD that is ignored would take the children's exit statuses with it. */
static const int changed[] = { SIGPIPE, SIGXFSZ, SIGCHLD };

static struct sigaction inherited[ARRAY_SIZE(changed)];
static sigset_t inherited_mask;

void signals_take_over(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(changed); i++)
		sigaction(changed[i],
			  &(struct sigaction){ .sa_handler =
						       changed[i] == SIGCHLD ? SIG_DFL : SIG_IGN },
			  &inherited[i]);
	sigprocmask(SIG_BLOCK, NULL, &inherited_mask);
}

void signals_restore(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(changed); i++)
		sigaction(changed[i], &inherited[i], NULL);
	sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
}
