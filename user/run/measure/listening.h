/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include "run/measure/process_tree.h"

/* Whether some member of @tree listens on a TCP port. */
bool process_tree_listens(const struct process_tree *tree);
