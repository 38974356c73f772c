#include "core/target/cached.h"

#include "core/store/store.h"

enum {
    SLOTS = 1 << 15, /* only those that are used take up memory */
};

struct ms_cached_pages {
    uint64_t numbers[SLOTS]; /* 1 + that of the page in each slot */
    uint8_t bytes[SLOTS][MS_PAGE_SIZE];
};

static ms_error *read_cached(ms_space *space, uint64_t address, void *bytes, size_t size,
                             size_t *got)
{
    ms_cached_space *self = (ms_cached_space *)space;
    uint64_t number = address / MS_PAGE_SIZE, offset = address % MS_PAGE_SIZE;
    uint64_t *held = &self->pages->numbers[number % SLOTS];
    uint8_t *page = self->pages->bytes[number % SLOTS];
    if (*held != number + 1)
        *held = ms_space_read(self->source, address - offset, page, MS_PAGE_SIZE) ? number + 1 : 0;
    if (!*held || size > MS_PAGE_SIZE - offset)
        return self->source->ops->read(self->source, address, bytes, size, got);
    memcpy(bytes, page + offset, size);
    *got = size;
    return NULL;
}

ms_error *ms_cached_space_begin(ms_cached_space *cached, ms_space *source)
{
    static const ms_space_ops ops = {.read = read_cached};
    *cached = (ms_cached_space){{&ops, source->platform, .layout = source->layout},
                                source,
                                calloc(1, sizeof *cached->pages)};
    return cached->pages ? NULL : &ms_no_memory;
}

void ms_cached_space_end(ms_cached_space *cached)
{
    free(cached->pages);
}
