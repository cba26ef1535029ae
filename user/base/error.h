/* SPDX-License-Identifier: Apache-2.0 */
/* Library code explains a failure in a struct error; the command logs it, once. */
#pragma once

#include "base/util.h"

struct error {
	char text[768];
};

/* Both return @code, a negative errno. The second appends that errno's description. */
int error_set(struct error *error, int code, const char *format, ...) PRINTF_LIKE(3);
int error_errno(struct error *error, int code, const char *format, ...) PRINTF_LIKE(3);

/* Puts context and a colon before the present text, and returns @code. */
int error_wrap(struct error *error, int code, const char *format, ...) PRINTF_LIKE(3);

int error_no_memory(struct error *error);
