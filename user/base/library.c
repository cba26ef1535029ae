// SPDX-License-Identifier: Apache-2.0
#include "base/library.h"

#include <dlfcn.h>
#include <errno.h>

int library_load(const char *soname, const struct library_function *functions, size_t count)
{
#ifdef STATIC_BUILD
	/* A static program can safely load only libraries of the glibc that it was built with. */
	return -ENOSYS;
#else
	void *library = dlopen(soname, RTLD_NOW);

	if (!library)
		return -ENOENT;
	for (size_t i = 0; i < count; i++) {
		*functions[i].pointer = dlsym(library, functions[i].name);
		if (!*functions[i].pointer)
			return -ENOEXEC;
	}
	return 0;
#endif
}
