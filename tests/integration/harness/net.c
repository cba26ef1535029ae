// SPDX-License-Identifier: Apache-2.0
#include "net.h"

#include <arpa/inet.h>
#include <math.h>
#include <sys/socket.h>

#include "children.h"

static struct sockaddr_in loopback(int port)
{
	return (struct sockaddr_in){ AF_INET, htons(port), { htonl(INADDR_LOOPBACK) } };
}

static void close_socket(void *fd)
{
	close((int)(intptr_t)fd);
}

static int bind_any_port(int *port)
{
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct sockaddr_in address = loopback(0);
	socklen_t size = sizeof(address);

	require(!bind(fd, &address, size) && !getsockname(fd, &address, &size));
	*port = ntohs(address.sin_port);
	return fd;
}

int loopback_bind(int *port)
{
	int fd = bind_any_port(port);

	at_teardown(close_socket, (void *)(intptr_t)fd);
	return fd;
}

int free_port(void)
{
	int port;

	close(bind_any_port(&port));
	return port;
}

static int connect_to(int port)
{
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct timeval patience = { PATIENCE_US / SEC };
	struct sockaddr_in address = loopback(port);

	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	if (connect(fd, &address, sizeof(address)) == 0)
		return fd;
	close(fd);
	return -1;
}

int loopback_connect(int port)
{
	int fd = connect_to(port);

	at_teardown(close_socket, (void *)(intptr_t)fd);
	return fd;
}

void await_port(int port)
{
	int64_t deadline = now_us() + PATIENCE_US;

	while (loopback_connect(port) < 0) {
		require(now_us() < deadline);
		usleep(20 * MS);
	}
}

struct response http_get(int port, const char *path)
{
	struct response response = { 0, "", "" };
	int fd = connect_to(port);
	char *whole = NULL;
	size_t size = 0;
	FILE *stream;
	char *gap;

	if (fd < 0)
		return response;
	dprintf(fd, "GET %s HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n", path);
	stream = fdopen(fd, "r");
	require(stream);
	gap = getdelim(&whole, &size, '\0', stream) > 0 ? strstr(whole, "\r\n\r\n") : NULL;
	fclose(stream);
	at_teardown(free, whole);
	if (!gap)
		return response;
	*gap = '\0';
	return (struct response){ (int)strtol(whole + strlen("HTTP/1.0"), NULL, 10), whole,
				  gap + 4 };
}

void await_ready(int port)
{
	int64_t deadline = now_us() + PATIENCE_US;

	while (http_get(port, "/readyz").status != 200) {
		require(now_us() < deadline);
		usleep(50 * MS);
	}
}

const char *service_series(const char *family, const char *cgroup, const char *more)
{
	return text("cgtide_%s{kind=\"service\",unit=\"%s\",cgroup=\"%s\"%s}", family,
		    strrchr(cgroup, '/') + 1, cgroup, more);
}

double metric_in(const char *page, const char *series)
{
	const char *line = strstr(page, text("\n%s ", series));

	return line ? strtod(line + strlen(series) + 1, NULL) : NAN;
}

const char *await_metric(int port, const char *series, double least)
{
	int64_t deadline = now_us() + PATIENCE_US;

	for (;;) {
		const char *page = http_get(port, "/metrics").body;

		if (metric_in(page, series) >= least)
			return page;
		if (now_us() > deadline)
			fail_with("%s stays under %g in: %.6000s", series, least, page);
		usleep(50 * MS);
	}
}

void assert_promtool_accepts(const char *page)
{
	require(spit(disk_path("page"), page));
	require(child_wait(start_tool(disk_path("page"), ARGS("promtool", "check", "metrics"))) ==
		0);
	assert_string_equal(slurp(disk_path("promtool.log")), "");
}
