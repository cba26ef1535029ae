// SPDX-License-Identifier: Apache-2.0
/*
 * zlib comes first and libarchive second; each passes on what it does not know. libarchive could do
 * both, but it drops the last 64 KiB of a gzip file that is cut off, and the static build lacks it.
 */
#include "base/decompress.h"

#include <archive.h>
#include <errno.h>
#include <stdlib.h>
#include <zlib.h>

#include "base/library.h"
#include "base/util.h"

#define ARCHIVE_FUNCTIONS(each)                                                                  \
	each(new) each(support_filter_bzip2) each(support_filter_xz) each(support_filter_zstd)   \
		each(support_format_empty) each(support_format_raw) each(open) each(next_header) \
			each(data) each(free)

#define ARCHIVE_MEMBER(name) typeof(archive_read_##name) *name; /* NOLINT(*-macro-parentheses) */
#define ARCHIVE_ENTRY(name) { "archive_read_" #name, (void **)&libarchive.name },

static struct {
	ARCHIVE_FUNCTIONS(ARCHIVE_MEMBER)
} libarchive;

struct stream {
	gzFile file;
	struct archive *archive; /* NULL without the library */
	struct decompress_status *status;
	bool ended;
	int read_errno;
	char block[4096]; /* small, since zlib waits until a pipe has filled it */
};

bool decompress_knows_all_formats(void)
{
	static const struct library_function functions[] = { ARCHIVE_FUNCTIONS(ARCHIVE_ENTRY) };

	return !library_load("libarchive.so.13", functions, ARRAY_SIZE(functions));
}

/* An error ends the data, and is left in @stream. */
static ssize_t read_with_zlib(struct stream *stream, void *buffer, size_t size)
{
	int length = gzread(stream->file, buffer, (unsigned int)MIN(size, sizeof(stream->block)));
	int code = Z_OK;

	if (length <= 0)
		gzerror(stream->file, &code);
	if (code == Z_ERRNO)
		stream->read_errno = errno;
	else if (code != Z_OK)
		stream->status->broken = true;
	stream->status->consumed_bytes = MAX(gzoffset(stream->file), 0);
	return MAX(length, 0);
}

static la_ssize_t supply_block(struct archive *archive, void *context, const void **block)
{
	struct stream *stream = context;

	*block = stream->block;
	return read_with_zlib(stream, stream->block, sizeof(stream->block));
}

static ssize_t read_stream(void *context, char *buffer, size_t size)
{
	struct stream *stream = context;
	ssize_t length = 0;

	if (!stream->ended)
		length = stream->archive ? libarchive.data(stream->archive, buffer, size) :
					   read_with_zlib(stream, buffer, size);
	if (length > 0)
		return length;
	stream->ended = true;
	stream->status->broken |= length < 0;
	errno = stream->read_errno;
	return stream->read_errno ? -1 : 0;
}

static int close_stream(void *context)
{
	struct stream *stream = context;

	if (stream->archive)
		libarchive.free(stream->archive);
	gzclose(stream->file);
	free(stream);
	return 0;
}

static void start_archive(struct stream *stream)
{
	struct archive *archive = libarchive.new();
	struct archive_entry *entry;
	int result;

	stream->archive = archive;
	if (!archive)
		return;
	libarchive.support_filter_bzip2(archive);
	libarchive.support_filter_xz(archive);
	libarchive.support_filter_zstd(archive);
	libarchive.support_format_empty(archive);
	libarchive.support_format_raw(archive);
	result = libarchive.open(archive, stream, NULL, supply_block, NULL);
	if (result == ARCHIVE_OK)
		result = libarchive.next_header(archive, &entry);
	stream->ended = result != ARCHIVE_OK;
	stream->status->broken |= result < 0;
}

FILE *decompress_open(int fd, struct decompress_status *status)
{
	struct stream *stream = calloc(1, sizeof(*stream));
	FILE *file;

	*status = (struct decompress_status){};
	if (stream)
		*stream = (struct stream){ gzdopen(fd, "r"), .status = status };
	if (!stream || !stream->file) {
		free(stream);
		close(fd);
		return NULL;
	}
	if (decompress_knows_all_formats())
		start_archive(stream);
	file = fopencookie(stream, "r",
			   (cookie_io_functions_t){ read_stream, .close = close_stream });
	if (!file)
		close_stream(stream);
	return file;
}
