// SPDX-License-Identifier: Apache-2.0
#include "analysis/histogram.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LEVEL_RATIO 1.02

struct level {
	double number;
	double highest;
	double weight;
};

int histogram_add(struct histogram *histogram, double value, double weight)
{
	double number = ceil(log(fmax(value, 1e-3)) / log(LEVEL_RATIO));
	struct level *levels = histogram->levels;
	size_t index = 0;

	if (weight <= 0)
		return 0;
	while (index < histogram->count && levels[index].number < number)
		index++;
	if (index == histogram->count || levels[index].number > number) {
		levels = reallocarray(levels, histogram->count + 1, sizeof(*levels));
		if (!levels)
			return -ENOMEM;
		memmove(levels + index + 1, levels + index,
			(histogram->count++ - index) * sizeof(*levels));
		levels[index] = (struct level){ number };
		histogram->levels = levels;
	}
	levels[index].highest = fmax(levels[index].highest, value);
	levels[index].weight += weight;
	histogram->total += weight;
	return 0;
}

double histogram_quantile(const struct histogram *histogram, double share)
{
	double wanted = histogram->total * share;

	for (size_t i = 0; i < histogram->count; i++) {
		wanted -= histogram->levels[i].weight;
		if (wanted <= 0 || i + 1 == histogram->count)
			return histogram->levels[i].highest;
	}
	return 0;
}

void histogram_release(struct histogram *histogram)
{
	free(histogram->levels);
}
