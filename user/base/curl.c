// SPDX-License-Identifier: Apache-2.0
#include "base/curl.h"

#include <errno.h>
#include <stdbool.h>

#include "base/library.h"

#define CURL_ENTRY(name) { "curl_" #name, (void **)&libcurl.name },

struct libcurl libcurl;

int libcurl_load(struct error *error)
{
	static const struct library_function functions[] = { CURL_FUNCTIONS(CURL_ENTRY) };
	static bool loaded;
	int result;

	if (loaded)
		return 0;
	result = library_load("libcurl.so.4", functions, ARRAY_SIZE(functions));
	if (result == -ENOENT)
		result = library_load("libcurl-gnutls.so.4", functions, ARRAY_SIZE(functions));
	if (result == -ENOSYS)
		return error_set(
			error, result,
			"the static build has no HTTP client; use the package or the image");
	if (result == -ENOENT)
		return error_set(error, result, "HTTP needs libcurl; install libcurl4");
	if (result)
		return error_set(error, result, "HTTP needs libcurl 7.66 or later");
	if (libcurl.global_init(CURL_GLOBAL_DEFAULT))
		return error_set(error, -EIO, "libcurl cannot start");
	loaded = true;
	return 0;
}
