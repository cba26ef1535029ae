// SPDX-License-Identifier: Apache-2.0
#include "compare/budget.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

static int parse_limit(const char *text, struct budget *budget, struct error *error)
{
	uint64_t whole;
	char *end;

	budget->dimension = DIMENSION_NONE;
	budget->limit = strtod(text, &end);
	if (!isdigit((unsigned char)*text) || !isfinite(budget->limit))
		return -EINVAL;
	if (!*end)
		return 0;
	if (strcmp(end + strspn(end, " "), "%") == 0) {
		budget->is_fraction = true;
		budget->limit /= 100;
		return budget->is_growth ? 0 : -EINVAL;
	}
	/* "512m" is more likely a mistyped size than minutes. */
	if (text_ends_with(text, "s") && !units_parse_duration(text, &whole, error)) {
		budget->dimension = DIMENSION_TIME;
		budget->limit = (double)whole / US_PER_S;
		return 0;
	}
	if (units_parse_size(text, &whole, error))
		return -EINVAL;
	budget->dimension = DIMENSION_SIZE;
	budget->limit = (double)whole;
	return 0;
}

int budget_parse(const char *text, struct budget *budget, struct error *error)
{
	const char *equals = strrchr(text, '=');
	const char *limit = equals ? equals + 1 + strspn(equals + 1, " ") : "";
	size_t length = equals ? equals - text : 0;

	*budget = (struct budget){ .text = text, .is_growth = *limit == '+' };
	while (length && text[length - 1] == ' ')
		length--;
	if (!length || length >= sizeof(budget->glob) ||
	    parse_limit(limit + budget->is_growth, budget, error))
		return error_set(
			error, -EINVAL,
			"\"%s\" is not GLOB=LIMIT, with a limit such as +5%%, +10Mi, 512Mi "
			"or 30s",
			text);
	text_copy(budget->glob, length + 1, text);
	return 0;
}

bool budget_covers(const struct budget *budget, const struct change *change)
{
	const struct strlist globs = { (char *[]){ (char *)budget->glob }, 1 };
	const struct figure *figure = change_figure(change);

	return !figure->word &&
	       (budget->dimension == DIMENSION_NONE || budget->dimension == figure->dimension) &&
	       (strlist_matches(&globs, figure->family) || strlist_matches(&globs, figure->key) ||
		strlist_matches(&globs, figure->identity) || strlist_matches(&globs, figure->name));
}

bool budget_is_exceeded(const struct budget *budget, const struct change *change,
			const struct tolerance *tolerance)
{
	double limit = budget->limit;

	if (!change->head || (budget->is_fraction && !change->base))
		return false;
	if (budget->is_fraction)
		limit *= fabs(change->base->value);
	else if (budget->dimension != DIMENSION_NONE)
		limit /= change->head->scale;
	/* A figure that is just at its limit is within it, however doubles round. */
	limit *= 1 + 1e-9;
	if (!budget->is_growth)
		return change->head->value > limit;
	return change_delta(change) > limit && change_is_measurable(change, tolerance);
}
