/* SPDX-License-Identifier: Apache-2.0 */
/* What every unit test includes. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/util.h"

#define MIB (1024 * 1024ULL)

#define TEST(test) cmocka_unit_test_teardown(test, unit_teardown)
#define unit_main(tests) (cmocka_run_group_tests_name(__FILE__, tests, NULL, NULL) != 0)

#define assert_contains(haystack, needle)                               \
	do {                                                            \
		if (!strstr(haystack, needle))                          \
			fail_msg("no \"%s\" in: %s", needle, haystack); \
	} while (0)

/* The path of @name in a directory that goes with the test. Valid until the fourth call after. */
const char *unit_path(const char *name);

/* Writes a file there, making its directories, and returns its path. NULL makes a directory. */
const char *unit_file(const char *name, const char *content);

int unit_teardown(void **state);
