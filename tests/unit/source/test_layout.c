// SPDX-License-Identifier: Apache-2.0
#include "unit/unit.h"

#include <errno.h>

#include "source/layout.h"

/* Each mount is { top, directory, type, options }. */
static int open_layout(struct cgroup_layout *layout, const char *const (*mounts)[4], size_t count,
		       struct error *error)
{
	char text[4096] = "1 0 0:1 / /elsewhere rw - cgroup2 none rw\nbroken\n";

	for (size_t i = 0; i < count; i++)
		snprintf(text + strlen(text), sizeof(text) - strlen(text),
			 "2 1 0:2 %s %s rw shared:1 - %s none %s\n", mounts[i][0],
			 unit_path(mounts[i][1]), mounts[i][2], mounts[i][3]);
	return layout_open(layout, unit_file("mountinfo", text), unit_path(""), error);
}

static void hybrid_takes_each_controller_where_it_is(void **state)
{
	const char *const mounts[][4] = {
		{ "/", "unified", "cgroup2", "rw" },
		{ "/", "cpuset", "cgroup", "rw,cpuset" },
		{ "/", "cpu,cpuacct", "cgroup", "rw,cpu,cpuacct" },
		{ "/", "my\\040memory", "cgroup", "rw,memory" },
		{ "/a", "my\\040memory/a", "cgroup", "rw,memory" },
	};
	struct cgroup_layout layout;
	struct error error;

	unit_file("my memory/release_agent", "");
	assert_int_equal(open_layout(&layout, mounts, ARRAY_SIZE(mounts), &error), 0);
	assert_string_equal(layout_name(&layout), "hybrid");
	assert_string_equal(layout.rows.path, unit_path("my memory"));
	assert_string_equal(layout.cpu.path, unit_path("cpu,cpuacct"));
	assert_string_equal(layout.unified.path, unit_path("unified"));
	assert_true(layout.top_is_host);
	layout_close(&layout);
}

static void a_containers_own_mount_is_not_the_host(void **state)
{
	const char *const mounts[][4] = { { "/docker/x", "v2", "cgroup2", "rw" } };
	struct cgroup_layout layout;
	struct error error;
	char text[16];

	unit_file("v2/cgroup.type", "domain");
	unit_file("v2/inner/file", "found");
	assert_int_equal(open_layout(&layout, mounts, 1, &error), 0);
	assert_false(layout.top_is_host);
	assert_int_equal(
		hierarchy_read(&layout.rows, "/docker/x/inner", "file", text, sizeof(text)), 0);
	assert_string_equal(text, "found");
	assert_int_equal(hierarchy_open(&layout.rows, "/docker/xinner", "file"), -ENOENT);
	layout_close(&layout);
}

static void the_hosts_mount_in_a_cgroup_namespace(void **state)
{
	const char *const mounts[][4] = { { "/../..", "", "cgroup2", "rw" } };
	struct cgroup_layout layout;
	struct error error;

	assert_int_equal(open_layout(&layout, mounts, 1, &error), 0);
	assert_string_equal(layout.rows.top, "/");
	assert_true(layout.top_is_host);
	layout_close(&layout);
}

static void no_mount_names_the_fix(void **state)
{
	struct cgroup_layout layout;
	struct error error;

	assert_int_equal(open_layout(&layout, NULL, 0, &error), -ENOENT);
	assert_contains(error.text, "--cgroup-root");
	layout_close(&layout);
}

int main(void)
{
	const struct CMUnitTest tests[] = { TEST(hybrid_takes_each_controller_where_it_is),
					    TEST(a_containers_own_mount_is_not_the_host),
					    TEST(the_hosts_mount_in_a_cgroup_namespace),
					    TEST(no_mount_names_the_fix) };

	return unit_main(tests);
}
