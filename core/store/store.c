#include "core/store/store.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include "core/base/number.h"
#include "core/store/spill.h"

enum {
    SLAB_PAGES = 512, /* one huge page */
    SLAB_LIMIT = 1 << 20,
    WARM_SLAB_LIMIT = 64, /* empty slabs that keep their memory, for ten times faster reuse */
};
#define SLAB_SIZE (SLAB_PAGES * MS_PAGE_SIZE)

typedef struct slab {
    uint8_t *bytes;       /* null if it is on disk */
    uint64_t file_offset; /* if it is on disk */
    ms_page first_page;
    struct slab *next_with_room;
    bool is_warm;
    uint32_t free_count;
    uint16_t free_slots[SLAB_PAGES];
    uint32_t references[SLAB_PAGES];
} slab;

struct ms_store {
    pthread_mutex_t lock;
    slab **slabs; /* never moves, so reading needs no lock; entry 0 is unused */
    size_t slab_count, warm_count;
    slab *with_room[2]; /* indexed by whether they are on disk */
    ms_spill spill;
    ms_store_usage usage;
};

const uint8_t ms_zeros[MS_PAGE_SIZE] __attribute__((aligned(64))) = {0};

ms_error *ms_store_create(ms_store **out)
{
    MS_AUTO_FREE ms_store *store = calloc(1, sizeof *store);
    if (!store || !(store->slabs = calloc(SLAB_LIMIT, sizeof(slab *))))
        return &ms_no_memory;
    pthread_mutex_init(&store->lock, NULL);
    store->slab_count = 1;
    store->spill.fd = -1;
    store->usage.limit = ms_default_memory_limit();
    *out = MS_TAKE(store);
    return NULL;
}

void ms_store_free(ms_store *store)
{
    for (size_t i = 1; i < store->slab_count; i++) {
        if (store->slabs[i]->bytes)
            munmap(store->slabs[i]->bytes, SLAB_SIZE);
        free(store->slabs[i]);
    }
    ms_close_fd(&store->spill.fd);
    pthread_mutex_destroy(&store->lock);
    free(store->slabs);
    free(store);
}

void ms_store_set_limit(ms_store *store, uint64_t bytes)
{
    store->usage.limit = bytes;
}

ms_store_usage ms_store_get_usage(ms_store *store)
{
    return store->usage;
}

static uint64_t memory_room(const ms_store *store)
{
    return store->usage.limit - ms_min(store->usage.limit, store->usage.in_memory);
}

ms_error *ms_store_check_room(ms_store *store, uint64_t bytes)
{
    uint64_t in_memory = memory_room(store);
    if (bytes <= in_memory)
        return NULL;
    uint64_t on_disk = ms_spill_room(store->usage.on_disk);
    if (bytes - in_memory <= on_disk)
        return NULL;
    return ms_fail("this snapshot needs up to %s, but there is room for %s under memory-limit and "
                   "%s in %s; save less (a WHAT or --region), delete snapshots, raise the limit "
                   "with 'memsnap set memory-limit', or point TMPDIR at a larger disk",
                   ms_size(bytes).text, ms_size(in_memory).text, ms_size(on_disk).text,
                   ms_spill_folder());
}

/*
 * Maps a slab aligned to its size, so that the kernel can back it with one huge page. A fault for
 * each 4 KiB is slow.
 */
static uint8_t *map_slab(bool huge)
{
    uint8_t *mapped =
        mmap(NULL, 2 * SLAB_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED)
        return NULL;
    size_t lead = SLAB_SIZE - (uintptr_t)mapped % SLAB_SIZE;
    munmap(mapped, lead);
    if (lead < SLAB_SIZE)
        munmap(mapped + lead + SLAB_SIZE, SLAB_SIZE - lead);
    if (huge)
        madvise(mapped + lead, SLAB_SIZE, MADV_HUGEPAGE);
    /* The debugger forks to launch programs, and need not copy page tables for this. */
    madvise(mapped + lead, SLAB_SIZE, MADV_DONTFORK);
    return mapped + lead;
}

static ms_error *new_slab(ms_store *store, bool on_disk, slab **out)
{
    if (store->slab_count == SLAB_LIMIT)
        return ms_fail("snapshots already hold the most that they can, %s; delete some",
                       ms_size(SLAB_LIMIT * SLAB_SIZE).text);
    MS_AUTO_FREE slab *fresh = calloc(1, sizeof *fresh);
    if (!fresh)
        return &ms_no_memory;
    if (on_disk)
        MS_TRY(ms_spill_extend(&store->spill, SLAB_SIZE, &fresh->file_offset));
    else if (!(fresh->bytes = map_slab(store->slab_count > 1)))
        return &ms_no_memory;
    fresh->first_page = (ms_page)(store->slab_count * SLAB_PAGES);
    for (; fresh->free_count < SLAB_PAGES; fresh->free_count++)
        fresh->free_slots[fresh->free_count] = (uint16_t)(SLAB_PAGES - 1 - fresh->free_count);
    *out = store->slabs[store->slab_count++] = MS_TAKE(fresh);
    return NULL;
}

static uint64_t *usage_of(ms_store *store, const slab *of)
{
    return of->bytes ? &store->usage.in_memory : &store->usage.on_disk;
}

static void list_as_having_room(ms_store *store, slab *with_room)
{
    slab **list = &store->with_room[!with_room->bytes];
    with_room->next_with_room = *list;
    *list = with_room;
}

/*
 * Takes up to `count` slots from one slab, and keeps that slab off the list until they are filled:
 * two threads that fault on one huge page would each clear a copy of it.
 */
static ms_error *reserve_slots(ms_store *store, size_t *count, ms_page *out, slab **from)
{
    uint64_t room = memory_room(store) / MS_PAGE_SIZE;
    slab *chosen = store->with_room[!room];
    if (chosen)
        store->with_room[!room] = chosen->next_with_room;
    else
        MS_TRY(new_slab(store, !room, &chosen));
    store->warm_count -= chosen->is_warm;
    chosen->is_warm = false;

    *count = ms_min(ms_min(*count, chosen->free_count), room ? room : SLAB_PAGES);
    for (size_t i = 0; i < *count; i++) {
        uint16_t slot = chosen->free_slots[--chosen->free_count];
        chosen->references[slot] = 1;
        out[i] = chosen->first_page + slot;
    }
    *usage_of(store, chosen) += *count * MS_PAGE_SIZE;
    *from = chosen;
    return NULL;
}

static uint64_t offset_in_slab(ms_page page)
{
    return page % SLAB_PAGES * MS_PAGE_SIZE;
}

static ms_error *copy_pages(ms_store *store, const slab *into, const uint8_t *const *bytes,
                            const ms_page *pages, size_t count)
{
    for (size_t i = 0, adjacent; i < count; i += adjacent) {
        for (adjacent = 1; i + adjacent < count && pages[i + adjacent] == pages[i] + adjacent &&
                           bytes[i + adjacent] == bytes[i] + adjacent * MS_PAGE_SIZE;)
            adjacent++;
        uint64_t offset = offset_in_slab(pages[i]);
        if (into->bytes)
            memcpy(into->bytes + offset, bytes[i], adjacent * MS_PAGE_SIZE);
        else
            MS_TRY(ms_spill_write(&store->spill, into->file_offset + offset, bytes[i],
                                  adjacent * MS_PAGE_SIZE));
    }
    return NULL;
}

ms_error *ms_store_add(ms_store *store, const uint8_t *const *pages, size_t count, ms_page *out)
{
    ms_error *error = NULL;
    memset(out, 0, count * sizeof *out);
    for (size_t added = 0; !error && added < count;) {
        size_t batch = count - added;
        slab *into = NULL;
        pthread_mutex_lock(&store->lock);
        error = reserve_slots(store, &batch, out + added, &into);
        pthread_mutex_unlock(&store->lock);
        if (error)
            break;
        error = copy_pages(store, into, pages + added, out + added, batch);
        added += batch;
        pthread_mutex_lock(&store->lock);
        if (into->free_count)
            list_as_having_room(store, into);
        pthread_mutex_unlock(&store->lock);
    }
    return error;
}

void ms_store_retain(ms_store *store, const ms_page *pages, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (pages[i] != MS_ZERO_PAGE)
            store->slabs[pages[i] / SLAB_PAGES]->references[pages[i] % SLAB_PAGES]++;
}

static void recycle_slab(ms_store *store, slab *empty)
{
    /* Sort the free slots, so that pages that are added together are adjacent in memory. */
    for (size_t i = 0; i < SLAB_PAGES; i++)
        empty->free_slots[i] = (uint16_t)(SLAB_PAGES - 1 - i);
    if (!empty->bytes) {
        ms_spill_discard(&store->spill, empty->file_offset, SLAB_SIZE);
    } else if (store->warm_count < WARM_SLAB_LIMIT &&
               store->warm_count * SLAB_SIZE < memory_room(store)) {
        empty->is_warm = true;
        store->warm_count++;
    } else {
        madvise(empty->bytes, SLAB_SIZE, MADV_DONTNEED);
    }
}

void ms_store_release(ms_store *store, const ms_page *pages, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        slab *owner = store->slabs[pages[i] / SLAB_PAGES];
        uint16_t slot = pages[i] % SLAB_PAGES;
        if (pages[i] == MS_ZERO_PAGE || --owner->references[slot])
            continue;
        *usage_of(store, owner) -= MS_PAGE_SIZE;
        owner->free_slots[owner->free_count++] = slot;
        if (owner->free_count == 1)
            list_as_having_room(store, owner);
        if (owner->free_count == SLAB_PAGES)
            recycle_slab(store, owner);
    }
}

const uint8_t *ms_store_peek(const ms_store *store, ms_page page)
{
    if (page == MS_ZERO_PAGE)
        return ms_zeros;
    const slab *owner = store->slabs[page / SLAB_PAGES];
    return owner->bytes ? owner->bytes + offset_in_slab(page) : NULL;
}

ms_error *ms_store_view(ms_store *store, ms_page page, uint8_t spare[MS_PAGE_SIZE],
                        const uint8_t **out)
{
    if ((*out = ms_store_peek(store, page)))
        return NULL;
    *out = spare;
    uint64_t offset = store->slabs[page / SLAB_PAGES]->file_offset + offset_in_slab(page);
    return ms_spill_read(&store->spill, offset, spare, MS_PAGE_SIZE);
}
