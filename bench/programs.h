/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A tool's BPF programs, without the tool. Attaching them takes milliseconds where starting it
 * takes hundreds, so contenders can take turns faster than the machine's speed drifts.
 */
#pragma once

#include "bench.h"

struct programs;

/* Waits until @tool has hooked the scheduler, keeps its programs and their maps, and ends it. */
struct programs *programs_take(struct child *tool);

/* A program on each of @tracepoints, which only returns. */
struct programs *programs_empty(const char *const *tracepoints);

void programs_attach(struct programs *programs);
void programs_detach(struct programs *programs);
