#include "core/snapshot/memory.h"

#include "core/snapshot/snapshot.h"
#include "core/types/descriptor.h"

#include <inttypes.h>

enum {
    CACHED_PAGES = 256,
};

struct ms_page_cache {
    ms_range held[CACHED_PAGES];
    uint8_t bytes[CACHED_PAGES][MS_PAGE_SIZE];
};

static void free_extent(const ms_memory *memory, const ms_extent *extent)
{
    if (extent->pages)
        ms_store_release(memory->store, extent->pages, ms_pages_touched(extent->range));
    free(extent->pages);
}

ms_error *ms_memory_append(ms_memory *memory, ms_extent extent)
{
    ms_extent *last =
        memory->extents.count ? &memory->extents.items[memory->extents.count - 1] : NULL;
    if (last && last->state == extent.state && extent.state != MS_EXTENT_STORED &&
        last->range.end == extent.range.start) {
        last->range.end = extent.range.end;
        return NULL;
    }
    ms_error *error = MS_APPEND(&memory->extents, extent);
    if (error)
        free_extent(memory, &extent);
    return error;
}

void ms_memory_free(ms_memory *memory)
{
    MS_EACH (extent, &memory->extents)
        free_extent(memory, extent);
    ms_array_free(&memory->extents);
    ms_space_drop(&memory->source);
    memory->source = NULL;
    memory->recent = (ms_range){0};
    free(MS_TAKE(memory->cache));
}

ms_error *ms_memory_ranges(const ms_memory *memory, unsigned states, ms_ranges *out)
{
    MS_EACH (extent, &memory->extents)
        if (states & (1U << extent->state))
            MS_TRY(ms_ranges_add(out, extent->range));
    return NULL;
}

static ms_error *missing(const ms_memory *memory, uint64_t address)
{
    return ms_fail("cannot read %s memory at 0x%" PRIx64, memory->name, address);
}

static ms_error *copy_stored(const ms_memory *memory, const ms_extent *extent, ms_range range,
                             uint8_t *bytes)
{
    for (uint64_t at = range.start, end; at < range.end; at = end) {
        end = ms_next_boundary(at, MS_PAGE_SIZE, range.end);
        uint8_t spare[MS_PAGE_SIZE];
        const uint8_t *page;
        MS_TRY(ms_store_view(memory->store, *ms_extent_page(extent, at), spare, &page));
        memcpy(bytes + (at - range.start), page + at % MS_PAGE_SIZE, end - at);
    }
    return NULL;
}

static ms_error *copy_extent(const ms_memory *memory, const ms_extent *extent, ms_range range,
                             uint8_t *bytes)
{
    size_t size = ms_range_size(range), got = 0;
    switch (extent->state) {
    case MS_EXTENT_STORED:
        return copy_stored(memory, extent, range, bytes);
    case MS_EXTENT_ZERO:
        memset(bytes, 0, size);
        return NULL;
    case MS_EXTENT_DEFERRED:
        MS_TRY(memory->source->ops->read(memory->source, range.start, bytes, size, &got));
        break;
    case MS_EXTENT_UNREADABLE:
        break;
    }
    return got == size ? NULL : missing(memory, range.start + got);
}

ms_error *ms_memory_copy(const ms_memory *memory, ms_range range, uint8_t *bytes)
{
    for (uint64_t at = range.start; at < range.end;) {
        const ms_extent *extent = MS_FIND(&memory->extents, at);
        if (!extent)
            return missing(memory, at);
        ms_range part = {at, ms_min(range.end, extent->range.end)};
        MS_TRY(copy_extent(memory, extent, part, bytes + (at - range.start)));
        at = part.end;
    }
    return NULL;
}

bool ms_memory_is_concurrent(const ms_memory *memory)
{
    return !memory->source || memory->source->concurrent;
}

/* The start of the page, of which only `part` is valid. */
static const uint8_t *cached_page(ms_memory *memory, const ms_extent *extent, ms_range part)
{
    if (!memory->cache && !(memory->cache = calloc(1, sizeof *memory->cache))) {
        ms_swallowed_note_error(&ms_no_memory);
        return NULL;
    }
    size_t slot = part.start / MS_PAGE_SIZE % CACHED_PAGES;
    ms_range *held = &memory->cache->held[slot];
    uint8_t *page = memory->cache->bytes[slot];
    if (held->start == part.start && held->end == part.end)
        return page;
    ms_error *error = copy_extent(memory, extent, part, page + part.start % MS_PAGE_SIZE);
    *held = error ? (ms_range){0} : part;
    ms_swallowed_note_error(error);
    return held->end ? page : NULL;
}

static const ms_extent *find_extent(ms_memory *memory, uint64_t address)
{
    if (memory->recent_extent < memory->extents.count &&
        ms_range_has(memory->extents.items[memory->recent_extent].range, address))
        return &memory->extents.items[memory->recent_extent];
    const ms_extent *extent = MS_FIND(&memory->extents, address);
    if (extent)
        memory->recent_extent = (size_t)(extent - memory->extents.items);
    return extent;
}

static bool turn_to(ms_memory *memory, uint64_t address)
{
    const ms_extent *extent = find_extent(memory, address);
    if (!extent || extent->state == MS_EXTENT_UNREADABLE)
        return false;
    ms_range part = {ms_max(ms_align_down(address, MS_PAGE_SIZE), extent->range.start),
                     ms_next_boundary(address, MS_PAGE_SIZE, extent->range.end)};
    const uint8_t *page = NULL;
    if (extent->state == MS_EXTENT_STORED)
        page = ms_store_peek(memory->store, *ms_extent_page(extent, address));
    else if (extent->state == MS_EXTENT_ZERO)
        page = ms_zeros;
    memory->recent_page = page ? page : cached_page(memory, extent, part);
    memory->recent = memory->recent_page ? part : (ms_range){0};
    return memory->recent_page;
}

static const uint8_t *peek_literal(const ms_memory *memory, uint64_t address, size_t *size)
{
    const ms_snapshot *layout = memory->layout;
    const ms_loaded_module *loaded =
        layout && memory == &layout->host ? ms_snapshot_module_at(layout, address) : NULL;
    const ms_section *section =
        loaded ? MS_FIND(&loaded->module->sections, address - loaded->bias) : NULL;
    if (!section || strcmp(section->name, ".rodata") != 0)
        return NULL;
    const ms_literals *literals = ms_module_literals(loaded->module);
    uint64_t offset = address - loaded->bias - literals->address;
    if (offset >= literals->size)
        return NULL;
    *size = ms_min(literals->size - offset, MS_PAGE_SIZE - address % MS_PAGE_SIZE);
    return literals->bytes + offset;
}

const uint8_t *ms_memory_peek(const ms_memory *memory, uint64_t address, size_t *size)
{
    /* The cast is for the read cache, which is no part of what the memory holds. */
    if (!ms_range_has(memory->recent, address) && !turn_to((ms_memory *)memory, address))
        return peek_literal(memory, address, size);
    *size = memory->recent.end - address;
    return memory->recent_page + address % MS_PAGE_SIZE;
}

static size_t read_leading(const ms_memory *memory, uint64_t address, uint8_t *bytes, size_t size)
{
    size_t done = 0;
    while (done < size) {
        size_t available;
        const uint8_t *from = ms_memory_peek(memory, address + done, &available);
        if (!from)
            break;
        available = ms_min(available, size - done);
        memcpy(bytes + done, from, available);
        done += available;
    }
    return done;
}

bool ms_memory_read(const ms_memory *memory, uint64_t address, void *bytes, size_t size)
{
    return read_leading(memory, address, bytes, size) == size;
}

bool ms_memory_read_unsigned(const ms_memory *memory, uint64_t address, size_t size, uint64_t *out)
{
    size_t available;
    uint8_t joined[8];
    const uint8_t *bytes = ms_memory_peek(memory, address, &available);
    if (!bytes || (available < size && !ms_memory_read(memory, address, joined, size)))
        return false;
    *out = ms_decode_unsigned(memory->platform, available < size ? joined : bytes, size);
    return true;
}

bool ms_memory_read_pointer(const ms_memory *memory, uint64_t address, uint64_t *out)
{
    return ms_memory_read_unsigned(memory, address, memory->platform.pointer_size, out);
}

static ms_error *space_read(ms_space *space, uint64_t address, void *bytes, size_t size,
                            size_t *got)
{
    const ms_memory *memory = ((ms_memory_space *)space)->memory;
    size_t available;
    const uint8_t *from =
        size == sizeof(uint64_t) || size == 1 ? ms_memory_peek(memory, address, &available) : NULL;
    /* Most reads are of one of these sizes, for which a call of memcpy costs more than the copy. */
    if (from && size == 1)
        *(uint8_t *)bytes = *from;
    else if (from && available >= size)
        memcpy(bytes, from, sizeof(uint64_t));
    else
        size = read_leading(memory, address, bytes, size);
    *got = size;
    return NULL;
}

static void space_prefetch(ms_space *space, uint64_t address)
{
    const ms_memory *memory = ((ms_memory_space *)space)->memory;
    const ms_extent *extent = find_extent((ms_memory *)memory, address);
    const uint8_t *page = extent && extent->state == MS_EXTENT_STORED
                              ? ms_store_peek(memory->store, *ms_extent_page(extent, address))
                              : NULL;
    if (page)
        __builtin_prefetch(page + address % MS_PAGE_SIZE);
}

ms_memory_space ms_memory_as_space(const ms_memory *memory)
{
    static const ms_space_ops ops = {.read = space_read, .prefetch = space_prefetch};
    return (ms_memory_space){{.ops = &ops, .platform = memory->platform, .layout = memory->layout},
                             memory};
}

void ms_memory_read_text(ms_text *out, const ms_memory *memory, ms_range range, uint64_t limit)
{
    range.end = range.start + ms_min(ms_range_size(range), limit);
    for (uint64_t at = range.start; at < range.end;) {
        size_t size;
        const uint8_t *bytes = ms_memory_peek(memory, at, &size);
        if (!bytes)
            return;
        size = ms_min(size, range.end - at);
        size_t length = strnlen((const char *)bytes, size);
        ms_text_add_bytes(out, bytes, length);
        at = length < size ? range.end : at + size;
    }
}

ms_range ms_memory_unpadded(const ms_memory *memory, const ms_type *type, ms_range range)
{
    for (uint64_t byte; ms_type_is_padded_text(type) && range.end > range.start &&
                        ms_memory_read_unsigned(memory, range.end - 1, 1, &byte) && byte == ' ';)
        range.end--;
    return range;
}
