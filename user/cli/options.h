/* SPDX-License-Identifier: Apache-2.0 */
/* Options from flags, the environment and a file, in that order of precedence. */
#pragma once

#include "cli/settings.h"

#define OPTIONS_HELP 1

bool options_is_help(const char *argument);

/*
 * @arguments follow the command's name, and end with NULL. Returns zero, OPTIONS_HELP, or a
 * negative errno with an @error that names the place at fault. Release @settings in any case.
 */
int options_load(struct settings *settings, enum command command, char *const *arguments,
		 struct error *error);

void options_print_help(FILE *out, enum command command);
