// SPDX-License-Identifier: Apache-2.0
/* cgtide doctor. */
#include "doctor/doctor.h"

#include "base/log.h"
#include "cli/commands.h"

int command_doctor(struct settings *settings)
{
	if (settings->operands.count) {
		log_error("unexpected argument \"%s\"", settings->operands.items[0]);
		return STATUS_USAGE;
	}
	return doctor_examine(settings->cgroup_root, settings->max_cgroups) ? STATUS_OK :
									      STATUS_FAILURE;
}
