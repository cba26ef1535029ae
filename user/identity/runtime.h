/* SPDX-License-Identifier: Apache-2.0 */
/* The language of a process: from its program's name, else from marks that compilers leave. */
#pragma once

#include "model/programs.h"

/* Files examined already. All zero is empty. */
struct runtime_cache {
	struct runtime_file {
		dev_t device;
		ino_t inode;
		char comm[COMM_SIZE]; /* inode numbers are reused */
		enum runtime runtime;
	} files[512];
};

enum runtime runtime_of(struct runtime_cache *cache, const struct sighting *seen);

/* From an interpreter's file name, such as "python3.11". */
enum runtime runtime_from_name(const char *name);

/* From the section names of the ELF file at @fd. */
enum runtime runtime_from_elf(int fd);
