// SPDX-License-Identifier: Apache-2.0
#include "base/thread.h"

#include <signal.h>
#include <unistd.h>

#include "base/clock.h"

/* pthread_cancel() would need libgcc_s, which small images lack. */
#define INTERRUPT SIGURG

#define PAUSE_US 500

static void on_interrupt(int signal)
{
}

int thread_start(pthread_t *thread, void *(*run)(void *context), void *context)
{
	sigset_t before;
	sigset_t others;
	int result;

	sigaction(INTERRUPT, &(struct sigaction){ .sa_handler = on_interrupt }, NULL);
	sigfillset(&others);
	sigdelset(&others, INTERRUPT);
	pthread_sigmask(SIG_SETMASK, &others, &before);
	result = pthread_create(thread, NULL, run, context);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return -result;
}

bool thread_join(pthread_t thread, uint64_t patience_us, bool interrupt)
{
	uint64_t deadline_us = clock_monotonic_us() + patience_us;

	while (pthread_tryjoin_np(thread, NULL)) {
		if (clock_monotonic_us() > deadline_us)
			return false;
		if (interrupt)
			pthread_kill(thread, INTERRUPT);
		usleep(PAUSE_US);
	}
	return true;
}

void thread_init_condition(pthread_cond_t *condition)
{
	pthread_condattr_t monotonic;

	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(condition, &monotonic);
}

bool thread_wait(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t deadline_us)
{
	struct timeval limit = clock_timeval(deadline_us);
	struct timespec deadline = { limit.tv_sec, limit.tv_usec * (long)NS_PER_US };

	return !pthread_cond_timedwait(condition, lock, &deadline);
}
