// SPDX-License-Identifier: Apache-2.0
#include "sink/metrics/exporter.h"

#include <event2/event.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/loop.h"
#include "base/privileges.h"
#include "base/thread.h"
#include "sink/metrics/scrape.h"
#include "sink/metrics/server.h"

/*
 * Far longer than a poll is late on a saturated node, where a restart would only add to the load.
 */
#define STALLED_US (120 * US_PER_S)

struct exporter {
	struct exporter_config config;
	struct registry *registry;
	struct event_base *loop;
	struct server *server;
	struct event *stop;
	int stop_fd;
	pthread_t thread;
	bool has_thread;
	bool was_ready;

	pthread_mutex_t lock; /* for the rest */
	struct self_report report;
	uint64_t published_us;
};

static struct self_report published(struct exporter *exporter, uint64_t *age_us)
{
	struct self_report report;

	pthread_mutex_lock(&exporter->lock);
	report = exporter->report;
	if (age_us)
		*age_us = clock_monotonic_us() - exporter->published_us;
	pthread_mutex_unlock(&exporter->lock);
	return report;
}

static bool is_alive(void *context)
{
	struct exporter *exporter = context;
	uint64_t age_us;

	published(exporter, &age_us);
	return age_us < 2 * exporter->config.period_us + STALLED_US;
}

static bool is_ready(void *context)
{
	struct exporter *exporter = context;
	const struct exporter_config *config = &exporter->config;
	uint64_t polls = published(exporter, NULL).polls;

	exporter->was_ready |= polls > 1 || (polls && config->is_settled(config->context));
	return exporter->was_ready;
}

static uint64_t page_version(void *context)
{
	struct exporter *exporter = context;
	struct self_report report = published(exporter, NULL);

	return registry_version(exporter->registry) + report.polls + (report.source != NULL);
}

static bool take_scrape(void *context, struct scrape *scrape)
{
	struct exporter *exporter = context;
	struct self_report report = published(exporter, NULL);

	return scrape_take(scrape, exporter->registry, &report);
}

static void on_stop(evutil_socket_t fd, short what, void *loop)
{
	event_base_loopbreak(loop);
}

static void *serve(void *loop)
{
	pthread_setname_np(pthread_self(), "metrics");
	privileges_keep_only(privileges_to_read());
	event_base_dispatch(loop);
	return NULL;
}

static int start(struct exporter *exporter, struct error *error)
{
	const struct server_page page = { exporter, is_alive, is_ready, page_version, take_scrape };
	int result;

	exporter->registry = registry_new(exporter->config.registry);
	exporter->loop = loop_new();
	if (exporter->loop && exporter->stop_fd >= 0)
		exporter->stop = event_new(exporter->loop, exporter->stop_fd, EV_READ, on_stop,
					   exporter->loop);
	if (!exporter->registry || !exporter->stop || event_add(exporter->stop, NULL))
		return error_no_memory(error);
	result = server_open(exporter->config.address, exporter->loop, &page, &exporter->server,
			     error);
	if (result)
		return result;
	result = thread_start(&exporter->thread, serve, exporter->loop);
	exporter->has_thread = !result;
	return result ? error_errno(error, result, "cannot start the thread for /metrics") : 0;
}

int exporter_open(const struct exporter_config *config, struct exporter **opened,
		  struct error *error)
{
	struct exporter *exporter = calloc(1, sizeof(*exporter));
	int result;

	if (!exporter)
		return error_no_memory(error);
	exporter->config = *config;
	exporter->stop_fd = eventfd(0, EFD_CLOEXEC);
	exporter->published_us = clock_monotonic_us();
	pthread_mutex_init(&exporter->lock, NULL);
	result = start(exporter, error);
	if (!result) {
		*opened = exporter;
		return 0;
	}
	exporter_stop(exporter);
	exporter_free(exporter);
	return result;
}

struct registry *exporter_registry(struct exporter *exporter)
{
	return exporter->registry;
}

void exporter_publish(struct exporter *exporter, const struct self_report *report)
{
	registry_end_period(exporter->registry);
	pthread_mutex_lock(&exporter->lock);
	exporter->report = *report;
	exporter->published_us = clock_monotonic_us();
	pthread_mutex_unlock(&exporter->lock);
}

void exporter_stop(struct exporter *exporter)
{
	if (!exporter)
		return;
	if (exporter->has_thread) {
		eventfd_write(exporter->stop_fd, 1);
		pthread_join(exporter->thread, NULL);
	}
	server_close(exporter->server);
}

void exporter_free(struct exporter *exporter)
{
	if (!exporter)
		return;
	if (exporter->stop)
		event_free(exporter->stop);
	if (exporter->loop)
		event_base_free(exporter->loop);
	close_fd(&exporter->stop_fd);
	registry_free(exporter->registry);
	free(exporter);
}
