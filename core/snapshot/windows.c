#include "core/snapshot/windows.h"

const uint8_t *ms_memory_in_place(const ms_memory *memory, ms_range range)
{
    const ms_extent *extent = MS_FIND(&memory->extents, range.start);
    if (!extent || extent->range.end < range.end)
        return NULL;
    if (extent->state == MS_EXTENT_DEFERRED)
        return ms_space_peek(memory->source, range.start, ms_range_size(range));
    size_t size;
    return ms_pages_touched(range) == 1 ? ms_memory_peek(memory, range.start, &size) : NULL;
}

ms_error *ms_memory_each_window(const ms_memory *memory, ms_range range, uint64_t unit,
                                ms_window_visitor *visit, void *context)
{
    MS_AUTO_FREE uint8_t *spare = NULL;
    range.end -= ms_range_size(range) % unit;
    uint64_t step = ms_min(MS_WINDOW_SIZE / unit * unit, ms_range_size(range));
    for (ms_range window = {0, range.start}; window.end < range.end;) {
        window = (ms_range){window.end, window.end + ms_min(step, range.end - window.end)};
        const uint8_t *bytes = ms_memory_in_place(memory, window);
        if (!bytes && !spare && !(spare = malloc(step)))
            return &ms_no_memory;
        if (!bytes)
            MS_TRY(ms_memory_copy(memory, window, spare));
        MS_TRY(visit(context, window, bytes ? bytes : spare));
    }
    return NULL;
}

bool ms_memory_is_readable(const ms_memory *memory, ms_range range)
{
    for (uint64_t at = range.start; at < range.end;) {
        const ms_extent *extent = memory ? MS_FIND(&memory->extents, at) : NULL;
        if (!extent || extent->state == MS_EXTENT_UNREADABLE)
            return false;
        at = extent->range.end;
    }
    return true;
}
