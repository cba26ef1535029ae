// SPDX-License-Identifier: Apache-2.0
#include <fcntl.h>
#include <signal.h>
#include <string.h>

#include "base/log.h"
#include "cmd/commands.h"
#include "cmd/options.h"

static const struct entry {
	const char *name;
	const char *operands;
	const char *summary;
	enum command command;
	enum status (*run)(struct settings *settings);
} entries[] = {
	{ "watch", "", "Report the CPU and memory of cgroups or processes when they change",
	  COMMAND_WATCH, command_watch },
	{ "replay", " FILE...", "Apply the rules to samples recorded with `watch --samples`",
	  COMMAND_REPLAY, command_replay },
	{ "doctor", "", "Say what this host supports, and check the numbers against the kernel's",
	  COMMAND_DOCTOR, command_doctor },
};

static bool asks_for_help(const char *argument)
{
	return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

static void print_usage(FILE *out)
{
	fputs("Usage: cgtide COMMAND [OPTION]...\n\n", out);
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++)
		fprintf(out, "  %-8s %s\n", entries[i].name, entries[i].summary);
	fputs("\n`cgtide COMMAND --help` lists a command's options; `cgtide --version` names this "
	      "build.\n",
	      out);
}

static enum status print_help(const struct entry *entry)
{
	printf("Usage: cgtide %s [OPTION]...%s\n%s.\n\n", entry->name, entry->operands,
	       entry->summary);
	options_print_help(stdout, entry->command);
	return STATUS_OK;
}

static enum status run(const struct entry *entry, char **arguments)
{
	enum status status = STATUS_USAGE;
	struct settings settings;
	struct error error;

	for (char **each = arguments; *each && strcmp(*each, "--") != 0; each++) {
		if (asks_for_help(*each))
			return print_help(entry);
	}
	if (options_load(&settings, entry->command, arguments, &error))
		log_error("%s", error.text);
	else
		status = entry->run(&settings);
	settings_release(&settings);
	return status;
}

static enum status dispatch(char **arguments)
{
	bool help = *arguments && (asks_for_help(*arguments) || strcmp(*arguments, "help") == 0);
	const char *name = arguments[help];

	if (!name) {
		print_usage(help ? stdout : stderr);
		return help ? STATUS_OK : STATUS_USAGE;
	}
	if (strcmp(name, "--version") == 0 || strcmp(name, "version") == 0) {
		puts("cgtide " CGTIDE_VERSION);
		return STATUS_OK;
	}
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++) {
		if (strcmp(name, entries[i].name) == 0)
			return help ? print_help(&entries[i]) : run(&entries[i], arguments + 1);
	}
	log_error("unknown command \"%s\"; --help lists the commands", name);
	return STATUS_USAGE;
}

/* Otherwise some other file would take a closed stream's number, and get its output. */
static void occupy_standard_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", O_RDWR);
	}
}

int main(int argc, char **argv)
{
	occupy_standard_streams();
	/* Both are better met as errors of the write. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	return dispatch(argv + (argc > 0));
}
