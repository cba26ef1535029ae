/* SPDX-License-Identifier: Apache-2.0 */
/* The BPF source: exact CPU time, peaks between samples, OOM kills, and every death. */
#pragma once

#include "source/source.h"

/* On failure @error gives the cause and the fix, and the observer holds on to nothing. */
int tracer_open(const struct source_config *config, struct source **source, struct error *error);
