// SPDX-License-Identifier: Apache-2.0
#include "profile/inquest.h"

#include <string.h>

#include "format/fields.h"
#include "profile/deps.h"
#include "profile/objects.h"
#include "profile/trial.h"

int inquest_open(struct inquest *inquest, unsigned int inquiries, struct error *error)
{
	inquest->inquiries = inquiries;
	return inquiries ? shims_open(&inquest->shims, error) : 0;
}

/* What the shims are to do; empty for nothing. */
static const char *task_of(const struct inquest *inquest)
{
	if (inquest->inquiries & INQUIRE_DEPS)
		return "deps";
	if (inquest->inquiries & INQUIRE_OBJECTS)
		return "objects";
	return inquest->inquiries && !inquest->pages ? "generations" : "";
}

int inquest_begin(struct inquest *inquest, const struct traced *traced, struct error *error)
{
	int result = 0;

	if (traced && inquest->inquiries & INQUIRE_GENERATIONS)
		result = generations_open(traced_cgroup_id(traced), &inquest->pages, error);
	if (result || !inquest->inquiries)
		return result;
	return shims_instruct(&inquest->shims, task_of(inquest), inquest->pages, error);
}

void inquest_tick(struct inquest *inquest, uint64_t now_us)
{
	if (inquest->pages) {
		generations_advance(inquest->pages, now_us);
		if (shims_are_ending(&inquest->shims)) {
			generations_expect_exit(inquest->pages);
			shims_let_end(&inquest->shims);
		}
	}
}

json_t *inquest_method(const struct inquest *inquest, bool traced)
{
	const char *task = task_of(inquest);

	return json_sprintf("%s%s%s", method_names[traced ? METHOD_BPF : METHOD_PROC],
			    *task ? "+" : "", task);
}

void inquest_report_pages(struct inquest *inquest, json_t *report)
{
	if (inquest->pages)
		json_object_set_new(report, "generations", generations_report(inquest->pages));
}

/* Launchers and workers run the same runtime as the application, but load less. */
static void keep_heaviest(json_t *by_runtime, const char *runtime, json_t *found,
			  const char *weight)
{
	const json_t *kept = json_object_get(by_runtime, runtime);

	if (found && (!kept || field_number(found, weight) > field_number(kept, weight)))
		json_object_set(by_runtime, runtime, found);
	json_decref(found);
}

void inquest_report(struct inquest *inquest, uint64_t cut_off_bytes, json_t *report)
{
	const char *task = task_of(inquest);
	json_auto_t *found = json_object();
	struct strlist paths = {};
	struct trace trace;

	if (*task)
		shims_list_traces(&inquest->shims, &paths);
	for (size_t i = 0; i < paths.count; i++) {
		if (trace_open(&trace, paths.items[i]))
			continue;
		if (inquest->inquiries & INQUIRE_DEPS)
			keep_heaviest(found, trace.runtime, deps_read(&trace, cut_off_bytes),
				      "total_bytes");
		else if (inquest->inquiries & INQUIRE_OBJECTS)
			keep_heaviest(found, trace.runtime, objects_read(&trace), "retained_bytes");
		else
			keep_heaviest(found, trace.runtime, generations_read(&trace),
				      "alive_bytes");
		trace_close(&trace);
	}
	strlist_clear(&paths);
	if (json_object_size(found))
		json_object_set(report, task,
				strcmp(task, "generations") == 0 ? json_object_get(found, "ruby") :
								   found);
}

void inquest_close(struct inquest *inquest)
{
	generations_close(inquest->pages);
	shims_close(&inquest->shims);
}
