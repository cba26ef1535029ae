/* SPDX-License-Identifier: Apache-2.0 */
/* The reports of repeated runs as one. */
#pragma once

#include <jansson.h>

/*
 * Returns one of @reports, that with the median peak, after putting medians in place of its totals
 * and its packages' figures. It gains "runs" and "spread".
 */
json_t *medians_merge(json_t *reports);
