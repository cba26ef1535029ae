// SPDX-License-Identifier: Apache-2.0
#include "cmd/outlets.h"

#include <errno.h>

#include "base/log.h"
#include "cmd/receivers.h"
#include "sink/metrics/registry.h"
#include "sink/metrics/server.h"

struct losses outlets_count_losses(struct outlets *outlets)
{
	const struct courier_stats *stats = &outlets->self.delivery;
	struct losses losses = outlets->source->losses;

	if (outlets->delivery)
		delivery_read_stats(outlets->delivery, &outlets->self.delivery);
	losses.count[LOSS_EVENTS] = output_dropped(outlets->output) + stats->dropped;
	losses.count[LOSS_STORE_ERRORS] = stats->outbox.errors;
	for (size_t i = 0; i < RECEIVERS_MAX; i++) {
		losses.count[LOSS_DELIVERIES] +=
			stats->sent[i].refused + stats->outbox.queues[i].evicted;
		losses.count[LOSS_CAPPED] += stats->capped[i];
	}
	return losses;
}

static bool is_ready(void *context)
{
	const struct outlets *outlets = context;

	return outlets->self.polls > 0;
}

static uint64_t page_version(void *context)
{
	const struct outlets *outlets = context;

	return registry_version(outlets->registry) + outlets->self.polls;
}

static void render_page(void *context, FILE *out)
{
	struct outlets *outlets = context;

	registry_render(outlets->registry, outlets->source, out);
	outlets->self.losses = outlets_count_losses(outlets);
	self_render(&outlets->self, out);
}

static int open_metrics(struct outlets *outlets, const struct settings *settings,
			struct event_base *loop, struct engine *engine, struct error *error)
{
	const struct server_page page = { outlets, is_ready, page_version, render_page };

	outlets->registry = registry_new(&settings->registry);
	if (!outlets->registry)
		return error_no_memory(error);
	engine_add_sink(engine, registry_sink(outlets->registry));
	return server_open(settings->listen, loop, &page, &outlets->server, error);
}

enum status outlets_open(struct outlets *outlets, const struct settings *settings,
			 const struct origin *origin, struct event_base *loop,
			 struct engine *engine, struct error *error)
{
	int receivers = receivers_resolve(settings, outlets->receivers, error);
	int result;

	if (receivers < 0)
		return STATUS_USAGE;
	if (output_open(&settings->output, loop, &outlets->output, error) ||
	    (settings->listen && open_metrics(outlets, settings, loop, engine, error)))
		return STATUS_FAILURE;
	if (!receivers && !settings->state_dir) {
		engine_add_sink(engine, output_sink(outlets->output));
		return STATUS_OK;
	}

	outlets->courier = (struct courier_config){
		.outbox = { settings->state_dir, settings->outbox_bytes,
			    origin->boot_id ? origin->boot_id : "", outlets->receivers, receivers },
		.output = outlets->output,
		.queue_bytes = MAX(settings->output.buffer_bytes, COURIER_QUEUE_MIN_BYTES),
	};
	result = delivery_open(&outlets->courier, &outlets->delivery, error);
	if (result)
		return result == -EINVAL ? STATUS_USAGE : STATUS_FAILURE;
	outlets->self.outbox = &outlets->courier.outbox;
	engine_add_sink(engine, delivery_sink(outlets->delivery));
	return STATUS_OK;
}

void outlets_start(struct outlets *outlets, struct source *source)
{
	outlets->source = source;
	outlets->self.source = source->name;
	if (outlets->delivery)
		delivery_forget_absent(outlets->delivery);
}

enum status outlets_close(struct outlets *outlets)
{
	struct error error;
	int result;

	server_close(outlets->server);
	registry_free(outlets->registry);
	if (!delivery_close(outlets->delivery)) {
		log_error("the state directory does not answer; the last events are lost");
		_exit(STATUS_FAILURE);
	}
	result = output_close(outlets->output, &error);
	if (result == -ETIMEDOUT)
		log_warning("%s", error.text);
	else if (result)
		log_error("%s", error.text);
	return result && result != -ETIMEDOUT ? STATUS_FAILURE : STATUS_OK;
}
