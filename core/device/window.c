#include "core/device/window.h"

#include <sys/mman.h>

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

void ms_window_follow(ms_window *window, const ms_agent *agent, const ms_target *target,
                      ms_job *job)
{
    const ms_wire_job *wire = &job->wire;
    if (wire->staging) {
        size_t size;
        unmap(window);
        void *bytes = ms_agent_map_file(agent, target->pid, wire->staging_file, &size);
        if (bytes)
            *window = (ms_window){job->address, {wire->staging, wire->staging + size}, bytes};
    }
    if (window->job == job->address) {
        job->mapped = window->range;
        job->mapping = window->bytes;
    }
}
