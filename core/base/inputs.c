#include "core/base/inputs.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>

#include "core/base/file.h"
#include "core/base/hash.h"
#include "core/base/number.h"

enum {
    POLL_MS = 50,
    TEXT_LIMIT = 1 << 30,
};

/* With its size and time, since a deleted file's inode is soon given to another. */
typedef struct {
    uint64_t device, inode, size, seconds, nanoseconds;
} identity;

typedef struct {
    identity key;
    ms_file_contents contents;
    bool may_be_replaced;
    UT_hash_handle hh;
} known_file;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static known_file *known_files;

static identity identity_of(const struct stat *file)
{
    return (identity){file->st_dev, file->st_ino, (uint64_t)file->st_size,
                      (uint64_t)file->st_mtim.tv_sec, (uint64_t)file->st_mtim.tv_nsec};
}

static known_file *find(const struct stat *file)
{
    identity key = identity_of(file);
    known_file *found;
    HASH_FIND(hh, known_files, &key, sizeof key, found);
    return found;
}

static ms_error *remember(const struct stat *file, ms_file_contents contents)
{
    known_file *known = find(file);
    if (!known) {
        MS_AUTO_FREE known_file *added = calloc(1, sizeof *added);
        if (!added)
            return &ms_no_memory;
        added->key = identity_of(file);
        HASH_ADD(hh, known_files, key, sizeof added->key, added);
        MS_TRY(ms_hash_check(&added->hh));
        known = MS_TAKE(added);
    }
    known->contents = contents;
    known->may_be_replaced = false;
    return NULL;
}

ms_error *ms_inputs_remember(const struct stat *file, ms_file_contents contents)
{
    pthread_mutex_lock(&lock);
    ms_error *error = S_ISREG(file->st_mode) ? remember(file, contents) : NULL;
    pthread_mutex_unlock(&lock);
    return error;
}

ms_error *ms_inputs_remember_path(const char *path, ms_file_contents contents)
{
    struct stat file;
    return path && stat(path, &file) == 0 ? ms_inputs_remember(&file, contents) : NULL;
}

void ms_inputs_allow_update(const char *path, ms_file_contents contents)
{
    MS_AUTO_FREE char *expanded = ms_expand_home(path);
    struct stat file;
    if (!expanded)
        ms_error_free(&ms_no_memory);
    if (!expanded || stat(expanded, &file) != 0)
        return;
    pthread_mutex_lock(&lock);
    known_file *known = find(&file);
    if (known && known->contents == contents)
        known->may_be_replaced = true;
    pthread_mutex_unlock(&lock);
}

void ms_inputs_forget_all(void)
{
    pthread_mutex_lock(&lock);
    known_file *known = known_files;
    HASH_CLEAR(hh, known_files);
    for (known_file *next; known; known = next) {
        next = known->hh.next;
        free(known);
    }
    pthread_mutex_unlock(&lock);
}

ms_error *ms_inputs_protect(const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return NULL;
    pthread_mutex_lock(&lock);
    const known_file *known = find(&file);
    bool is_protected = known && !known->may_be_replaced;
    pthread_mutex_unlock(&lock);
    return is_protected
               ? ms_fail("'%s' is an input, and writing would destroy it; choose another file",
                         path)
               : NULL;
}

static bool is_null_device(const struct stat *file)
{
    struct stat null;
    return S_ISCHR(file->st_mode) && stat("/dev/null", &null) == 0 && file->st_rdev == null.st_rdev;
}

ms_error *ms_inputs_open(const char *path, int *fd, struct stat *status)
{
    if (stat(path, status) != 0)
        return ms_fail_errno("cannot open '%s'", path);
    if (S_ISDIR(status->st_mode))
        return ms_fail("'%s' is a folder, not a file", path);
    if ((S_ISCHR(status->st_mode) || S_ISBLK(status->st_mode)) && !is_null_device(status))
        return ms_fail("'%s' is a device, not a file", path);
    /* Otherwise this would wait, deaf to Ctrl-C, until a named pipe has a writer. */
    *fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (*fd < 0 || fstat(*fd, status) != 0)
        return ms_fail_errno("cannot open '%s'", path);
    return ms_inputs_remember(status, MS_HOLDS_OTHER);
}

ms_error *ms_inputs_read(int fd, const char *path, ms_work *work, void *bytes, size_t size,
                         size_t *got)
{
    for (;;) {
        MS_TRY(ms_work_poll(work));
        /* A named pipe reads as ended before its writer has come, but polls as silent. */
        int ready = poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, POLL_MS);
        if (!ready)
            continue;
        ssize_t count = ready < 0 ? -1 : read(fd, bytes, size);
        if (count >= 0) {
            *got = (size_t)count;
            return NULL;
        }
        if (errno != EINTR && errno != EAGAIN)
            return ms_fail_errno("cannot read '%s'", path);
    }
}

ms_error *ms_inputs_read_text(const char *path, ms_work *work, ms_text *out)
{
    MS_AUTO(ms_close_fd) int fd = -1;
    struct stat status;
    MS_TRY(ms_inputs_open(path, &fd, &status));
    for (size_t got = 1; got;) {
        char chunk[64 * 1024];
        MS_TRY(ms_inputs_read(fd, path, work, chunk, sizeof chunk, &got));
        if (out->length + got >= TEXT_LIMIT)
            return ms_fail("'%s' has not ended after %s; if it does end, save it to a file first",
                           path, ms_size(TEXT_LIMIT).text);
        ms_text_add_bytes(out, chunk, got);
        MS_TRY(ms_text_check(out));
    }
    return NULL;
}
