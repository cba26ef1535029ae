/* SPDX-License-Identifier: Apache-2.0 */
/* What every integration test needs. All that a test makes or starts is undone when it ends. */
#pragma once

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include <cmocka.h>

#define MIB (1024 * 1024LL)
#define MS 1000LL
#define SEC 1000000LL

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define ARGS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Only a bound for what has gone wrong: no test passes or fails by its speed. */
#define PATIENCE_US (60 * SEC)

/* A test, and one whose state is the name of a source. */
#define TEST(test) cmocka_unit_test_teardown(test, harness_teardown)
#define SOURCE_TEST(test, source)                                                     \
	{                                                                             \
#test " (" source ")", test, NULL, harness_teardown, (void *)(source) \
	}
#define EACH_SOURCE_TEST(test) SOURCE_TEST(test, "bpf"), SOURCE_TEST(test, "cgroupfs")

/* Runs the tests in a child, so that the cgroups are removed even if that is killed. */
#define harness_main(tests) harness_run(tests, COUNT_OF(tests))
int harness_run(const struct CMUnitTest *tests, size_t count);
int harness_teardown(void **state);

/* Ends the program unless it is in a guest: for tests that change the whole machine. */
void harness_require_guest(void);

/* Both end the test. A skip is a failure in CI. */
void harness_skip(const char *reason) __attribute__((noreturn));
void harness_fail(const char *file, int line, const char *message) __attribute__((noreturn));

/* The end of the file at @path is shown if this test fails. */
void harness_keep_evidence(const char *path);

/* Has @call called first if this test fails by a figure that is out of its bounds. */
void harness_before_failing(void (*call)(const char *message));

#define fail_with(...) harness_fail(__FILE__, __LINE__, text(__VA_ARGS__))

#define require(condition)                                       \
	do {                                                     \
		if (!(condition))                                \
			fail_with("%s (errno: %m)", #condition); \
	} while (0)

#define assert_between(value, low, high) \
	harness_between(value, low, high, #value, __FILE__, __LINE__)
/* @value comes first, since it may wait for a sample that the kernel's figure must follow. */
#define assert_near(value, expected, tolerance)                                        \
	do {                                                                           \
		int64_t value_ = (value);                                              \
		harness_near(value_, expected, tolerance, #value, __FILE__, __LINE__); \
	} while (0)
#define assert_contains(haystack, needle) harness_contains(haystack, needle, __FILE__, __LINE__)

void harness_between(int64_t value, int64_t low, int64_t high, const char *what, const char *file,
		     int line);
/* With TEST_VERBOSE set, also prints the error that it measured. */
void harness_near(int64_t value, int64_t expected, int64_t tolerance, const char *what,
		  const char *file, int line);
void harness_contains(const char *haystack, const char *needle, const char *file, int line);

/* Runs @undo(@what) when the test ends, latest first. */
void at_teardown(void (*undo)(void *what), void *what);

/* Zeroed memory, and a formatted string. Both last until the test ends. */
void *scratch(size_t size);
const char *text(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A path for a new file or directory on disk, and for one in tmpfs. */
const char *disk_path(const char *name);
const char *tmpfs_path(const char *name);

/* NULL if it cannot be read. */
const char *slurp(const char *path);
bool spit(const char *path, const char *content);

/* Waits until there is a file at @path that contains @content. */
void await_content(const char *path, const char *content);

/* The number after @key at the start of a line of the file, or its first number for "". */
int64_t number_in(const char *path, const char *key);

/* The size of a storm: @count, or TEST_SCALE percent of it, which saves minutes in a guest. */
int scaled(int count);

/* Whether this is Linux @version or later. */
bool kernel_is_from(const char *version);

int64_t now_us(void);
int64_t wall_us(void);
int64_t tick_us(void);

/* Sets the wall clock, which only a guest may do. */
void step_clock(int64_t seconds);
