/* SPDX-License-Identifier: Apache-2.0 */
/* uthash and utlist, set to report a failed allocation and not to exit. */
#pragma once

#define HASH_NONFATAL_OOM 1

#include <uthash.h>
#include <utlist.h>

/* Whether the HASH_ADD*() of @item just before had the memory for it. */
#define HASH_ADDED(item) ((item)->hh.tbl != NULL)
