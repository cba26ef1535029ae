/* SPDX-License-Identifier: Apache-2.0 */
/* A secret, kept in a file of one line. */
#pragma once

#include "base/error.h"

#define TOKEN_MAX 8192

/* Leaves @token as it was if it fails. The @error repeats neither the file's text nor its path. */
int token_read(const char *path, char token[TOKEN_MAX + 1], struct error *error);
