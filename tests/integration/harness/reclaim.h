/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Tests that need their page cache or slab to stay where they put it. A host with DAMON or another
 * proactive reclaimer may at any moment evict clean pages, and make dirty ones active. Such a test
 * starts again if a figure is out of bounds and the kernel's counters show such reclaim.
 */
#pragma once

#include "harness.h"

struct cache_test {
	void (*run)(void **source);
	const char *source;
};

void cache_test_run(void **state);

#define CACHE_TEST_NAMED(name, test, source)                                 \
	{                                                                    \
		name, cache_test_run, NULL, harness_teardown,                \
			(void *)(&(const struct cache_test){ test, source }) \
	}
#define CACHE_TEST(test) CACHE_TEST_NAMED(#test, test, NULL)
#define SOURCE_CACHE_TEST(test, source) CACHE_TEST_NAMED(#test " (" source ")", test, source)
#define EACH_SOURCE_CACHE_TEST(test) \
	SOURCE_CACHE_TEST(test, "bpf"), SOURCE_CACHE_TEST(test, "cgroupfs")
