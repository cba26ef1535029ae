// SPDX-License-Identifier: Apache-2.0
/* cgtide watch: the agent. */
#include "base/clock.h"
#include "base/log.h"
#include "cli/receivers.h"
#include "cli/sampler.h"
#include "cli/sinks.h"

struct agent {
	struct sampler sampler;
	struct sinks sinks;
	uint64_t loss_reported_us;
	struct agent_report report; /* as last emitted */
};

static void report(struct agent *agent, const char *state)
{
	agent->report.state = state;
	agent->report.missed_periods = agent->sampler.missed_periods;
	engine_report(agent->sampler.engine, &agent->report);
}

/*
 * A report on delivery can itself be refused or evicted, and a few stacks are lost all the time, so
 * those come once a minute at most.
 */
static void report_new_losses(struct agent *agent)
{
	struct losses losses = sinks_count_losses(&agent->sinks);
	bool is_news = false;

	for (enum loss loss = 0; loss < LOSS_COUNT; loss++) {
		if (losses.count[loss] == agent->report.losses.count[loss])
			continue;
		is_news |= loss < LOSS_STACKS || !agent->report.losses.count[loss] ||
			   agent->sampler.polled_us - agent->loss_reported_us >= 60 * US_PER_S;
	}
	if (!is_news)
		return;
	agent->report.losses = losses;
	agent->loss_reported_us = agent->sampler.polled_us;
	report(agent, "lost");
}

static void after_poll(struct sampler *sampler)
{
	struct agent *agent = container_of(sampler, struct agent, sampler);

	report_new_losses(agent);
	sinks_end_period(&agent->sinks, sampler);
}

static bool reopen(struct sampler *sampler)
{
	return output_reopen(container_of(sampler, struct agent, sampler)->sinks.output);
}

static enum status run(struct agent *agent)
{
	struct sampler *sampler = &agent->sampler;
	enum status status = sampler_open(sampler);

	if (status == STATUS_OK)
		status = sinks_open(&agent->sinks, sampler);
	if (status == STATUS_OK)
		status = sampler_open_source(sampler);
	if (status != STATUS_OK)
		return status;
	sinks_start(&agent->sinks, sampler->source);
	agent->report.source = sampler->source->name;
	agent->report.version = CGTIDE_VERSION;
	report(agent, "started");
	log_never_block();

	sampler_run(sampler);
	sampler_finish(sampler);
	delivery_await_stats(agent->sinks.delivery);
	report_new_losses(agent);
	agent->report.losses = sinks_count_losses(&agent->sinks);
	report(agent, "stopped");
	return sampler->failed ? STATUS_FAILURE : STATUS_OK;
}

int command_watch(struct settings *settings)
{
	struct agent agent = { { settings, after_poll, reopen } };
	struct error *error = &agent.sampler.error;
	enum status status = sampler_check(settings, error) || receivers_complete(settings, error) ?
				     STATUS_USAGE :
				     run(&agent);
	enum status closed;

	if (status != STATUS_OK)
		log_error("%s", agent.sampler.error.text);
	sampler_stop_workers(&agent.sampler);
	closed = sinks_close(&agent.sinks, agent.sampler.has_hung_job);
	log_finish();
	status = status != STATUS_OK ? status : closed;
	sampler_close(&agent.sampler, status);
	return (int)status;
}
