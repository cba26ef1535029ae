/* SPDX-License-Identifier: Apache-2.0 */
/* The source that polls cgroup files. It needs no privileges, and sees nothing between polls. */
#pragma once

#include "source/source.h"

int cgroupfs_source_open(const struct source_config *config, struct source **source,
			 struct error *error);
