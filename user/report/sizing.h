/* SPDX-License-Identifier: Apache-2.0 */
/* Requests and limits that would suit each workload, over all its pods and nodes. */
#pragma once

#include "report/tracks.h"

struct sized;

/* Takes the event's peaks and settings. Returns its workload, or NULL without memory. */
struct sized *sizing_note(struct sized **all, const struct archived *event, bool had_events);

/* Zero or -ENOMEM. */
int sizing_add(struct sized *sized, const struct stretch *stretch);

/* A new array, with the largest first. That many @timelines go to the first, and more to the
 * killed. */
json_t *sizing_report(struct sized *all, uint64_t min_data_us, size_t timelines);

void sizing_release(struct sized **all);
