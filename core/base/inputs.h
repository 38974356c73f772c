/*
 * Files that a user names for reading. A device is never opened, since that may disturb it and its
 * contents may have no end. Waiting for a pipe gives way to Ctrl-C. And the whole process remembers
 * each regular file by its inode, so that ms_file_create refuses to overwrite it under any name.
 */
#pragma once

#include <sys/stat.h>

#include "core/base/text.h"
#include "core/base/work.h"

/* What a file holds, for the commands that may replace one with another of its kind. */
typedef enum {
    MS_HOLDS_OTHER,
    MS_HOLDS_DUMP,
    MS_HOLDS_SNAPSHOTS,
    MS_HOLDS_SIZE_RECORD,
    MS_HOLDS_RECORDING, /* that only --against has read, so no snapshot depends on it */
} ms_file_contents;

/* Opens and remembers a regular file or a pipe. `fd` is set even after some errors. */
ms_error *ms_inputs_open(const char *path, int *fd, struct stat *status);
/* Reads what has come so far, waiting for at least a byte. `got` is 0 at the end. */
ms_error *ms_inputs_read(int fd, const char *path, ms_work *work, void *bytes, size_t size,
                         size_t *got);
/* Appends a whole file or pipe, up to a limit that ends an endless one. */
ms_error *ms_inputs_read_text(const char *path, ms_work *work, ms_text *out);

/* The latest call for a file decides what it holds. These ignore all but regular files. */
ms_error *ms_inputs_remember(const struct stat *file, ms_file_contents contents);
ms_error *ms_inputs_remember_path(const char *path, ms_file_contents contents);
/* Lets the file at `path` be replaced, if this is what it holds. */
void ms_inputs_allow_update(const char *path, ms_file_contents contents);
/* For the end of a process's only session. */
void ms_inputs_forget_all(void);
/* Fails if `path` leads to a file that is remembered. */
ms_error *ms_inputs_protect(const char *path);
