// SPDX-License-Identifier: Apache-2.0
/* What holds a pod's namespaces, in place of the image that a cluster would download. */
#include <signal.h>

int main(void)
{
	sigset_t ending;
	int received;

	sigemptyset(&ending);
	sigaddset(&ending, SIGTERM);
	sigprocmask(SIG_BLOCK, &ending, 0);
	return sigwait(&ending, &received);
}
