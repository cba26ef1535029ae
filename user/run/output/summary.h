/* SPDX-License-Identifier: Apache-2.0 */
/* The report of `cgtide run`, for a person. */
#pragma once

#include <jansson.h>
#include <stdio.h>

void profile_summarise(FILE *out, const json_t *report);
