/* SPDX-License-Identifier: Apache-2.0 */
/* The kernel's small text files. Functions that return int give zero or a negative errno. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Reads what fits from the start of @fd, in one call, as a string. */
int file_reread(int fd, char *buffer, size_t size);

/* The same for @path, which is relative to @dir_fd. */
int file_read(int dir_fd, const char *path, char *buffer, size_t size);

/* Writes @text, in one call, to a file that exists. */
int file_write(int dir_fd, const char *path, const char *text);

/* The unsigned number that @text starts with, after any blanks. False for "max" or "-1". */
bool file_number(const char *text, uint64_t *value);

/* The number on the line that starts with @key and a blank. */
bool file_field(const char *text, const char *key, uint64_t *value);

/* Whether a list such as "0-3,8" includes @number. */
bool file_list_has(const char *list, uint64_t number);

/* Whether both paths lead to one regular file. */
bool file_is_same(const char *path, const char *other);
