// SPDX-License-Identifier: Apache-2.0
/* The kernel skips a program that is already running on the CPU, interrupted or preempted. */
#include <glob.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/timerfd.h>

#include "harness/agent.h"
#include "harness/net.h"

/* The kernel's own count, over all the agent's programs. */
static int64_t skipped_runs(const struct agent *agent)
{
	int64_t skipped = 0;
	glob_t found;

	require(!glob(text("/proc/%d/fdinfo/*", agent->child->pid), 0, NULL, &found));
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *info = slurp(found.gl_pathv[i]);

		if (info && strstr(info, "recursion_misses:"))
			skipped += number_in(found.gl_pathv[i], "recursion_misses:");
	}
	globfree(&found);
	return skipped;
}

static void close_fd(void *fd)
{
	close(*(int *)fd);
}

static int closed_at_the_end(int fd)
{
	int *kept = scratch(sizeof(*kept));

	require(fd >= 0);
	*kept = fd;
	at_teardown(close_fd, kept);
	return fd;
}

/* TCP paces its streams with soft timers, which run with interrupts on. */
static void open_paced_streams(int (*streams)[2], size_t count)
{
	int port;
	int listener = loopback_bind(&port);

	require(!setsockopt(listener, IPPROTO_TCP, TCP_MAXSEG, &(int){ 128 }, sizeof(int)));
	require(!listen(listener, 1));
	for (size_t i = 0; i < count; i++) {
		streams[i][0] = loopback_connect(port);
		streams[i][1] = closed_at_the_end(accept4(listener, NULL, NULL, SOCK_CLOEXEC));
		require(!setsockopt(streams[i][0], SOL_SOCKET, SO_MAX_PACING_RATE, &(int){ 20000 },
				    sizeof(int)));
	}
}

/* Some milliseconds of hard timers, closely and unevenly spaced. */
static void fire_timers(const int *timers, size_t count)
{
	int64_t due_ns = (now_us() + MS) * 1000;
	uint64_t expiries;

	for (size_t i = 0; i < count; i++) {
		struct itimerspec due = { .it_value = { due_ns / 1000000000,
							due_ns % 1000000000 } };

		require(!timerfd_settime(timers[i], TFD_TIMER_ABSTIME, &due, NULL));
		due_ns += 10000 + due_ns * 7 % 19997;
	}
	require(read(timers[count - 1], &expiries, sizeof(expiries)) > 0);
}

static void a_timer_that_interrupts_another_is_no_loss(void **state)
{
	struct agent *agent = agent_watch("bpf", NULL);
	int64_t deadline = now_us() + PATIENCE_US;
	char data[1024] = "";
	int streams[100][2];
	int timers[500];

	pin_self(1);
	open_paced_streams(streams, COUNT_OF(streams));
	for (size_t i = 0; i < COUNT_OF(timers); i++)
		timers[i] = closed_at_the_end(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC));
	do {
		require(now_us() < deadline);
		for (size_t i = 0; i < COUNT_OF(streams); i++) {
			recv(streams[i][1], data, sizeof(data), MSG_DONTWAIT);
			send(streams[i][0], data, sizeof(data), MSG_DONTWAIT);
		}
		fire_timers(timers, COUNT_OF(timers));
		/* Older kernels skip nothing. */
	} while (kernel_is_from("6.1") && !skipped_runs(agent));
	agent_stop(agent);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_timer_that_interrupts_another_is_no_loss),
	};

	return harness_main(tests);
}
