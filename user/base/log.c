// SPDX-License-Identifier: Apache-2.0
#include "base/log.h"

#include <poll.h>
#include <stdarg.h>
#include <stdbool.h>

#include "base/text.h"

#define PATIENCE_MS 20

static bool may_drop;
static _Atomic bool is_muted;

void log_mute(bool muted)
{
	is_muted = muted;
}

void log_never_block(void)
{
	may_drop = true;
}

static void log_line(const char *level, const char *format, va_list arguments)
{
	struct pollfd ready = { .fd = STDERR_FILENO, .events = POLLOUT };
	char printable[2048];
	char message[1024];

	if (is_muted || (may_drop && poll(&ready, 1, PATIENCE_MS) == 0))
		return;
	vsnprintf(message, sizeof(message), format, arguments);
	fprintf(stderr, "cgtide: %s%s\n", level,
		text_printable(printable, sizeof(printable), message));
}

void log_error(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	log_line("", format, arguments);
	va_end(arguments);
}

void log_warning(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	log_line("warning: ", format, arguments);
	va_end(arguments);
}
