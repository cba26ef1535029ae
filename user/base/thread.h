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
