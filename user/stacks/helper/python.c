// SPDX-License-Identifier: Apache-2.0
#include "stacks/helper/python.h"

#include <limits.h>
#include <uchar.h>

#include "base/util.h"
#include "stacks/frames.h"

#define OFFSETS_COOKIE "xdebugpy"
#define OFFSETS_FREE_THREADED 2
#define OFFSETS_WORDS 64

/* The kinds of entry in a table of lines; see CPython's InternalDocs/code_objects.md. */
enum {
	LINES_ONE_LINE = 10,
	LINES_NO_COLUMNS = 13,
	LINES_LONG = 14,
	LINES_NONE = 15,
};

/* From 3.13, _PyRuntime begins with the offsets. All before ascii_text are then their indexes. */
/* clang-format off */
static const struct python_layout layouts[] = {
	[11] = {
		.first_interpreter = 40, .first_thread = 16,
		.next_thread = 8, .thread_id = 160, .thread_frame = 56,
		.previous_frame = 48, .frame_code = 32, .frame_instruction = 56, .frame_owner = 69,
		.code_file = 112, .code_name = 128, .code_lines = 136,
		.code_first_line = 72, .code_instructions = 184,
		.ascii_text = 48, .wider_text = 24,
		.has_cframe = true, .cframe_frame = 8,
	},
	[12] = {
		.first_interpreter = 40, .first_thread = 72,
		.next_thread = 8, .thread_id = 144, .thread_frame = 56,
		.previous_frame = 8, .frame_code = 0, .frame_instruction = 56, .frame_owner = 70,
		.code_file = 112, .code_name = 128, .code_lines = 136,
		.code_first_line = 68, .code_instructions = 192,
		.ascii_text = 40, .wider_text = 16,
		.has_cframe = true, .cframe_frame = 0,
	},
	[13] = {
		.first_interpreter = 5, .first_thread = 9,
		.next_thread = 21, .thread_id = 25, .thread_frame = 23,
		.previous_frame = 29, .frame_code = 30, .frame_instruction = 31, .frame_owner = 33,
		.code_file = 35, .code_name = 37, .code_lines = 38,
		.code_first_line = 39, .code_instructions = 43,
		.ascii_text = 40, .wider_text = 16,
	},
	[14] = {
		.first_interpreter = 5, .first_thread = 9,
		.next_thread = 24, .thread_id = 28, .thread_frame = 26,
		.previous_frame = 32, .frame_code = 33, .frame_instruction = 34, .frame_owner = 36,
		.code_file = 40, .code_name = 42, .code_lines = 43,
		.code_first_line = 44, .code_instructions = 48,
		.ascii_text = 40, .wider_text = 16,
	},
};
/* clang-format on */

static bool look_up_offsets(const struct object *object, uint64_t runtime,
			    struct python_layout *layout)
{
	__u16 *const fields[] = {
		&layout->first_interpreter, &layout->first_thread,	&layout->next_thread,
		&layout->thread_id,	    &layout->thread_frame,	&layout->previous_frame,
		&layout->frame_code,	    &layout->frame_instruction, &layout->frame_owner,
		&layout->code_file,	    &layout->code_name,		&layout->code_lines,
		&layout->code_first_line,   &layout->code_instructions,
	};
	uint64_t words[OFFSETS_WORDS];

	if (!object_read(object, runtime, words, sizeof(words)) ||
	    memcmp(words, OFFSETS_COOKIE, sizeof(words[0])) != 0 || words[OFFSETS_FREE_THREADED])
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		*fields[i] = words[*fields[i]];
	return true;
}

static bool read_layout(const struct mapping *mapping, struct python_layout *layout)
{
	uint64_t runtime = object_variable(mapping->object, "_PyRuntime");
	uint64_t version_at = runtime ? object_variable(mapping->object, "Py_Version") : 0;
	uint64_t version;
	size_t minor;

	if (!version_at || !object_read(mapping->object, version_at, &version, sizeof(version)))
		return false;
	minor = (version >> 16) - 0x300;
	if (minor >= ARRAY_SIZE(layouts) || !layouts[minor].ascii_text)
		return false;
	*layout = layouts[minor];
	layout->runtime = runtime + mapping->bias;
	return layout->has_cframe || look_up_offsets(mapping->object, runtime, layout);
}

bool python_find(struct space *space, struct python_layout *layout)
{
	for (size_t i = 0; i < space->count; i++) {
		const struct mapping *mapping = &space->mappings[i];

		/* It is in a library, or else in the program, which is mapped first. */
		if (mapping->object && (!i || strstr(mapping->place.name, "python")) &&
		    read_layout(mapping, layout)) {
			space->interpreter = mapping->object;
			return true;
		}
	}
	return false;
}

static const char *to_utf8(const struct python_text *text, char out[FRAME_TEXT_MAX])
{
	size_t width = MIN(MAX(text->width, 1), sizeof(char32_t));
	size_t length = 0;

	for (size_t i = 0; i + width <= MIN(text->size, sizeof(text->bytes)) &&
			   length + MB_LEN_MAX < FRAME_TEXT_MAX;
	     i += width) {
		char32_t character = 0;
		size_t size;

		memcpy(&character, text->bytes + i, width);
		size = c32rtomb(out + length, character, &(mbstate_t){});
		length += size == (size_t)-1 ? 0 : size;
	}
	out[length] = '\0';
	return out;
}

/* Six bits a byte, with the sign in the lowest. */
static int32_t scan_signed(const uint8_t *next, const uint8_t *end)
{
	uint32_t value = 0;

	for (unsigned int shift = 0; next < end && shift < 30; shift += 6) {
		value |= (*next & 63U) << shift;
		if (!(*next++ & 64))
			break;
	}
	return value & 1 ? -(int32_t)(value >> 1) : (int32_t)(value >> 1);
}

/* Only an entry's first byte has its high bit set. Zero if the part that was copied ends first. */
static uint32_t line_of(const struct python_frame *frame)
{
	const uint8_t *end = frame->lines + sizeof(frame->lines);
	uint32_t line = frame->first_line;
	uint32_t covered = 0;

	for (const uint8_t *next = frame->lines; next < end; next++) {
		unsigned int kind = *next >> 3 & 15;

		if (!(*next & 128))
			continue;
		if (kind == LINES_NO_COLUMNS || kind == LINES_LONG)
			line += scan_signed(next + 1, end);
		else if (kind >= LINES_ONE_LINE && kind != LINES_NONE)
			line += kind - LINES_ONE_LINE;
		covered += 2 * ((*next & 7) + 1);
		/* A frame that has not begun is just before its first instruction. */
		if ((int32_t)frame->instruction < (int32_t)covered)
			return line;
	}
	return 0;
}

void python_add_frame(const struct python_frame *sampled, struct bytes *frames)
{
	char name[FRAME_TEXT_MAX];
	char file[FRAME_TEXT_MAX];

	frames_add(frames, &(struct frame){ to_utf8(&sampled->name, name),
					    to_utf8(&sampled->file, file), line_of(sampled) });
}
