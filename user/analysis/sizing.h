/* SPDX-License-Identifier: Apache-2.0 */
/* Requests and limits that would suit each workload, over all its pods and nodes. */
#pragma once

#include "analysis/tracks.h"

struct sized;

/* The workload of the event's row. NULL without memory. */
struct sized *sizing_find(struct sized **all, const struct logged_event *event);

/* These three return zero or -ENOMEM. @known_peak_bytes is the row's highest before the event. */
int sizing_note(struct sized *sized, const struct logged_event *event, uint64_t known_peak_bytes);
int sizing_add_tail(struct sized *sized, const struct stretch *stretch);
int sizing_add(struct sized *sized, const struct stretch *stretch);

/*
 * A new array, with the largest first. That many @timelines go to the first, and more to the
 * killed.
 */
json_t *sizing_report(struct sized *all, uint64_t min_data_us, size_t timelines);

void sizing_release(struct sized **all);
