/* SPDX-License-Identifier: Apache-2.0 */
/* Fits the BPF programs to this kernel and to the options, and loads them. */
#pragma once

#include "source/bpf/probes.h"

/* Sets the skeleton of @probes, whose capacity and CPUs must be known. Destroy it in any case. */
int loader_load(struct probes *probes, const struct source_config *config, struct error *error);

struct btf;

/* The id of its type in @btf, or zero if the kernel has no such tracepoint. */
int loader_find_tracepoint(const struct btf *btf, const char *name);

/* Whether the kernel that has @btf may preempt a hook, and skip it for other tasks meanwhile. */
bool loader_hooks_are_preempted(const struct btf *btf);
