// SPDX-License-Identifier: Apache-2.0
#include "base/random.h"

#include <stdint.h>
#include <sys/random.h>

double random_fraction(void)
{
	uint16_t random = 0;

	return getrandom(&random, sizeof(random), 0) > 0 ? random / 65536.0 : 0;
}
