// SPDX-License-Identifier: Apache-2.0
#include "run/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "base/log.h"
#include "base/signals.h"
#include "run/oom_protect.h"

static void become(char *const *arguments, const struct strlist *environment, int gate_fd)
{
	char go;
	int cause;

	signals_restore();
	oom_protect_lower();
	if (read(gate_fd, &go, 1) != 1)
		_exit(EXIT_OWN_FAILURE);
	for (size_t i = 0; environment && i < environment->count; i++)
		putenv(environment->items[i]);
	execvp(arguments[0], arguments);
	cause = errno;
	log_error("cannot run %s: %s", arguments[0], strerror(cause));
	_exit(cause == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE);
}

int launch_prepare(struct launch *launch, char *const *arguments, const struct strlist *environment,
		   bool aside, struct error *error)
{
	CLEANUP(close_fd) int waiting = -1;
	CLEANUP(close_fd) int opening = -1;
	int gate[2];
	pid_t pid;

	if (pipe2(gate, O_CLOEXEC))
		return error_errno(error, -errno, "cannot make a pipe");
	waiting = gate[0];
	opening = gate[1];
	pid = fork();
	if (pid < 0)
		return error_errno(error, -errno, "cannot start a process");
	if (!pid) {
		close_fd(&opening);
		if (aside)
			dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
		become(arguments, environment, waiting);
	}
	if (aside)
		setpgid(pid, pid);
	*launch = (struct launch){ pid, take_fd(&opening) };
	return 0;
}

void launch_release(struct launch *launch)
{
	/* It fails only if a signal has ended the process, which its status then tells. */
	if (write(launch->gate_fd, "", 1) != 1)
		errno = 0;
	close_fd(&launch->gate_fd);
}

void launch_abandon(struct launch *launch)
{
	if (!launch->pid || launch->gate_fd < 0)
		return;
	close_fd(&launch->gate_fd);
	kill(launch->pid, SIGKILL);
	waitpid(launch->pid, NULL, 0);
}

int launch_exit_status(int status)
{
	return WIFSIGNALED(status) ? EXIT_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}
