/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The terminal, through ncurses. No byte of a name reaches it unless it is a printable character.
 */
#pragma once

#include <stdbool.h>

#include "base/error.h"

enum style {
	STYLE_PLAIN = 0,
	STYLE_BOLD = 1 << 0,
	STYLE_DIM = 1 << 1,
	STYLE_REVERSE = 1 << 2,
	STYLE_WARNING = 1 << 3,
	STYLE_ALERT = 1 << 4,
	/* Text that is too long loses its end, unless this is set. */
	STYLE_KEEP_END = 1 << 5,
	STYLE_RIGHT = 1 << 6,
};

enum key {
	PRESSED_NONE = -1,
	PRESSED_ESCAPE = 27,
	PRESSED_UP = 0x1000,
	PRESSED_DOWN,
	PRESSED_LEFT,
	PRESSED_RIGHT,
	PRESSED_PAGE_UP,
	PRESSED_PAGE_DOWN,
	PRESSED_HOME,
	PRESSED_END,
	PRESSED_ENTER,
	PRESSED_BACKSPACE,
	PRESSED_OTHER,
};

struct terminal_size {
	int rows, columns;
};

/* Returns the descriptor that keys come from, or a negative errno. */
int terminal_open(struct error *error);

/* A crash does the same. */
void terminal_close(void);

bool terminal_is_utf8(void);

/* A character, or an enum key. */
int terminal_read_key(void);

/* Begins a drawing, at the terminal's present size. */
struct terminal_size terminal_begin(void);

/* Fills @width cells. */
void terminal_put(int row, int column, int width, unsigned int style, const char *text);

void terminal_end(void);
