// SPDX-License-Identifier: Apache-2.0
#include "engine/names.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "identity/docker.h"
#include "identity/path.h"

static const char *host_root(const struct names_config *config)
{
	return config->host_root ? config->host_root : "";
}

void names_init(struct names *names, const struct names_config *config)
{
	*names = (struct names){ .config = config };
	if (!config->pod_logs)
		return;
	snprintf(names->logs.pods.directory, PATH_MAX, "%s%s", host_root(config), config->pod_logs);
	snprintf(names->logs.containers.directory, PATH_MAX, "%s%s", host_root(config),
		 config->container_logs);
}

void names_release(struct names *names)
{
	kubelet_logs_release(&names->logs);
}

static bool shares(const struct row *row, const struct row *other, enum name name)
{
	return other && text_same(row->names[name], other->names[name]);
}

static void copy_name(struct row *row, const struct row *from, enum name name)
{
	if (!row->names[name])
		text_replace(&row->names[name], from->names[name]);
}

/* The parent may have been named from files that are gone by now. */
static void inherit(struct row *row)
{
	if (shares(row, row->parent, NAME_POD_UID)) {
		copy_name(row, row->parent, NAME_NAMESPACE);
		copy_name(row, row->parent, NAME_POD);
	}
	if (shares(row, row->parent, NAME_CONTAINER_ID)) {
		copy_name(row, row->parent, NAME_CONTAINER);
		copy_name(row, row->parent, NAME_IMAGE);
	}
}

static bool lacks_container(const struct row *row)
{
	return row->names[NAME_CONTAINER_ID] && !row->names[NAME_CONTAINER];
}

static void name_in_pod(struct names *names, struct row *row)
{
	bool described = true;

	kubelet_name(&names->logs, row, clock_monotonic_us());
	if (lacks_container(row) && row->programs.life.comm[0] && row->names[NAME_POD] &&
	    row->names[NAME_NAMESPACE] && !row->preexisting)
		kubelet_name_sole_container(&names->logs, row);
	if (names->cluster) {
		row->cluster_version = cluster_version(names->cluster);
		/* What an API server that is down will say is not worth waiting for. */
		described = cluster_describe(names->cluster, row) ||
			    !cluster_is_current(names->cluster);
	}
	row->unnamed = !described || !row->names[NAME_POD] || lacks_container(row);
}

/* Both engines write their files before they make the cgroup, so one look is enough. */
static void name_outside_pods(const struct names_config *config, struct row *row)
{
	const char *id = row->names[NAME_CONTAINER_ID];

	row->unnamed = false;
	if (!lacks_container(row))
		return;
	/* LXC's id is the name itself. */
	if (strlen(id) != CONTAINER_ID_LENGTH)
		text_replace(&row->names[NAME_CONTAINER], id);
	else
		docker_name(&(struct docker_config){ host_root(config), config->docker_root,
						     config->podman_root },
			    row);
}

/*
 * A pause container's cgroup looks like any other, but kubelet never names it and no program of a
 * user's runs in it. The same goes for a real container until it has started.
 */
static bool is_sandbox(const struct names *names, struct row *row, struct source *source)
{
	const struct programs *programs = &row->programs;
	bool names_would_show =
		names->logs.containers.entries.count || (names->cluster && row->cluster_version);

	if (row->kind != KIND_CONTAINER || !row->names[NAME_POD_UID] || !lacks_container(row))
		return false;
	if (source && !programs->life.comm[0] && !programs->pause_seen)
		source->ops->census(source, row);
	if (programs->life.comm[0])
		return false;
	return programs->pause_seen || (names_would_show && row->names[NAME_POD]);
}

enum selection names_identify(struct names *names, struct row *row, struct source *source)
{
	enum selection by_default = path_identify(row);

	inherit(row);
	if (row->names[NAME_POD_UID])
		name_in_pod(names, row);
	else
		name_outside_pods(names->config, row);
	if (!is_sandbox(names, row, source))
		return by_default;
	row->kind = KIND_CGROUP;
	return SELECT_NEVER;
}

bool names_are_stale(const struct names *names, const struct row *row)
{
	return names->cluster && row->names[NAME_POD_UID] &&
	       row->cluster_version != cluster_version(names->cluster);
}

bool names_precede(const struct names *names, const struct row *row, const struct sample *sample)
{
	return row->kind == KIND_POD && !row->names[NAME_POD] && !row->preexisting &&
	       names->logs.pods.entries.count && !sample->final &&
	       metrics_has(&sample->metrics, METRIC_CPU_USAGE) &&
	       !metrics_get(&sample->metrics, METRIC_CPU_USAGE);
}
