/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A random number from 0 up to 1, for spreading many agents' requests out. */
double random_fraction(void);
