// SPDX-License-Identifier: Apache-2.0
#include "top/terminal.h"

#include <curses.h>
#include <errno.h>
#include <langinfo.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <wchar.h>

#include "base/log.h"
#include "base/text.h"

#define TEXT_MAX 1024
#define ESCAPE_WAIT_MS 50

enum {
	PAIR_WARNING = 1,
	PAIR_ALERT,
};

static const int fatal_signals[] = { SIGQUIT, SIGILL,  SIGABRT, SIGBUS,	 SIGFPE,
				     SIGSEGV, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU };

/* ncurses has one current screen, so this has nothing to be a member of. */
static SCREEN *screen;
static FILE *keyboard;
static bool coloured;

static void on_fatal_signal(int signal)
{
	endwin(); /* NOLINT(*-signal-handler,cert-sig30-c): the process is lost anyway */
	raise(signal);
}

static void start_colours(void)
{
	const char *refusal = getenv("NO_COLOR");

	coloured = !(refusal && *refusal) && has_colors() && start_color() == OK &&
		   use_default_colors() == OK;
	if (!coloured)
		return;
	init_pair(PAIR_WARNING, COLOR_YELLOW, -1);
	init_pair(PAIR_ALERT, COLOR_RED, -1);
}

int terminal_open(struct error *error)
{
	/* Only the character set: any more could turn decimal points into commas. */
	setlocale(LC_CTYPE, "");
	keyboard = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
	if (!keyboard)
		return error_errno(error, -errno, "cannot read keys; --once needs none");
	screen = newterm(NULL, stdout, keyboard);
	/* A node seldom knows the terminal of whoever has logged in to it. */
	if (!screen)
		screen = newterm("xterm", stdout, keyboard);
	if (!screen)
		return error_set(error, -ENOTTY,
				 "there is no terminfo for $TERM; --once needs none");
	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++)
		sigaction(fatal_signals[i],
			  &(struct sigaction){ .sa_handler = on_fatal_signal,
					       .sa_flags = SA_RESETHAND },
			  NULL);
	log_mute(true);
	cbreak();
	noecho();
	nodelay(stdscr, true);
	keypad(stdscr, true);
	set_escdelay(ESCAPE_WAIT_MS);
	curs_set(0);
	start_colours();
	return fileno(keyboard);
}

void terminal_close(void)
{
	if (screen) {
		endwin();
		for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++)
			signal(fatal_signals[i], SIG_DFL);
		delscreen(screen);
	}
	if (keyboard && keyboard != stdin)
		fclose(keyboard);
	screen = NULL;
	keyboard = NULL;
	log_mute(false);
}

bool terminal_is_utf8(void)
{
	return strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

int terminal_read_key(void)
{
	static const int keys[][2] = {
		{ ERR, PRESSED_NONE },
		{ KEY_UP, PRESSED_UP },
		{ KEY_DOWN, PRESSED_DOWN },
		{ KEY_LEFT, PRESSED_LEFT },
		{ KEY_RIGHT, PRESSED_RIGHT },
		{ KEY_PPAGE, PRESSED_PAGE_UP },
		{ KEY_NPAGE, PRESSED_PAGE_DOWN },
		{ KEY_HOME, PRESSED_HOME },
		{ KEY_END, PRESSED_END },
		{ KEY_ENTER, PRESSED_ENTER },
		{ '\n', PRESSED_ENTER },
		{ KEY_BACKSPACE, PRESSED_BACKSPACE },
		{ '\b', PRESSED_BACKSPACE },
		{ 0x7f, PRESSED_BACKSPACE },
	};
	int key = getch();

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		if (keys[i][0] == key)
			return keys[i][1];
	}
	return key > 0xff ? PRESSED_OTHER : key;
}

struct terminal_size terminal_begin(void)
{
	struct winsize size;

	if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_row && size.ws_col &&
	    is_term_resized(size.ws_row, size.ws_col))
		resizeterm(size.ws_row, size.ws_col);
	erase();
	return (struct terminal_size){ LINES, COLS };
}

/* Returns how many characters, and gives the @cells that they take. */
static size_t widen(const char *text, wchar_t wide[TEXT_MAX], int *cells)
{
	char printable[TEXT_MAX];
	size_t count = 0;

	*cells = 0;
	for (text = text_printable(printable, sizeof(printable), text); *text; count++) {
		int length = mbtowc(&wide[count], text, MB_CUR_MAX);

		if (length <= 0 || wcwidth(wide[count]) <= 0)
			wide[count] = L'?';
		text += MAX(length, 1);
		*cells += wcwidth(wide[count]);
	}
	return count;
}

static attr_t attributes_of(unsigned int style)
{
	attr_t attributes = (style & (STYLE_BOLD | STYLE_ALERT) ? A_BOLD : 0) |
			    (style & STYLE_DIM ? A_DIM : 0) |
			    (style & STYLE_REVERSE ? A_REVERSE : 0);

	if (coloured && style & (STYLE_WARNING | STYLE_ALERT))
		attributes |= COLOR_PAIR(style & STYLE_ALERT ? PAIR_ALERT : PAIR_WARNING);
	return attributes;
}

void terminal_put(int row, int column, int width, unsigned int style, const char *text)
{
	wchar_t wide[TEXT_MAX];
	wchar_t *first = wide;
	int cells;
	size_t count = widen(text, wide, &cells);
	bool cut;

	width = MIN(width, COLS - column);
	if (width <= 0 || row < 0 || row >= LINES)
		return;
	for (cut = cells > width; count && cells + cut > width; count--)
		cells -= wcwidth(style & STYLE_KEEP_END ? *first++ : first[count - 1]);
	attrset(attributes_of(style));
	mvhline(row, column, ' ' | attributes_of(style), width);
	move(row, column + (style & STYLE_RIGHT ? width - cells - cut : 0));
	if (cut && style & STYLE_KEEP_END)
		addch('~');
	if (count)
		addnwstr(first, (int)count);
	if (cut && !(style & STYLE_KEEP_END))
		addch('~');
}

void terminal_end(void)
{
	refresh();
}
