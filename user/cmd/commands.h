/* SPDX-License-Identifier: Apache-2.0 */
/* The commands. Each logs its own errors and returns the exit status. */
#pragma once

#include "base/version.h"
#include "cmd/settings.h"

enum status {
	STATUS_OK = 0,
	STATUS_FAILURE = 1,
	STATUS_USAGE = 2,
};

enum status command_watch(struct settings *settings);
enum status command_replay(struct settings *settings);
enum status command_doctor(struct settings *settings);
