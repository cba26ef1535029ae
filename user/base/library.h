/* SPDX-License-Identifier: Apache-2.0 */
/* Heavy libraries, which are loaded only by the commands that need them. */
#pragma once

#include <stddef.h>

struct library_function {
	const char *name;
	void **pointer;
};

/*
 * Points each of @functions into the library @soname, which stays loaded. Zero, -ENOENT if it is
 * not installed, -ENOEXEC if it lacks a function, or -ENOSYS in the static build.
 */
int library_load(const char *soname, const struct library_function *functions, size_t count);
