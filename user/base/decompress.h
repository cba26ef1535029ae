/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Reading a file that may be compressed: with gzip, or where libarchive is there, xz, zstd or
 * bzip2.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct decompress_status {
	uint64_t consumed_bytes; /* of the file itself */
	bool broken; /* the compressed data was cut off or damaged, and the stream ended there */
};

/* Takes @fd over. @status must outlive the stream. NULL without memory. */
FILE *decompress_open(int fd, struct decompress_status *status);

/* Whether libarchive is there. */
bool decompress_knows_all_formats(void);
