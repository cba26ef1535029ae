/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Keeps the OOM killer off this process, which shares the command's limit and has yet to report. A
 * kernel that overlooks its first victim while that exits would otherwise take this one next.
 */
#pragma once

/* Does nothing without CAP_SYS_RESOURCE. */
void oom_protect_raise(void);

/* A child inherits the protection, and must do this too. */
void oom_protect_lower(void);
