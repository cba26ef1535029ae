// SPDX-License-Identifier: Apache-2.0
#include "base/outfile.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"

int outfile_open(struct outfile *outfile, const char *path, struct error *error)
{
	if (!path)
		return 0;
	outfile->path = path;
	outfile->is_new = strcmp(path, "-") != 0 && access(path, F_OK);
	outfile->file = strcmp(path, "-") == 0 ? stdout : fopen(path, "ae");
	return outfile->file ? 0 : error_errno(error, -errno, "cannot write %s", path);
}

FILE *outfile_begin(struct outfile *outfile)
{
	struct stat status;

	outfile->is_new = false;
	if (!outfile->file || outfile->file == stdout || text_after(outfile->path, "/dev/std") ||
	    fstat(fileno(outfile->file), &status) || !S_ISREG(status.st_mode))
		return outfile->file;
	/* By its name again, as the command may have cleaned its directory out meanwhile. */
	fclose(outfile->file);
	outfile->file = fopen(outfile->path, "we");
	outfile->failure = outfile->file ? 0 : errno;
	return outfile->file;
}

int outfile_close(struct outfile *outfile, struct error *error)
{
	FILE *file = outfile->file;

	if (file && (fflush(file) || ferror(file)))
		outfile->failure = errno ? errno : EIO;
	if (file && file != stdout && fclose(file))
		outfile->failure = errno;
	if (file && outfile->is_new)
		unlink(outfile->path);
	outfile->file = NULL;
	if (!outfile->failure || outfile->failure == EPIPE)
		return 0;
	return error_errno(error, -outfile->failure, "cannot write %s",
			   file == stdout ? "to stdout" : outfile->path);
}
