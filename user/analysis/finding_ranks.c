// SPDX-License-Identifier: Apache-2.0
/* Puts the findings in order, and leaves out those that repeat another. */
#include "analysis/findings.h"

#include <errno.h>
#include <stdlib.h>

#include "analysis/finding_stalls.h"
#include "analysis/finding_table.h"
#include "base/object.h"
#include "format/fields.h"

static const char *first_neighbour(const struct finding *finding)
{
	return object_text(json_array_get(json_object_get(finding->event, "neighbours"), 0),
			   "cgroup");
}

static double number_in(const struct finding *finding, const char *field)
{
	return json_number_value(json_object_get(finding->event, field));
}

/* What the findings say of one another, so that none has to be held against all the rest. */
struct relations {
	json_t *troubles; /* by place: how many findings about memory are at or below it */
	json_t *victims;  /* by a hog's cgroup: the fewest cores of a row that it kept waiting */
};

static const enum finding_kind about_memory[] = { FINDING_OOM_KILL, FINDING_LEAK, FINDING_MEMORY };

static struct row_key place_of(const struct finding *finding)
{
	return row_place_on(
		&(struct row){ .path = (char *)object_text_or_empty(finding->event, "cgroup") },
		object_text(finding->event, "node"));
}

static void relate(struct relations *relations, const struct finding *finding)
{
	const char *hog = finding->kind == FINDING_CPU_CONTENTION ? first_neighbour(finding) : NULL;
	const json_t *fewest = hog ? json_object_get(relations->victims, hog) : NULL;
	bool counts = finding->kind == FINDING_SPIKE;
	struct row_key place = place_of(finding);
	size_t length = strlen(place.text);

	if (hog && (!fewest || number_in(finding, "cpu_cores") < json_real_value(fewest)))
		json_object_set_new(relations->victims, hog,
				    json_real(number_in(finding, "cpu_cores")));
	for (size_t i = 0; i < ARRAY_SIZE(about_memory); i++)
		counts |= finding->kind == about_memory[i];
	for (; counts; counts = row_place_up(place.text, &length)) {
		place.text[length] = '\0';
		json_object_set_new_nocheck(
			relations->troubles, place.text,
			json_integer(field_number(relations->troubles, place.text) + 1));
	}
}

/* Whether another says all that there is to say of @finding. */
static bool is_repeat(const struct findings *findings, const struct relations *relations,
		      const struct finding *finding)
{
	const json_t *victim =
		json_object_get(relations->victims, object_text_or_empty(finding->event, "cgroup"));

	/* A hog waits for those that it keeps waiting too. */
	if (finding->kind == FINDING_CPU_CONTENTION)
		return victim && number_in(finding, "cpu_cores") > json_real_value(victim);
	if (finding->kind != FINDING_SPIKE)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(about_memory); i++) {
		if (finding_table_find(findings, about_memory[i], finding->workload))
			return true;
	}
	return field_number(relations->troubles, place_of(finding).text) > 1;
}

static double weight_of(const struct finding *finding)
{
	if (finding->kind == FINDING_LEAK)
		return json_object_get(finding->event, "limit_in_us") ?
			       -number_in(finding, "limit_in_us") :
			       -1e19;
	if (finding->kind >= FINDING_OOM_KILL)
		return (double)finding->count;
	return number_in(finding, "share") * (double)finding_lasted_us(finding);
}

/* What has died comes first, then what will, what is slow, and what nearly died. */
static int by_gravity(const void *left, const void *right)
{
	static const int ranks[FINDING_KINDS] = {
		[FINDING_OOM_KILL] = 3,
		[FINDING_EXIT] = 2,
		[FINDING_LEAK] = 1,
		[FINDING_SPIKE] = -1,
	};
	const struct finding *a = *(struct finding *const *)left;
	const struct finding *b = *(struct finding *const *)right;

	if (ranks[a->kind] != ranks[b->kind])
		return ranks[b->kind] - ranks[a->kind];
	if (weight_of(a) != weight_of(b))
		return weight_of(a) < weight_of(b) ? 1 : -1;
	return strcmp(a->key, b->key);
}

int findings_rank(struct findings *findings)
{
	json_auto_t *troubles = json_object();
	json_auto_t *victims = json_object();
	struct relations relations = { troubles, victims };

	findings->ranked = calloc(HASH_COUNT(findings->all) + 1, sizeof(struct finding *));
	if (!findings->ranked || !troubles || !victims)
		return -ENOMEM;
	for (const struct finding *each = findings->all; each; each = each->hh.next)
		relate(&relations, each);
	for (struct finding *each = findings->all; each; each = each->hh.next) {
		each->leaks = finding_table_find(findings, FINDING_LEAK, each->workload);
		finding_stalls_settle(each);
		if (!is_repeat(findings, &relations, each))
			findings->ranked[findings->count++] = each;
	}
	qsort(findings->ranked, findings->count, sizeof(struct finding *), by_gravity);
	return 0;
}
