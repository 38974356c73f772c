#include "core/file/input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "core/base/file.h"
#include "core/base/inputs.h"
#include "core/store/spill.h"

enum {
    /* A hole is worth an extent of its own from this size on. */
    SMALLEST_HOLE = 1 << 20,
};

static ms_error *read_input(ms_space *space, uint64_t offset, void *bytes, size_t size, size_t *got)
{
    const ms_input *input = (ms_input *)space;
    *got = offset < input->size ? ms_min(size, input->size - offset) : 0;
    if (ms_pread_all(input->fd, bytes, *got, offset))
        return NULL;
    if (errno == ENODATA)
        return ms_fail("'%s' has become shorter since it was opened", input->path);
    return ms_fail_errno("cannot read '%s'", input->path);
}

static void destroy(ms_space *space)
{
    ms_input *input = (ms_input *)space;
    ms_close_fd(&input->fd);
    free(input->path);
    free(input);
}

static ms_error *spool(ms_input *input, ms_work *work)
{
    MS_AUTO(ms_close_fd) int source = input->fd;
    ms_spill copy = {.fd = -1};
    /* A pipe that never ends must not take the last of the disk. */
    uint64_t room = ms_spill_room(0) / 10 * 9, start;
    ms_error_free(ms_spill_extend(&copy, room, &start));
    input->fd = copy.fd;
    for (input->size = 0;;) {
        char bytes[64 * 1024];
        size_t got;
        MS_TRY(ms_inputs_read(source, input->path, work, bytes, sizeof bytes, &got));
        if (!got)
            return NULL;
        if (input->size + got > room || !ms_pwrite_all(input->fd, bytes, got, input->size))
            return ms_fail("'%s' is a pipe, and %s (TMPDIR) cannot take a copy of it", input->path,
                           ms_spill_folder());
        input->size += got;
    }
}

static ms_error *open_standard_input(int *fd, struct stat *status)
{
    *fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    if (*fd < 0 || fstat(*fd, status) != 0)
        return ms_fail_errno("cannot open '-'");
    return ms_inputs_remember(status, MS_HOLDS_OTHER);
}

ms_error *ms_input_open(const char *path, ms_work *work, ms_input **out)
{
    static const ms_space_ops ops = {.read = read_input, .destroy = destroy};
    MS_AUTO(ms_input_drop) ms_input *input = malloc(sizeof *input);
    if (!input)
        return &ms_no_memory;
    *input = (ms_input){{.ops = &ops, .concurrent = true}, .fd = -1, .path = ms_expand_home(path)};
    if (!input->path)
        return &ms_no_memory;
    struct stat status = {0};
    MS_TRY(strcmp(path, "-") == 0 ? open_standard_input(&input->fd, &status)
                                  : ms_inputs_open(input->path, &input->fd, &status));
    input->size = (uint64_t)status.st_size;
    input->time = status.st_mtime;
    if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode))
        MS_TRY(spool(input, work));
    else if (!S_ISREG(status.st_mode))
        return ms_fail("'%s' is a %s, not a file", path,
                       S_ISDIR(status.st_mode) ? "folder" : "device");
    *out = MS_TAKE(input);
    return NULL;
}

/* The first hole of the file within `span`; empty at its end if there is none. */
static ms_range next_hole(const ms_input *input, ms_range span)
{
    off_t start = lseek(input->fd, (off_t)span.start, SEEK_HOLE);
    if (start < 0 || (uint64_t)start >= span.end)
        return (ms_range){span.end, span.end};
    off_t end = lseek(input->fd, start, SEEK_DATA);
    if (end < 0)
        return (ms_range){errno == ENXIO ? (uint64_t)start : span.end, span.end};
    return (ms_range){(uint64_t)start, ms_min((uint64_t)ms_max(end, start + 1), span.end)};
}

ms_error *ms_input_add_extents(const ms_input *input, ms_range range, uint64_t offset,
                               ms_file_extents *out)
{
    uint64_t shift = range.start - offset, end = offset + ms_range_size(range);
    while (offset < end) {
        ms_range hole = next_hole(input, (ms_range){offset, end});
        if (ms_range_size(hole) < SMALLEST_HOLE)
            hole.start = hole.end;
        MS_TRY(ms_file_extents_add(
            out,
            (ms_file_extent){{offset + shift, hole.start + shift}, MS_FILE_EXTENT_DATA, offset}));
        MS_TRY(ms_file_extents_add(
            out, (ms_file_extent){{hole.start + shift, hole.end + shift}, MS_FILE_EXTENT_ZERO}));
        offset = hole.end;
    }
    return NULL;
}

ms_error *ms_input_defer(ms_input *input, ms_range range, uint64_t offset, ms_memory *memory)
{
    MS_AUTO(ms_array_free) ms_file_extents extents = {0};
    MS_AUTO(ms_space_drop) ms_space *space = NULL;
    MS_TRY(ms_input_add_extents(input, range, offset, &extents));
    MS_TRY(ms_file_extents_space_create(&extents, &input->space, memory->platform, &space));
    return ms_memory_defer(memory, space, NULL);
}

void ms_input_switch(ms_input *input, int *fd, uint64_t size)
{
    close(input->fd);
    input->fd = *fd;
    input->size = size;
    *fd = -1;
}
