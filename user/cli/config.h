/* SPDX-License-Identifier: Apache-2.0 */
/* The syntax of the config file: INI, as people save it. */
#pragma once

#include "base/error.h"

#define CONFIG_LINE_MAX 8192
#define CONFIG_LINES_MAX 10000

/* @key is in lower case, with dashes. @section is empty before the first one. */
typedef int config_handler(void *context, const char *section, const char *key, const char *value,
			   struct error *error);

/* Stops at the first fault, with an @error that gives the file and the line. */
int config_read(const char *path, config_handler *handle, void *context, struct error *error);
