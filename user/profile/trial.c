// SPDX-License-Identifier: Apache-2.0
#include "profile/trial.h"

#include <errno.h>
#include <event2/event.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/loop.h"
#include "format/fields.h"
#include "profile/inquest.h"
#include "profile/launch.h"
#include "profile/listening.h"
#include "profile/shield.h"

#define TICK_US (10 * US_PER_MS)
/* Sampling pauses for this many times the CPU time it took. Waiting for a CPU does not count. */
#define REST_FACTOR 10
#define IDLE_US US_PER_S
#define STOP_PATIENCE_US (10 * US_PER_S)

struct child {
	struct launch launch;
	bool ended;
	int status;
};

struct trial {
	const struct trial_config *config;
	struct event_base *loop;
	struct event *signals;
	struct event *timer;
	struct gauge gauge;
	struct inquest inquest;
	struct child command;
	struct child load;

	uint64_t due_us;    /* when to sample next, by the monotonic clock */
	uint64_t loaded_us; /* when the load began, since the start */
	uint64_t busy_us;   /* when the command last used a CPU, likewise */
	uint64_t cpu_us;
	int interrupted; /* the signal, if any */
	struct error *error;
	int result;
};

int trial_prepare(struct error *error)
{
	static const int passed_on[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2 };
	struct sigaction inherited;
	sigset_t set;
	int fd;

	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	for (size_t i = 0; i < ARRAY_SIZE(passed_on); i++) {
		if (!sigaction(passed_on[i], NULL, &inherited) && inherited.sa_handler != SIG_IGN)
			sigaddset(&set, passed_on[i]);
	}
	sigprocmask(SIG_BLOCK, &set, NULL);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	fd = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
	return fd < 0 ? error_errno(error, -errno, "cannot take signals") : fd;
}

static bool is_running(const struct child *child)
{
	return child->launch.pid && !child->ended;
}

static void reap(struct trial *trial)
{
	siginfo_t info = {};

	while (!waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) && info.si_pid) {
		struct child *child = info.si_pid == trial->command.launch.pid ? &trial->command :
				      info.si_pid == trial->load.launch.pid    ? &trial->load :
										 &(struct child){};
		bool is_member;
		struct rusage usage;

		/* A zombie still shows its name and its time. */
		family_scan(&trial->gauge.family);
		is_member = family_find(&trial->gauge.family, info.si_pid);
		/* Until it is reaped, the group's id cannot be another's. */
		if (child == &trial->load)
			kill(-info.si_pid, SIGTERM);
		child->ended = wait4(info.si_pid, &child->status, 0, &usage) > 0;
		if (is_member && child->ended)
			gauge_reaped(&trial->gauge, &usage);
		info.si_pid = 0;
	}
}

/* Under a load, a server may leave a daemon to do its work. */
static bool is_over(struct trial *trial)
{
	/* A server may take a signal in its stride, and then no load would ever end the run. */
	if (trial->result || trial->load.ended ||
	    (trial->config->load && trial->interrupted && !trial->load.launch.pid))
		return true;
	return trial->command.ended && (!trial->config->load || trial->command.status ||
					trial->interrupted || !family_count(&trial->gauge.family));
}

static void pass_on(struct trial *trial, const struct signalfd_siginfo *info)
{
	int signal = (int)info->ssi_signo;
	/* What a key has raised has reached the whole foreground group already. */
	bool from_keyboard = info->ssi_code == SI_KERNEL && signal != SIGHUP;

	if (is_running(&trial->command) &&
	    !(from_keyboard && getpgid(trial->command.launch.pid) == getpgrp()))
		kill(trial->command.launch.pid, signal);
	if (signal == SIGUSR1 || signal == SIGUSR2)
		return;
	trial->interrupted = signal;
	if (is_running(&trial->load))
		kill(-trial->load.launch.pid, signal);
}

static void on_signal(evutil_socket_t fd, short what, void *context)
{
	struct signalfd_siginfo info;
	struct trial *trial = context;

	while (read(fd, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo != SIGCHLD)
			pass_on(trial, &info);
	}
	reap(trial);
	if (is_over(trial))
		event_base_loopbreak(trial->loop);
}

static bool is_ready(struct trial *trial, uint64_t now_us)
{
	uint64_t cpu_us = 0;

	family_add_cpu(&trial->gauge.family, &cpu_us, &cpu_us);
	if (cpu_us > trial->cpu_us + IDLE_US / 20 || cpu_us < trial->cpu_us) {
		trial->cpu_us = cpu_us;
		trial->busy_us = now_us;
	}
	return now_us >= MIN(trial->busy_us + IDLE_US, trial->config->load_wait_us) ||
	       family_listens(&trial->gauge.family);
}

static int start_load(struct trial *trial)
{
	char *arguments[] = { "/bin/sh", "-c", trial->config->load, NULL };
	int result = launch_prepare(&trial->load.launch, arguments, NULL, true, trial->error);

	if (result)
		return result;
	trial->gauge.family.foreign_group = trial->load.launch.pid;
	launch_release(&trial->load.launch);
	return 0;
}

static void sample(struct trial *trial, uint64_t now_us)
{
	uint64_t cpu_us = clock_thread_cpu_us();

	trial->result = gauge_sample(&trial->gauge, trial->error);
	if (!trial->result && trial->config->load && !trial->load.launch.pid &&
	    !trial->interrupted && is_ready(trial, now_us)) {
		trial->loaded_us = now_us;
		trial->result = start_load(trial);
	}
	cpu_us = clock_thread_cpu_us() - cpu_us;
	trial->due_us = clock_monotonic_us() + MIN(cpu_us * REST_FACTOR, US_PER_S);
}

/* Generations keep their pace, however slow the samples are. */
static void on_tick(evutil_socket_t fd, short what, void *context)
{
	struct timeval rest = clock_timeval(TICK_US);
	uint64_t now_us = clock_monotonic_us();
	struct trial *trial = context;

	inquest_tick(&trial->inquest, now_us - trial->gauge.start_us);
	if (now_us >= trial->due_us)
		sample(trial, now_us - trial->gauge.start_us);
	event_base_update_cache_time(trial->loop);
	evtimer_add(trial->timer, &rest);
	if (is_over(trial))
		event_base_loopbreak(trial->loop);
}

static bool await_end(struct trial *trial)
{
	uint64_t deadline_us = clock_monotonic_us() + STOP_PATIENCE_US;

	do {
		reap(trial);
		family_scan(&trial->gauge.family);
		inquest_tick(&trial->inquest, clock_monotonic_us() - trial->gauge.start_us);
		if (!family_count(&trial->gauge.family) && !is_running(&trial->command) &&
		    !is_running(&trial->load))
			return true;
		usleep(TICK_US);
	} while (clock_monotonic_us() < deadline_us);
	return false;
}

static bool stop_with(struct trial *trial, int signal)
{
	family_scan(&trial->gauge.family);
	family_signal(&trial->gauge.family, signal);
	if (is_running(&trial->load))
		kill(-trial->load.launch.pid, signal);
	return await_end(trial);
}

static void report_status(const struct trial *trial, json_t *report)
{
	const struct child *judge = trial->load.ended ? &trial->load : &trial->command;
	int status = launch_exit_status(judge->status);

	if (trial->config->load && !trial->load.ended && !trial->interrupted) {
		log_warning("%s ended before the load did", trial->config->command[0]);
		status = status ? status : 1;
	}
	field_set(report, "exit_status", status);
	if (!judge->ended && trial->interrupted)
		field_set(report, "exit_status", EXIT_SIGNALLED + trial->interrupted);
	if (WIFSIGNALED(judge->status))
		field_set(report, "signal", WTERMSIG(judge->status));
	if (trial->load.launch.pid)
		field_set(report, "load_start_us", (json_int_t)trial->loaded_us);
}

static int conclude(struct trial *trial, json_t *report)
{
	json_object_set_new(report, "method", inquest_method(&trial->inquest, trial->gauge.traced));
	report_status(trial, report);
	if (!trial->result)
		trial->result = gauge_report(&trial->gauge, trial->loaded_us, report, trial->error);
	inquest_report_pages(&trial->inquest, report);
	if (trial->config->load || trial->result) {
		if (!stop_with(trial, SIGTERM))
			stop_with(trial, SIGKILL);
	} else if (family_count(&trial->gauge.family)) {
		field_set(report, "left_running", (json_int_t)family_count(&trial->gauge.family));
	}
	inquest_report(&trial->inquest, trial->config->cut_off_bytes, report);
	return trial->result;
}

static int open_loop(struct trial *trial, int signal_fd)
{
	trial->loop = loop_new();
	if (!trial->loop)
		return error_no_memory(trial->error);
	trial->timer = evtimer_new(trial->loop, on_tick, trial);
	trial->signals = event_new(trial->loop, signal_fd, EV_READ | EV_PERSIST, on_signal, trial);
	if (!trial->timer || !trial->signals || event_add(trial->signals, NULL))
		return error_no_memory(trial->error);
	return 0;
}

/* The command is forked before BPF is loaded, so that it inherits none of the memory for that. */
static int set_up(struct trial *trial, unsigned int inquiries, int signal_fd)
{
	const struct trial_config *config = trial->config;
	int result = inquest_open(&trial->inquest, inquiries, trial->error);

	/* An earlier run may have left a daemon. */
	family_disown(&trial->gauge.family);
	if (!result)
		result = launch_prepare(&trial->command.launch, config->command,
					&trial->inquest.shims.environment, false, trial->error);
	if (!result)
		result = open_loop(trial, signal_fd);
	if (!result)
		result = gauge_open(&trial->gauge, config->method, config->cgroup_root, trial->loop,
				    trial->command.launch.pid, trial->error);
	return result ? result : inquest_begin(&trial->inquest, trial->gauge.traced, trial->error);
}

static void tear_down(struct trial *trial)
{
	launch_abandon(&trial->command.launch);
	inquest_close(&trial->inquest);
	gauge_close(&trial->gauge);
	if (trial->timer)
		event_free(trial->timer);
	if (trial->signals)
		event_free(trial->signals);
	if (trial->loop)
		event_base_free(trial->loop);
}

int trial_run(const struct trial_config *config, unsigned int inquiries, int signal_fd,
	      struct trial_outcome *outcome, struct error *error)
{
	struct timeval first = clock_timeval(TICK_US / 5);
	struct trial trial = { .config = config, .error = error };
	json_auto_t *report = json_object();
	int result = report ? set_up(&trial, inquiries, signal_fd) : error_no_memory(error);

	if (!result) {
		shield_raise();
		trial.gauge.start_us = clock_monotonic_us();
		launch_release(&trial.command.launch);
		event_base_update_cache_time(trial.loop);
		evtimer_add(trial.timer, &first);
		event_base_dispatch(trial.loop);
		shield_lower();
		result = conclude(&trial, report);
	}
	tear_down(&trial);
	if (!result)
		*outcome = (struct trial_outcome){ json_incref(report), trial.interrupted != 0 };
	return result;
}
