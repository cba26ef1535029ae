/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What cgtide costs, side by side with what it replaces. The contenders take turns within each
 * round, so that a machine whose speed drifts treats them alike. No figure passes or fails.
 */
#pragma once

#include "integration/harness/agent.h"

#define ROUNDS_MAX 512
#define REST_US (100 * MS)

/* One figure from each round. */
struct series {
	double values[ROUNDS_MAX];
	size_t count;
};

/* @usual, unless BENCH_ROUNDS says otherwise. */
int rounds(int usual);

/* The other build of cgtide that BENCH_BASELINE names, or NULL. */
const char *baseline(void);

/* Starts that build, as agent_watch() does ours. */
struct child *start_baseline(const char *const *options);

void series_add(struct series *series, double value);

/* Sorts @values, and returns the one at @fraction of the way up. */
double quantile(double *values, size_t count, double fraction);

/* Prints a line of the results, with the median and the quartiles, and returns the median. */
double series_report(struct series *series, const char *group, const char *name, const char *unit);

/* The same for a figure that is taken once. */
void report(double value, const char *group, const char *name, const char *unit);

/* Ends a process that is of no further interest, and waits until its hooks are gone. */
void dismiss(struct child *child);

void allow_many_files(void);

/* Of all its threads, in the kernel too. */
double cpu_ms(const struct child *child);

/* The path of @file in the directory of its thread called @name. */
const char *thread_file(const struct child *child, const char *name, const char *file);

/* The least that any poller must do, for cgroups that are named by the numbers below @count. */
struct child *start_minimal_poller(int count, int64_t period_us);

/* Private dirty memory, and each BPF map once: by its descriptor, and not where it is mapped. */
double footprint_mib(const struct child *child);

/* Runs so many brief jobs, each in a cgroup of its own. */
void churn(int count);

/* Stores a made-up node's past in state_dir(): for @periods, or if NULL until the size is used. */
void fill_history(const char *mebibytes, const char *rows, const char *periods);

/* Without the rest of their last pages, which in a full store are a hundredth. */
int64_t bytes_of_blocks(void);

void bench_deployed_300(void **state);
void bench_deployed_1000(void **state);
void bench_soak(void **state);
void bench_atop(void **state);
void bench_scrape_scale(void **state);
void bench_reading_scale(void **state);
void bench_stacks(void **state);
void bench_switch_hook(void **state);
void bench_slowdown(void **state);
void bench_period(void **state);
void bench_scale(void **state);
void bench_footprint(void **state);
void bench_saturation(void **state);
void bench_bursts(void **state);
void bench_events(void **state);
void bench_history_size(void **state);
void bench_history_writes(void **state);
void bench_history_reads(void **state);
void bench_report(void **state);
void bench_replay_kills(void **state);
