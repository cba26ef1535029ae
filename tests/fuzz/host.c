// SPDX-License-Identifier: Apache-2.0
/* What the kernel, container engines and Kubernetes say, some of it at a workload's choice. */
#include <fcntl.h>

#include "base/text.h"
#include "format/json.h"
#include "format/prometheus.h"
#include "fuzz/fuzz.h"
#include "identity/docker.h"
#include "identity/kubelet.h"
#include "identity/path.h"
#include "identity/pod.h"
#include "identity/runtime.h"
#include "source/cgfiles.h"
#include "source/memfiles.h"
#include "source/procfs.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define UID "11111111-2222-4333-8444-555555555555"

static struct row container_row(void)
{
	return (struct row){
		.kind = KIND_CONTAINER,
		.path = strdup("/user.slice/user-1000.slice/c"),
		.names = { [NAME_CONTAINER_ID] = strdup(ID), [NAME_POD_UID] = strdup(UID) }
	};
}

static void fuzz_path_names(char *text, size_t size)
{
	struct row row = { .path = strdup(text) };
	char *clean = text_to_utf8(text);
	char shown[64];

	insist(text_is_utf8(clean));
	free(clean);
	insist(!strpbrk(text_printable(shown, sizeof(shown), text), "\x1b\r\n"));
	runtime_from_name(text);
	path_identify(&row);
	clean = prometheus_row_labels(&row);
	insist(text_is_utf8(clean) && !strchr(clean, '\n'));
	free(clean);
	row_release(&row);
}

/* The names of a pod's directory and of a container's link, on two lines. */
static void fuzz_kubelet(char *text, size_t size)
{
	struct kubelet_logs logs = { .pods.listed_us = 1, .containers.listed_us = 1 };
	struct row row = container_row();

	strlist_add(&logs.pods.entries, strsep(&text, "\n"));
	strlist_add(&logs.containers.entries, text ? strsep(&text, "\n") : "");
	kubelet_name(&logs, &row, 1);
	kubelet_logs_release(&logs);
	row_release(&row);
}

static void fuzz_pod(char *text, size_t size)
{
	json_auto_t *object = json_loadb(text, size, 0, NULL);
	struct row row = container_row();
	struct pod pod;

	if (!pod_parse(object, &(struct strlist){ (char *[]){ "*" }, 1 }, &pod))
		pod_describe(&pod, &row);
	pod_release(&pod);
	row_release(&row);
}

static void fuzz_engines(char *text, size_t size)
{
	struct row row = container_row();

	fuzz_file("docker/containers/" ID "/config.v2.json", text, size);
	fuzz_file("podman/overlay-containers/containers.json", text, size);
	docker_name(&(struct docker_config){ fuzz_path(""), "docker", "podman" }, &row);
	row_release(&row);
}

static void fuzz_elf(char *text, size_t size)
{
	CLEANUP(close_fd) int fd = open(fuzz_file("program", text, size), O_RDONLY | O_CLOEXEC);

	insist(runtime_from_elf(fd) < RUNTIME_COUNT);
}

static void fuzz_kernel_files(char *text, size_t size)
{
	struct cgroup_layout layout;
	struct process_stat process;
	struct cpu_reading reading;
	struct memory_stat memory;
	struct error error;

	memfiles_parse_stat(text, true, &memory);
	memfiles_parse_stat(text, false, &memory);
	memfiles_parse_parts(text, true, &(struct metrics){});
	memfiles_parse_parts(text, false, &(struct metrics){});
	cgfiles_parse_cpu_stat(text, &reading);
	procfs_parse_stat(text, &process);
	layout_open(&layout, fuzz_file("mountinfo", text, size), CGROUP_ROOT_DEFAULT, &error);
	layout_close(&layout);
}

const struct target host_targets[] = {
	{ "path", fuzz_path_names },
	{ "kubelet", fuzz_kubelet },
	{ "pod", fuzz_pod },
	{ "engines", fuzz_engines },
	{ "elf", fuzz_elf },
	{ "kernel", fuzz_kernel_files },
	{},
};
