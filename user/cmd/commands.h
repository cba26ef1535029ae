/* SPDX-License-Identifier: Apache-2.0 */
/* The commands. Each logs its own errors and returns the exit status. */
#pragma once

#include "cmd/settings.h"

#define CGTIDE_VERSION "0.1.0"

enum status {
	STATUS_OK = 0,
	STATUS_FAILURE = 1,
	STATUS_USAGE = 2,
};

enum status command_watch(struct settings *settings);
enum status command_replay(struct settings *settings);
enum status command_doctor(struct settings *settings);
