/* SPDX-License-Identifier: Apache-2.0 */
/* The signal settings that cgtide inherits, changes for itself, and hands on to what it starts. */
#pragma once

/* Call first of all. A closed pipe and a file too large become errors of the write. */
void signals_take_over(void);

/* For a new process, before it starts another program. */
void signals_restore(void);
