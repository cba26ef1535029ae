// SPDX-License-Identifier: Apache-2.0
#include "history/log_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/lines.h"
#include "base/log.h"
#include "base/object.h"
#include "base/text.h"
#include "base/units.h"
#include "format/log_fields.h"
#include "history/dedup.h"
#include "history/log_source.h"

#define IDS_KEPT (1U << 18)
#define WARNINGS_MAX 5
#define PROGRESS_US (250 * US_PER_MS)

struct reader {
	archive_visitor *visit;
	void *context;
	struct archive_counts *counts;
	struct dedup *dedup;

	const char *name;
	gzFile input; /* which reads plain files too */
	uint64_t size;
	uint64_t progress_due_us; /* zero if stderr is no terminal */
	bool progress_shown;
};

static void clear_progress(struct reader *reader)
{
	if (reader->progress_shown)
		fprintf(stderr, "\r%60s\r", "");
	reader->progress_shown = false;
}

static void show_progress(struct reader *reader)
{
	uint64_t done = MAX(gzoffset(reader->input), 0);

	if (!reader->progress_due_us || clock_monotonic_us() < reader->progress_due_us)
		return;
	reader->progress_due_us = clock_monotonic_us() + PROGRESS_US;
	reader->progress_shown = true;
	fprintf(stderr, "\rcgtide: %" PRIu64 " events", reader->counts->events);
	if (reader->size)
		fprintf(stderr, ", %" PRIu64 "%% of %s  ", done * 100 / reader->size,
			units_size(reader->size).text);
}

/* A compressed file that is cut short has still given all that it had. */
static ssize_t read_input(void *context, char *buffer, size_t size)
{
	struct reader *reader = context;
	int length = gzread(reader->input, buffer, (unsigned int)MIN(size, BIT(20)));
	int code = Z_OK;

	show_progress(reader);
	gzerror(reader->input, &code);
	if (length > 0 || code == Z_OK || code == Z_ERRNO)
		return length;
	clear_progress(reader);
	log_warning("%s: the compressed data is cut off or broken; using what came before",
		    reader->name);
	return 0;
}

/* -ENOMSG for what is no event. */
static int take_object(struct reader *reader, const json_t *object, struct error *error)
{
	int type = text_index(event_type_names, EVENT_TYPE_COUNT,
			      object_text_or_empty(object, "event"));
	struct archived event = { type, object, object_text_or_empty(object, "node"),
				  object_text_or_empty(object, "boot_id"),
				  object_text_or_empty(object, "run_id") };
	int result;

	if (log_field_id(object, "schema") > EVENT_SCHEMA)
		return error_set(error, -ENOMSG, "its schema is newer than this cgtide's");
	if (type < 0 || (type != EVENT_AGENT && !object_text(object, "cgroup")))
		return error_set(error, -ENOMSG, "not an event that this cgtide knows");
	if (log_fields_measurements(object, &event.sample, error))
		return -ENOMSG;
	if (dedup_note(reader->dedup, object_text(object, "id"), object_text(object, "run_id"),
		       log_field_id(object, "seq"))) {
		reader->counts->repeats++;
		return 0;
	}
	reader->counts->events++;
	result = log_fields_row(object, &event.row) ? error_no_memory(error) :
						      reader->visit(reader->context, &event, error);
	row_release(&event.row);
	return result;
}

/* -EBADMSG for an event that is cut off. */
static int take_line(struct reader *reader, const char *line, struct error *error)
{
	const char *start = strchr(line, '{');
	json_auto_t *object = start ? json_loads(start, 0, NULL) : NULL;

	if (object)
		return take_object(reader, object, error);
	if (start && (strstr(start, "\"schema\"") || strstr(start, "\"event\"")))
		return error_set(error, -EBADMSG, "it is cut off");
	return error_set(error, -ENOMSG, "not an event");
}

static int read_lines(struct reader *reader, struct lines *lines, struct error *error)
{
	struct archive_counts *counts = reader->counts;
	char *line;
	int result;

	while ((result = lines_next(lines, &line, error))) {
		if (result > 0)
			result = take_line(reader, line, error);
		if (!result)
			continue;
		if (result != -EBADMSG && result != -ENOMSG)
			return error_wrap(error, result, "%s", reader->name);
		++*(result == -EBADMSG ? &counts->cut_off : &counts->foreign);
		clear_progress(reader);
		if (counts->cut_off + counts->foreign <= WARNINGS_MAX)
			log_warning("%s: line %lu skipped: %s", reader->name, lines->number,
				    error->text);
	}
	return 0;
}

static int read_file(struct reader *reader, const char *path, struct error *error)
{
	bool is_stdin = strcmp(path, "-") == 0;
	int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
			    open(path, O_RDONLY | O_CLOEXEC);
	struct lines lines = {};
	struct stat status;
	int result;

	if (fd < 0)
		return error_errno(error, -errno, "cannot open %s", path);
	reader->name = is_stdin ? "stdin" : path;
	reader->size = fstat(fd, &status) ? 0 : status.st_size;
	reader->input = gzdopen(fd, "r");
	if (!reader->input) {
		close(fd);
		return error_no_memory(error);
	}
	result =
		lines_adopt(&lines, fopencookie(reader, "r", (cookie_io_functions_t){ read_input }),
			    LOG_LINE_MAX, error);
	if (!result)
		result = read_lines(reader, &lines, error);
	lines_close(&lines);
	gzclose(reader->input);
	return result;
}

int archive_read(const struct strlist *paths, archive_visitor *visit, void *context,
		 struct archive_counts *counts, struct error *error)
{
	struct reader reader = { visit, context, counts, dedup_new(IDS_KEPT) };
	int result = reader.dedup ? 0 : error_no_memory(error);

	*counts = (struct archive_counts){};
	if (isatty(STDERR_FILENO))
		reader.progress_due_us = clock_monotonic_us() + PROGRESS_US;
	for (size_t i = 0; !result && i < paths->count; i++)
		result = read_file(&reader, paths->items[i], error);
	clear_progress(&reader);
	dedup_free(reader.dedup);
	if (counts->cut_off + counts->foreign)
		log_warning("lines skipped: %" PRIu64 " cut off, %" PRIu64 " foreign",
			    counts->cut_off, counts->foreign);
	if (!result && !counts->events)
		return error_set(error, -ENODATA,
				 "the input has no event; it should be JSON from `cgtide watch`");
	return result;
}
