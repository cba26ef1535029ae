/* SPDX-License-Identifier: Apache-2.0 */
/* Writing an event log by hand, and reading what the views make of it. */
#pragma once

#include "agent.h"

void begin_log(void);

/* The events that follow are of another run of the agent. */
void log_restart(void);

/* Returns its path. */
const char *end_log(void);

/*
 * At so many seconds into 2026. In @row and @fields, an apostrophe stands for a quotation mark, and
 * a backtick for an apostrophe.
 */
void log_event(const char *type, int second, const char *row, const char *fields);

/* Both are in the namespace "dev". The container is called "app", and @name is its pod's. */
const char *log_pod(const char *name, const char *runtime);
const char *log_container(const char *name, const char *workload);

/* The measurements of five seconds. @more begins with a comma. */
const char *log_use(int millicores, int64_t mib, int64_t peak_mib, const char *more);

/* What a command that must succeed prints as JSON. */
json_t *report_of(const char *const *arguments);

#define REPORT(...) report_of(ARGS("report", "--format", "json", __VA_ARGS__))
#define WHY(...) report_of(ARGS("why", "--format", "json", __VA_ARGS__))

/* A page as Chromium has drawn it. It must have a chart, and no error or image. */
const char *dom_of(const char *page);
