/* SPDX-License-Identifier: Apache-2.0 */
/* Capabilities. Each thread has its own, and a new one starts with its parent's. */
#pragma once

#include <linux/capability.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/util.h"

#define PRIVILEGES_TO_WRITE BIT(CAP_DAC_OVERRIDE)

bool privileges_have(int capability);

/* The least of ours that reads any file. Container runtimes grant only the stronger one. */
uint64_t privileges_to_read(void);

/* Takes all but these from the calling thread, and from any program that it might start. */
void privileges_keep_only(uint64_t capabilities);
