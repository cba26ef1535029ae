/* SPDX-License-Identifier: Apache-2.0 */
/* What a run finds out beyond its totals: dependencies, objects and generations. */
#pragma once

#include "profile/generations.h"
#include "profile/shims.h"
#include "profile/traced.h"

/* Zero it first. */
struct inquest {
	unsigned int inquiries;
	struct shims shims;
	struct generations *pages; /* NULL without BPF */
};

/* Before the command is forked, as it needs the shims' environment. Close @inquest in any case. */
int inquest_open(struct inquest *inquest, unsigned int inquiries, struct error *error);

/* Before the command starts. @traced is NULL without BPF. */
int inquest_begin(struct inquest *inquest, const struct traced *traced, struct error *error);

void inquest_tick(struct inquest *inquest, uint64_t now_us);

/* A new string such as "proc+deps", since each shim changes the totals in its own way. */
json_t *inquest_method(const struct inquest *inquest, bool traced);

/* The first is for the moment that the run ends, the second for when its processes have. */
void inquest_report_pages(struct inquest *inquest, json_t *report);
void inquest_report(struct inquest *inquest, uint64_t cut_off_bytes, json_t *report);

void inquest_close(struct inquest *inquest);
