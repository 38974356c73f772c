#include "tests/unit/support/fake_memory.h"

#include "tests/unit/support/check.h"

static ms_error *fake_read(ms_space *space, uint64_t address, void *bytes, size_t size, size_t *got)
{
    fake_space *fake = (fake_space *)space;
    *got = 0;
    if (fake->broken)
        return ms_fail("the fake space is broken");
    if (!ms_range_has(fake->range, address) ||
        ms_range_overlaps(fake->hole, (ms_range){address, address + size}))
        return NULL;
    *got = ms_min(size, fake->range.end - address);
    memcpy(bytes, fake->bytes + (address - fake->range.start), *got);
    fake->bytes_read += *got;
    return NULL;
}

void fake_space_init(fake_space *fake, uint64_t address, const void *bytes, size_t size)
{
    static const ms_space_ops ops = {.read = fake_read};
    *fake = (fake_space){
        .space = {.ops = &ops, .platform = {.pointer_size = 8}, .concurrent = true},
        .range = {address, address + size},
        .bytes = bytes,
    };
}

ms_memory fake_memory(ms_store *store, fake_space *source)
{
    return (ms_memory){.name = "host", .platform = source->space.platform, .store = store};
}

static ms_page *allocate_pages(ms_range range)
{
    ms_page *pages = calloc(ms_pages_touched(range), sizeof *pages);
    assert_non_null(pages);
    return pages;
}

static void store_pages(ms_store *store, const fake_space *source, ms_extent *extent)
{
    extent->pages = allocate_pages(extent->range);
    for (uint64_t at = extent->range.start, end; at < extent->range.end; at = end) {
        uint8_t page[MS_PAGE_SIZE] = {0};
        end = ms_next_boundary(at, MS_PAGE_SIZE, extent->range.end);
        memcpy(page + at % MS_PAGE_SIZE, source->bytes + (at - source->range.start), end - at);
        if (memcmp(page, ms_zeros, sizeof page) != 0)
            assert_ok(ms_store_add(store, &(const uint8_t *){page}, 1, ms_extent_page(extent, at)));
    }
}

void fake_memory_add(ms_memory *memory, fake_space *source, ms_range range, ms_extent_state state)
{
    ms_extent extent = {.range = range, .state = state};
    if (state == MS_EXTENT_STORED)
        store_pages(memory->store, source, &extent);
    if (state == MS_EXTENT_DEFERRED && !memory->source)
        memory->source = ms_space_retain(&source->space);
    assert_ok(ms_memory_append(memory, extent));
}

void fake_memory_share(ms_memory *memory, const ms_extent *extent)
{
    ms_extent copy = *extent;
    if (extent->state == MS_EXTENT_STORED) {
        size_t count = ms_pages_touched(extent->range);
        copy.pages = memcpy(allocate_pages(extent->range), extent->pages, count * sizeof(ms_page));
        ms_store_retain(memory->store, copy.pages, count);
    }
    assert_ok(ms_memory_append(memory, copy));
}
