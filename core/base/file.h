/*
 * Files that we write. Memory holds secrets, so they are created 0600. A regular file is written
 * under a temporary name and renamed on commit, so a kill or a full disk leaves the old one whole.
 */
#pragma once

#include "core/base/scope.h"
#include "core/base/sink.h"

typedef struct ms_file {
    ms_sink sink;
    int fd;
    uint64_t room; /* bytes left before ms_file_size_limit */
    char *path;
    char *temporary; /* null when writing in place */
} ms_file;

typedef enum {
    MS_FILE_ATOMIC,
    MS_FILE_IN_PLACE,    /* truncated at once, and readable while it grows */
    MS_FILE_UNTRUNCATED, /* the same, but the caller truncates it */
} ms_file_mode;

ms_error *ms_file_create(const char *path, ms_file_mode mode, ms_file **out);
ms_error *ms_file_commit(ms_file *file);
/* Without a commit, an atomic file leaves nothing behind. */
void ms_file_close(ms_file *file);
MS_DEFINE_DROP(ms_file, ms_file_close)

/* Whether it is one of the system's libraries or headers. `path` may be null. */
bool ms_is_system_path(const char *path);

/* Debuggers do not expand "~/" in a plugin's arguments. The caller frees the result. */
char *ms_expand_home(const char *path);

/*
 * The largest file that `ulimit -f` allows. A write past it raises SIGXFSZ, which would kill the
 * debugger, so our writes fail before that.
 */
uint64_t ms_file_size_limit(void);

/* Both loop over short transfers and set errno. Reading past the end sets ENODATA. */
bool ms_pread_all(int fd, void *bytes, size_t size, uint64_t offset);
bool ms_pwrite_all(int fd, const void *bytes, size_t size, uint64_t offset);

/* Appends a whole file, even one in /proc that reports a size of 0. */
ms_error *ms_read_file(const char *path, ms_text *out);
