/* SPDX-License-Identifier: Apache-2.0 */
/* Helper threads. Signals are for the main thread, so these get none but our own. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* Zero or a negative errno. */
int thread_start(pthread_t *thread, void *(*run)(void *context), void *context);

/*
 * Waits for a thread that has been told to end, and with @interrupt breaks its system calls. False
 * if it is stuck where no signal reaches, as on a dead network disk.
 */
bool thread_join(pthread_t thread, uint64_t patience_us, bool interrupt);

/* For thread_wait(), whose deadline a step of the wall clock must not move. */
void thread_init_condition(pthread_cond_t *condition);

/* Waits for @condition with @lock held. False once the monotonic clock has passed @deadline_us. */
bool thread_wait(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t deadline_us);
