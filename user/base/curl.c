// SPDX-License-Identifier: Apache-2.0
#include "base/curl.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>

#define CURL_ENTRY(name) { "curl_" #name, (void **)&libcurl.name },

struct libcurl libcurl;

#ifdef STATIC_BUILD
int libcurl_load(struct error *error)
{
	/* A static program can safely load only libraries of the very glibc that it was built with.
	 */
	return error_set(error, -ENOSYS,
			 "the static build has no HTTP client; use the package or the image");
}
#else
int libcurl_load(struct error *error)
{
	static const struct {
		const char *name;
		void **pointer;
	} functions[] = { CURL_FUNCTIONS(CURL_ENTRY) };
	static bool loaded;
	void *library;

	if (loaded)
		return 0;
	library = dlopen("libcurl.so.4", RTLD_NOW);
	if (!library)
		library = dlopen("libcurl-gnutls.so.4", RTLD_NOW);
	if (!library)
		return error_set(error, -ENOENT, "HTTP needs libcurl; install libcurl4");
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
		*functions[i].pointer = dlsym(library, functions[i].name);
		if (!*functions[i].pointer)
			return error_set(error, -ENOSYS, "HTTP needs libcurl 7.66 or later");
	}
	if (libcurl.global_init(CURL_GLOBAL_DEFAULT))
		return error_set(error, -EIO, "libcurl cannot start");
	loaded = true;
	return 0;
}
#endif
