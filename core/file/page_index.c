#include "core/file/page_index.h"

#include <stdlib.h>
#include <xxhash.h>

enum {
    FIRST_CAPACITY = 1 << 10,
    CAPACITY_LIMIT = 1 << 22,
};

/* 80 bits of hash. Two of a full index's pages share them once in 10^11 recordings. */
typedef struct ms_page_entry {
    uint64_t hash;
    uint64_t more_hash : 16;
    uint64_t place : 48; /* the offset plus 1; 0 if the entry is free */
} entry;

void ms_page_index_free(ms_page_index *index)
{
    free(index->entries);
    *index = (ms_page_index){0};
}

static entry *find(const ms_page_index *index, entry wanted)
{
    for (size_t at = wanted.hash;; at++) {
        entry *found = &index->entries[at & (index->capacity - 1)];
        if (!found->place || (found->hash == wanted.hash && found->more_hash == wanted.more_hash))
            return found;
    }
}

static ms_error *grow(ms_page_index *index)
{
    if (index->capacity == CAPACITY_LIMIT)
        ms_page_index_free(index);
    size_t capacity = index->capacity ? 2 * index->capacity : FIRST_CAPACITY;
    ms_page_index larger = {calloc(capacity, sizeof(entry)), index->count, capacity};
    if (!larger.entries)
        return &ms_no_memory;
    for (size_t i = 0; i < index->capacity; i++)
        if (index->entries[i].place)
            *find(&larger, index->entries[i]) = index->entries[i];
    free(index->entries);
    *index = larger;
    return NULL;
}

ms_error *ms_page_index_place(ms_page_index *index, const uint8_t *bytes, size_t size,
                              uint64_t *offset)
{
    if (index->count >= index->capacity / 4 * 3)
        MS_TRY(grow(index));
    XXH128_hash_t hash = XXH3_128bits(bytes, size);
    entry wanted = {hash.low64, (uint16_t)hash.high64, *offset + 1};
    entry *found = find(index, wanted);
    if (!found->place) {
        *found = wanted;
        index->count++;
    }
    *offset = (uint64_t)found->place - 1;
    return NULL;
}
