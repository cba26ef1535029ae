// SPDX-License-Identifier: Apache-2.0
/* cgtide watch: the agent. */
#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cmd/outlets.h"
#include "source/bpf/tracer.h"
#include "source/cgroupfs.h"
#include "source/layout.h"
#include "source/procfs.h"

static const int stop_signals[] = { SIGTERM, SIGINT, SIGHUP };

struct agent {
	const struct settings *settings;
	struct cgroup_layout layout;
	struct event_base *loop;
	struct event *signals[ARRAY_SIZE(stop_signals)];
	struct event *timer;
	struct outlets outlets;
	struct cluster *cluster;
	struct engine *engine;
	struct source *source;

	struct origin origin;
	char host_name[HOST_NAME_MAX + 1];
	char boot_id[64];
	struct uuid run_id;

	uint64_t polled_us;
	uint64_t due_us;
	uint64_t loss_reported_us;
	struct agent_report report; /* as last emitted */
	struct error error;
	bool failed;
};

static bool watches_processes(const struct settings *settings)
{
	return settings->targets.pids.count || settings->targets.comms.count;
}

static int check_settings(const struct settings *settings, struct error *error)
{
	unsigned int kinds = settings->engine.filter.kinds;

	if (settings->operands.count)
		return error_set(
			error, -EINVAL,
			"unexpected argument \"%s\"; quote a glob to keep it from the shell",
			settings->operands.items[0]);
	if (kinds == BIT(KIND_PROCESS) && !watches_processes(settings))
		return error_set(error, -EINVAL, "--kind process needs --pid or --comm");
	if (kinds && !(kinds & BIT(KIND_PROCESS)) && watches_processes(settings))
		return error_set(error, -EINVAL, "--kind leaves out the rows of --pid and --comm");
	if (settings->cluster.labels.count && !settings->cluster.server.url)
		return error_set(error, -EINVAL, "--pod-label needs --kube-api");
	return process_targets_check(&settings->targets, error);
}

static void report(struct agent *agent, const char *state)
{
	agent->report.state = state;
	agent->report.missed_periods = agent->outlets.self.missed_periods;
	engine_report(agent->engine, &agent->report);
}

/* A report on delivery can itself be refused or evicted, so those come once a minute at most. */
static void report_new_losses(struct agent *agent)
{
	struct losses losses = outlets_count_losses(&agent->outlets);
	bool is_news = false;

	for (enum loss loss = 0; loss < LOSS_COUNT; loss++) {
		if (losses.count[loss] == agent->report.losses.count[loss])
			continue;
		is_news |= loss < LOSS_DELIVERIES || !agent->report.losses.count[loss] ||
			   agent->polled_us - agent->loss_reported_us >= 60 * US_PER_S;
	}
	if (!is_news)
		return;
	agent->report.losses = losses;
	agent->loss_reported_us = agent->polled_us;
	report(agent, "lost");
}

static void poll_source(struct agent *agent)
{
	agent->polled_us = clock_monotonic_us();
	if (agent->source->ops->poll(agent->source, &agent->error)) {
		agent->failed = true;
		event_base_loopbreak(agent->loop);
	}
	agent->outlets.self.polls++;
	agent->outlets.self.poll_us += clock_monotonic_us() - agent->polled_us;
	report_new_losses(agent);
}

/* Periods keep to a grid, so that they do not drift, but a late one is not followed by a sliver. */
static void schedule_poll(struct agent *agent)
{
	uint64_t period_us = agent->settings->period_us;
	uint64_t now_us = clock_monotonic_us();
	struct timeval delay;

	agent->due_us += period_us;
	for (; agent->due_us < MAX(now_us, agent->polled_us + period_us / 2);
	     agent->due_us += period_us)
		agent->outlets.self.missed_periods++;
	delay = clock_timeval(agent->due_us - now_us);
	event_base_update_cache_time(agent->loop);
	evtimer_add(agent->timer, &delay);
}

static void on_timer(evutil_socket_t fd, short what, void *agent)
{
	poll_source(agent);
	schedule_poll(agent);
}

static void on_signal(evutil_socket_t signal, short what, void *loop)
{
	event_base_loopexit(loop, NULL);
}

static int open_loop(struct agent *agent)
{
	struct event_config *config = event_config_new();

	/* The default clock is the coarse one, which would add a tick of jitter to each period. */
	if (config) {
		event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER);
		agent->loop = event_base_new_with_config(config);
		event_config_free(config);
	}
	agent->timer = agent->loop ? evtimer_new(agent->loop, on_timer, agent) : NULL;
	if (!agent->timer)
		return error_no_memory(&agent->error);
	for (size_t i = 0; i < ARRAY_SIZE(stop_signals); i++) {
		struct sigaction inherited;

		/* Under nohup, a hang-up is to be ignored. */
		sigaction(stop_signals[i], NULL, &inherited);
		if (stop_signals[i] == SIGHUP && inherited.sa_handler == SIG_IGN)
			continue;
		agent->signals[i] =
			evsignal_new(agent->loop, stop_signals[i], on_signal, agent->loop);
		if (!agent->signals[i] || evsignal_add(agent->signals[i], NULL))
			return error_no_memory(&agent->error);
	}
	return 0;
}

static void set_origin(struct agent *agent)
{
	gethostname(agent->host_name, sizeof(agent->host_name) - 1);
	file_read(AT_FDCWD, "/proc/sys/kernel/random/boot_id", agent->boot_id,
		  sizeof(agent->boot_id));
	agent->run_id = uuid_new();
	agent->origin = (struct origin){
		.node = agent->settings->node ? agent->settings->node : agent->host_name,
		.boot_id = agent->boot_id[0] ? text_trim(agent->boot_id) : NULL,
		.run_id = agent->run_id.text,
		.labels = &agent->settings->labels,
	};
}

static int open_one_source(struct agent *agent, bool bpf)
{
	const struct settings *settings = agent->settings;
	struct source_config config = {
		.layout = &agent->layout,
		.loop = agent->loop,
		.observer = engine_observer(agent->engine),
		.max_cgroups = settings->max_cgroups,
		.process_exits = settings->process_exits,
	};

	if (watches_processes(settings))
		return process_source_open(&config, &settings->targets, bpf ? tracer_open : NULL,
					   &agent->source, &agent->error);
	return (bpf ? tracer_open : cgroupfs_source_open)(&config, &agent->source, &agent->error);
}

static int open_source(struct agent *agent)
{
	const struct settings *settings = agent->settings;
	int result;

	if (settings->source == SOURCE_CGROUPFS) {
		if (settings->process_exits && !watches_processes(settings))
			log_warning("--processes has no effect with --source cgroupfs");
		return open_one_source(agent, false);
	}
	result = open_one_source(agent, true);
	if (!result || settings->source == SOURCE_BPF)
		return result;
	log_warning(
		"%s. Falling back to --source cgroupfs, which misses %s", agent->error.text,
		watches_processes(settings) ?
			"OOM kills, short-lived processes and a process's last figures" :
			"peaks between samples, OOM kills, short-lived cgroups and process exits");
	return open_one_source(agent, false);
}

static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

static enum status follow_cluster(struct agent *agent)
{
	int result;

	if (!agent->settings->cluster.server.url)
		return STATUS_OK;
	result = cluster_open(&agent->settings->cluster, agent->origin.node, &agent->cluster,
			      &agent->error);
	if (result) {
		error_wrap(&agent->error, result, "--kube-api");
		return result == -EINVAL ? STATUS_USAGE : STATUS_FAILURE;
	}
	engine_set_cluster(agent->engine, agent->cluster);
	agent->outlets.self.cluster = agent->cluster;
	return STATUS_OK;
}

static enum status start(struct agent *agent)
{
	const struct settings *settings = agent->settings;
	enum status status;

	raise_descriptor_limit();
	set_origin(agent);
	if (layout_open(&agent->layout, "/proc/self/mountinfo", settings->cgroup_root,
			&agent->error) ||
	    open_loop(agent))
		return STATUS_FAILURE;
	if (watches_processes(settings))
		procfs_find_namespace(&agent->layout);
	agent->engine = engine_new(&settings->engine, &agent->origin);
	if (!agent->engine) {
		error_no_memory(&agent->error);
		return STATUS_FAILURE;
	}
	status = follow_cluster(agent);
	if (status == STATUS_OK)
		status = outlets_open(&agent->outlets, settings, &agent->origin, agent->loop,
				      agent->engine, &agent->error);
	if (status != STATUS_OK)
		return status;
	if (open_source(agent))
		return STATUS_FAILURE;
	outlets_start(&agent->outlets, agent->source);
	engine_set_source(agent->engine, agent->source);
	return STATUS_OK;
}

/* A spike must not be lost for coming last, nor a blip in a sliver of a period reach a bucket. */
static void take_last_sample(struct agent *agent)
{
	uint64_t elapsed_us = clock_monotonic_us() - agent->polled_us;

	if (elapsed_us < PERIOD_MIN_US)
		return;
	if (elapsed_us < MIN(agent->settings->period_us / 2, US_PER_S))
		engine_cut_short(agent->engine);
	poll_source(agent);
}

static void run(struct agent *agent)
{
	struct timeval duration = clock_timeval(agent->settings->duration_us);

	agent->report.source = agent->source->name;
	agent->report.version = CGTIDE_VERSION;
	agent->due_us = agent->polled_us = clock_monotonic_us();
	report(agent, "started");
	log_never_block();
	schedule_poll(agent);
	if (agent->settings->duration_us)
		event_base_loopexit(agent->loop, &duration);
	event_base_dispatch(agent->loop);

	if (!agent->failed)
		take_last_sample(agent);
	agent->source->ops->flush(agent->source);
	report_new_losses(agent);
	agent->report.losses = outlets_count_losses(&agent->outlets);
	report(agent, "stopped");
}

static enum status stop(struct agent *agent)
{
	enum status status = outlets_close(&agent->outlets);

	if (agent->source)
		agent->source->ops->close(agent->source);
	engine_free(agent->engine);
	cluster_close(agent->cluster);

	for (size_t i = 0; i < ARRAY_SIZE(agent->signals); i++) {
		if (agent->signals[i])
			event_free(agent->signals[i]);
	}
	if (agent->timer)
		event_free(agent->timer);
	if (agent->loop)
		event_base_free(agent->loop);
	layout_close(&agent->layout);
	return status;
}

int command_watch(struct settings *settings)
{
	struct agent agent = { .settings = settings };
	enum status stopped;
	enum status status;

	if (check_settings(settings, &agent.error)) {
		log_error("%s", agent.error.text);
		return STATUS_USAGE;
	}
	/* It would only hide the cgroups in which those processes' kills and exits are seen. */
	if (watches_processes(settings))
		settings->engine.filter.kinds = 0;
	status = start(&agent);
	if (status == STATUS_OK)
		run(&agent);
	if (agent.failed)
		status = STATUS_FAILURE;
	if (status != STATUS_OK)
		log_error("%s", agent.error.text);
	stopped = stop(&agent);
	return status != STATUS_OK ? status : stopped;
}
