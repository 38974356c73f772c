#include "core/file/extents.h"

typedef struct {
    ms_space space;
    ms_space *backing;
    ms_file_extents extents;
} extents_space;

ms_error *ms_file_extents_add(ms_file_extents *extents, ms_file_extent extent)
{
    if (!ms_range_size(extent.range))
        return NULL;
    ms_file_extent *last = extents->count ? &extents->items[extents->count - 1] : NULL;
    if (!last || last->kind != extent.kind || last->range.end != extent.range.start ||
        (extent.kind == MS_FILE_EXTENT_DATA &&
         last->offset + ms_range_size(last->range) != extent.offset))
        return MS_APPEND(extents, extent);
    last->range.end = extent.range.end;
    return NULL;
}

static ms_error *read_extents(ms_space *space, uint64_t address, void *bytes, size_t size,
                              size_t *got)
{
    const extents_space *self = (extents_space *)space;
    for (*got = 0; *got < size;) {
        uint64_t at = address + *got;
        const ms_file_extent *extent = MS_FIND(&self->extents, at);
        if (!extent || extent->kind == MS_FILE_EXTENT_UNREADABLE)
            break;
        uint8_t *to = (uint8_t *)bytes + *got;
        size_t wanted = ms_min(size - *got, extent->range.end - at), done = wanted;
        if (extent->kind == MS_FILE_EXTENT_ZERO)
            memset(to, 0, wanted);
        else
            MS_TRY(self->backing->ops->read(
                self->backing, extent->offset + (at - extent->range.start), to, wanted, &done));
        *got += done;
        if (done < wanted)
            break;
    }
    return NULL;
}

static void destroy(ms_space *space)
{
    extents_space *self = (extents_space *)space;
    ms_space_release(self->backing);
    ms_array_free(&self->extents);
    free(self);
}

ms_error *ms_file_extents_space_create(ms_file_extents *extents, ms_space *backing,
                                       ms_platform platform, ms_space **out)
{
    static const ms_space_ops ops = {.read = read_extents, .destroy = destroy};
    extents_space *self = malloc(sizeof *self);
    if (!self) {
        ms_array_free(extents);
        return &ms_no_memory;
    }
    *self =
        (extents_space){{&ops, platform, backing->concurrent}, ms_space_retain(backing), *extents};
    *extents = (ms_file_extents){0};
    *out = &self->space;
    return NULL;
}

static ms_error *defer_range(ms_memory *memory, const ms_file_extents *extents, ms_range range)
{
    static const ms_extent_state states[] = {[MS_FILE_EXTENT_DATA] = MS_EXTENT_DEFERRED,
                                             [MS_FILE_EXTENT_ZERO] = MS_EXTENT_ZERO,
                                             [MS_FILE_EXTENT_UNREADABLE] = MS_EXTENT_UNREADABLE};
    for (size_t i = MS_SEEK(extents, range.start);
         i < extents->count && extents->items[i].range.start < range.end; i++) {
        const ms_file_extent *extent = &extents->items[i];
        MS_TRY(ms_memory_append(
            memory, (ms_extent){ms_range_clip(extent->range, range), states[extent->kind]}));
    }
    return NULL;
}

ms_error *ms_memory_defer(ms_memory *memory, ms_space *space, const ms_ranges *within)
{
    const ms_file_extents *extents = &((extents_space *)space)->extents;
    memory->source = ms_space_retain(space);
    if (!within)
        return defer_range(memory, extents, MS_ALL_ADDRESSES);
    MS_EACH (range, within)
        MS_TRY(defer_range(memory, extents, *range));
    return NULL;
}
