/* SPDX-License-Identifier: Apache-2.0 */
/* Processes such as `npm start`, which only start the application and then wait for it. */
#pragma once

#include "run/measure/process_tree.h"

/* The anonymous memory of those among the members, as of the last scan. */
uint64_t launchers_measure(struct process_tree *tree);
