// SPDX-License-Identifier: Apache-2.0
#include "base/loop.h"

struct event_base *loop_new(void)
{
	struct event_config *config = event_config_new();
	struct event_base *loop;

	if (!config)
		return NULL;
	event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER);
	loop = event_base_new_with_config(config);
	event_config_free(config);
	return loop;
}
