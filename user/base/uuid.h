/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

struct uuid {
	char text[37];
};

/* A random, version 4 UUID. */
struct uuid uuid_new(void);
