/* SPDX-License-Identifier: Apache-2.0 */
/* Files of other languages, built into the program. */
#pragma once

/* Defines the string @name with the text of the file at @path, from the top of the source tree. */
#define EMBED_TEXT(name, path)                                 \
	__asm__(".pushsection .rodata\n" #name ":\n"           \
		".incbin \"" path "\"\n.byte 0\n.popsection"); \
	extern const char name[] __attribute__((visibility("hidden"))) /* NOLINT(*-parentheses) */
