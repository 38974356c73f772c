#include "core/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "core/base/array.h"
#include "core/base/inputs.h"
#include "core/base/swallowed.h"

bool ms_is_system_path(const char *path)
{
    static const char *const folders[] = {"/usr/include/", "/usr/lib/", "/usr/lib64/", "/lib/",
                                          "/lib64/"};
    for (size_t i = 0; path && i < MS_COUNT(folders); i++)
        if (ms_starts_with(path, folders[i]))
            return true;
    /* Clang finds libstdc++ through /usr/bin/../lib/gcc. */
    return path && strstr(path, "/include/c++/");
}

char *ms_expand_home(const char *path)
{
    const char *home = getenv("HOME");
    char *expanded;
    if (!home || !ms_starts_with(path, "~/"))
        return strdup(path);
    return asprintf(&expanded, "%s%s", home, path + 1) < 0 ? NULL : expanded;
}

uint64_t ms_file_size_limit(void)
{
    struct rlimit limit;
    bool limited = getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
    return limited ? limit.rlim_cur : UINT64_MAX;
}

static ms_error *write_bytes(void *context, const char *bytes, size_t size)
{
    ms_file *file = context;
    if (size > file->room) {
        errno = EFBIG;
        return ms_fail_errno("cannot write '%s'", file->path);
    }
    file->room -= size;
    while (size) {
        ssize_t written = write(file->fd, bytes, size);
        if (written < 0 && errno == EINTR)
            continue;
        if (written < 0)
            return ms_fail_errno("cannot write '%s'", file->path);
        bytes += written;
        size -= (size_t)written;
    }
    return NULL;
}

static ms_error *open_temporary(ms_file *file)
{
    /* Renaming over a symbolic link would replace the link, not the file behind it. */
    char *resolved = realpath(file->path, NULL);
    if (!resolved && errno == ENOMEM)
        return &ms_no_memory;
    if (resolved) {
        free(file->path);
        file->path = resolved;
    }
    MS_AUTO_FREE char *name = NULL;
    if (asprintf(&name, "%s.XXXXXX", file->path) < 0) {
        name = NULL;
        return &ms_no_memory;
    }
    file->fd = mkostemp(name, O_CLOEXEC);
    if (file->fd >= 0)
        file->temporary = MS_TAKE(name);
    return NULL;
}

ms_error *ms_file_create(const char *path, ms_file_mode mode, ms_file **out)
{
    MS_AUTO(ms_file_drop) ms_file *file = calloc(1, sizeof *file);
    if (!file)
        return &ms_no_memory;
    *file = (ms_file){
        .sink = {.write = write_bytes, .context = file}, .fd = -1, .path = ms_expand_home(path)};
    if (!file->path)
        return &ms_no_memory;

    struct stat status;
    bool stream = strcmp(path, "/dev/stdout") == 0 || strcmp(path, "/dev/stderr") == 0 ||
                  (stat(file->path, &status) == 0 && !S_ISREG(status.st_mode));
    if (!stream)
        MS_TRY(ms_inputs_protect(file->path));
    file->room = stream ? UINT64_MAX : ms_file_size_limit();
    if (stream)
        file->fd = open(file->path, O_WRONLY | O_APPEND | O_CLOEXEC);
    else if (mode != MS_FILE_ATOMIC)
        file->fd =
            open(file->path,
                 O_WRONLY | O_CREAT | O_CLOEXEC | (mode == MS_FILE_IN_PLACE ? O_TRUNC : 0), 0600);
    else
        MS_TRY(open_temporary(file));
    if (file->fd < 0)
        return ms_fail_errno("cannot create '%s'", path);
    *out = MS_TAKE(file);
    return NULL;
}

ms_error *ms_file_commit(ms_file *file)
{
    MS_TRY(ms_sink_flush(&file->sink));
    MS_TRY(ms_swallowed_check());
    int fd = file->fd;
    file->fd = -1;
    if (close(fd) != 0 || (file->temporary && rename(file->temporary, file->path) != 0))
        return ms_fail_errno("cannot write '%s'", file->path);
    free(MS_TAKE(file->temporary));
    return NULL;
}

void ms_file_close(ms_file *file)
{
    ms_close_fd(&file->fd);
    if (file->temporary)
        unlink(file->temporary);
    ms_sink_free(&file->sink);
    free(file->temporary);
    free(file->path);
    free(file);
}

/* Accounts for one pread or pwrite. False when the transfer has failed. */
static bool advance(ssize_t result, size_t *done)
{
    if (result > 0)
        *done += (size_t)result;
    else if (result == 0)
        errno = ENODATA;
    return result > 0 || errno == EINTR;
}

bool ms_pread_all(int fd, void *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;)
        if (!advance(pread(fd, (char *)bytes + done, size - done, (off_t)(offset + done)), &done))
            return false;
    return true;
}

bool ms_pwrite_all(int fd, const void *bytes, size_t size, uint64_t offset)
{
    if (offset + size > ms_file_size_limit()) {
        errno = EFBIG;
        return false;
    }
    const char *from = bytes;
    for (size_t done = 0; done < size;)
        if (!advance(pwrite(fd, from + done, size - done, (off_t)(offset + done)), &done))
            return false;
    return true;
}

ms_error *ms_read_file(const char *path, ms_text *out)
{
    MS_AUTO(ms_close_fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return ms_fail_errno("cannot open '%s'", path);
    for (;;) {
        char chunk[32 * 1024];
        ssize_t got = read(fd, chunk, sizeof chunk);
        if (got == 0)
            return NULL;
        if (got < 0 && errno != EINTR)
            return ms_fail_errno("cannot read '%s'", path);
        if (got > 0)
            ms_text_add_bytes(out, chunk, (size_t)got);
        MS_TRY(ms_text_check(out));
    }
}
