// SPDX-License-Identifier: Apache-2.0
/* A page of /metrics that is larger than a socket's buffers, and the clients that fetch it. */
#include <sys/socket.h>

#include "integration/harness/agent.h"
#include "integration/harness/net.h"

#define ROWS 300
#define LAST_FAMILY "\ncgtide_agent_losses_total{"

static int port;

static const char *row(int number)
{
	return cgroup_make(text("%0250d/%0250d/%0250d", 0, 0, number));
}

static struct agent *listen_to_many_rows(void)
{
	struct agent *agent;

	for (int i = 0; i < ROWS; i++)
		row(i);
	port = free_port();
	agent = agent_watch("bpf",
			    ARGS("--period", "200ms", "--listen", text("127.0.0.1:%d", port)));
	await_ready(port);
	return agent;
}

static int count_in(const char *page, const char *part)
{
	const char *end = page + strlen(page);
	int count = 0;

	while ((page = memmem(page, end - page, part, strlen(part))) && page++)
		count++;
	return count;
}

/* With the two cgroups above them. promtool refuses a family or a line that is broken. */
static void assert_has_every_row(const char *page)
{
	assert_between(strlen(page), 6 * MIB, INT64_MAX);
	assert_int_equal(count_in(page, "\ncgtide_cpu_usage_seconds_total{"), ROWS + 2);
	assert_int_equal(count_in(page, "\ncgtide_memory_working_set_bytes{"), ROWS + 2);
	assert_int_equal(count_in(page, "\ncgtide_oom_kills_total{"), ROWS + 2);
	assert_between(count_in(page, LAST_FAMILY), 1, INT64_MAX);
	assert_promtool_accepts(page);
}

/* Returns once the answer has begun. */
static int ask(const char *request)
{
	int fd = loopback_connect(port);
	char first;

	dprintf(fd, "%s", request);
	require(recv(fd, &first, 1, MSG_PEEK) == 1);
	return fd;
}

/* Reads until the agent closes the connection. */
static const char *body_from(int fd)
{
	const size_t room = 32 * MIB;
	char *whole = scratch(room + 1);
	size_t size = 0;
	ssize_t more;

	while ((more = read(fd, whole + size, room - size)) > 0)
		size += more;
	require(more == 0 && strstr(whole, "\r\n\r\n"));
	return strstr(whole, "\r\n\r\n") + 4;
}

static void each_kind_of_client_gets_all_of_it(void **state)
{
	struct agent *agent = listen_to_many_rows();
	const char *url = text("http://127.0.0.1:%d/metrics", port);

	require(!child_wait(
		start_tool("/dev/null", ARGS("curl", "-sSf", "-w", "%{num_connects} ", "-o",
					     disk_path("one"), url, "-o", disk_path("two"), url))));
	assert_string_equal(slurp(disk_path("curl.log")), "1 0 ");
	assert_has_every_row(slurp(disk_path("one")));
	assert_has_every_row(slurp(disk_path("two")));
	assert_has_every_row(http_get(port, "/metrics").body);
	assert_has_every_row(
		body_from(ask("GET /metrics HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n")));
	assert_string_equal(body_from(ask("HEAD /metrics HTTP/1.0\r\n\r\n")), "");
	agent_stop(agent);
}

/* As `nc -N` and socat do. */
static void a_client_may_close_its_side_after_asking(void **state)
{
	struct agent *agent = listen_to_many_rows();
	int fd = ask("GET /metrics HTTP/1.0\r\n\r\n");

	require(!shutdown(fd, SHUT_WR));
	assert_has_every_row(body_from(fd));
	agent_stop(agent);
}

static void a_slow_client_gets_the_moment_at_which_it_asked(void **state)
{
	struct agent *agent = listen_to_many_rows();
	int slow = ask("GET /metrics HTTP/1.0\r\n\r\n");

	await_metric(port, text("cgtide_oom_kills_total{kind=\"cgroup\",cgroup=\"%s\"}", row(ROWS)),
		     0);
	assert_has_every_row(body_from(slow));
	agent_stop(agent);
}

/* Some leave, some are pushed out by newer ones, and the rest are still there at the stop. */
static void clients_that_never_finish_leave_nothing_behind(void **state)
{
	struct agent *agent;

	cgtide_use_build("TEST_SANITIZED_BINARY");
	agent = listen_to_many_rows();
	for (int i = 0; i < 100; i++) {
		int fd = ask(text("GET /metrics HTTP/1.%d\r\nHost: x\r\n\r\n", i % 2));

		/* Unread data makes this a reset. The number stays taken until the teardown. */
		if (i % 5 == 0)
			require(dup2(STDERR_FILENO, fd) == fd);
	}
	assert_has_every_row(http_get(port, "/metrics").body);
	agent_stop(agent);
	assert_null(strstr(agent_stderr(agent), "Sanitizer"));
}

static void the_page_is_never_held_whole(void **state)
{
	struct agent *agent;
	const char *status;
	int64_t before_kib;
	int64_t page_bytes;

	cgtide_do_without_sanitizers();
	agent = listen_to_many_rows();
	status = text("/proc/%d/status", agent->child->pid);
	before_kib = number_in(status, "RssAnon:");
	page_bytes = (int64_t)strlen(http_get(port, "/metrics").body);
	ask("GET /metrics HTTP/1.0\r\n\r\n");
	assert_between((number_in(status, "RssAnon:") - before_kib) * 1024, 0, page_bytes / 2);
	agent_stop(agent);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(each_kind_of_client_gets_all_of_it),
		TEST(a_client_may_close_its_side_after_asking),
		TEST(a_slow_client_gets_the_moment_at_which_it_asked),
		TEST(clients_that_never_finish_leave_nothing_behind),
		TEST(the_page_is_never_held_whole),
	};

	return harness_main(tests);
}
