#include "core/device/window.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

static void unmap(ms_window *window)
{
    if (window->bytes)
        munmap(window->bytes, ms_range_size(window->range));
    *window = (ms_window){0};
}

void ms_window_close(ms_window *window)
{
    if (window->bytes)
        madvise(window->bytes, ms_range_size(window->range), MADV_REMOVE);
    unmap(window);
}

static void map(ms_window *window, uint64_t pid, const ms_job *job)
{
    char path[64];
    struct stat status;
    (void)snprintf(path, sizeof path, "/proc/%" PRIu64 "/fd/%" PRId32, pid, job->wire.staging_file);
    MS_AUTO(ms_close_fd) int file = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    /* If the file could shrink, a read of it could kill the debugger. */
    int seals = file < 0 ? -1 : fcntl(file, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(file, &status) != 0)
        return;
    size_t size = (size_t)status.st_size;
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (bytes != MAP_FAILED)
        *window = (ms_window){job->address, {job->wire.staging, job->wire.staging + size}, bytes};
}

void ms_window_follow(ms_window *window, const ms_agent *agent, const ms_target *target,
                      ms_job *job)
{
    if (job->wire.staging)
        unmap(window);
    if (job->wire.staging && job->wire.staging_file >= 0 && agent->is_local &&
        !agent->debugger_reader)
        map(window, target->pid, job);
    if (window->job == job->address) {
        job->mapped = window->range;
        job->mapping = window->bytes;
    }
}
