// SPDX-License-Identifier: Apache-2.0
#include "sink/http/curl.h"

#include <dlfcn.h>
#include <errno.h>

#define CURL_ENTRY(name) { "curl_" #name, (void **)&libcurl.name },

struct libcurl libcurl;

int libcurl_load(struct error *error)
{
	static const struct {
		const char *name;
		void **pointer;
	} functions[] = { CURL_FUNCTIONS(CURL_ENTRY) };
	void *library = dlopen("libcurl.so.4", RTLD_NOW);

	if (!library)
		library = dlopen("libcurl-gnutls.so.4", RTLD_NOW);
	if (!library)
		return error_set(error, -ENOENT, "--http needs libcurl; install libcurl4");
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
		*functions[i].pointer = dlsym(library, functions[i].name);
		if (!*functions[i].pointer)
			return error_set(error, -ENOSYS, "--http needs libcurl 7.66 or later");
	}
	if (libcurl.global_init(CURL_GLOBAL_DEFAULT))
		return error_set(error, -EIO, "libcurl cannot start");
	return 0;
}
