// SPDX-License-Identifier: Apache-2.0
#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

static void compose(struct error *error, const char *cause, const char *format, va_list arguments)
{
	size_t length;

	vsnprintf(error->text, sizeof(error->text), format, arguments);
	length = strlen(error->text);
	if (cause)
		snprintf(error->text + length, sizeof(error->text) - length, ": %s", cause);
}

int error_set(struct error *error, int code, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	compose(error, NULL, format, arguments);
	va_end(arguments);
	return code;
}

int error_errno(struct error *error, int code, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	compose(error, strerror(-code), format, arguments);
	va_end(arguments);
	return code;
}

int error_wrap(struct error *error, int code, const char *format, ...)
{
	struct error cause = *error;
	va_list arguments;

	va_start(arguments, format);
	compose(error, cause.text, format, arguments);
	va_end(arguments);
	return code;
}

int error_no_memory(struct error *error)
{
	return error_set(error, -ENOMEM, "out of memory");
}
