/* SPDX-License-Identifier: Apache-2.0 */
/* The types of the options' values. */
#pragma once

#include "cmd/settings.h"

extern const struct value_type value_flag;
extern const struct value_type value_text;
extern const struct value_type value_globs;
extern const struct value_type value_path_globs;
extern const struct value_type value_pids;
extern const struct value_type value_kinds;
extern const struct value_type value_labels;
extern const struct value_type value_duration;
extern const struct value_type value_period;
extern const struct value_type value_lifetime;
extern const struct value_type value_size;
extern const struct value_type value_buffer_size;
extern const struct value_type value_capacity;
extern const struct value_type value_cores;
extern const struct value_type value_fraction;
extern const struct value_type value_cpu_buckets;
extern const struct value_type value_memory_buckets;
extern const struct value_type value_format;
extern const struct value_type value_source;
