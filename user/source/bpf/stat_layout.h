/* SPDX-License-Identifier: Apache-2.0 */
/* BTF does not say where the kernel keeps each of its memory statistics, so BPF has to assume. */
#pragma once

#include "source/bpf/table.h"

/* Compares what BPF reads with the files, and notes in @table what can be trusted. */
int stat_layout_check(struct table *table, struct error *error);
