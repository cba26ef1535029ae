/* SPDX-License-Identifier: Apache-2.0 */
/* What this host supports, and whether our numbers are the kernel's. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Prints a line for each check. False if `watch` cannot work, or its numbers would be wrong. */
bool doctor_examine(const char *cgroup_root, uint32_t max_cgroups);
