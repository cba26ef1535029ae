/* SPDX-License-Identifier: Apache-2.0 */
/* One HTML file that needs nothing else. */
#pragma once

#include <jansson.h>
#include <stdio.h>

/* @script draws @data, which it finds as `report`, with the helpers of page/common.js. */
int page_write(FILE *out, const char *script, const json_t *data);
