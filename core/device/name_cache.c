#include "core/device/name_cache.h"

#include "core/base/hash.h"

enum {
    ENTRY_LIMIT = 32768,
};

typedef struct ms_name_entry {
    UT_hash_handle hh;
    const void *value;
    char key[];
} entry;

void ms_name_cache_free(ms_name_cache *cache)
{
    HASH_CLEAR(hh, cache->entries);
    ms_arena_free(&cache->arena);
}

void ms_name_cache_trim(ms_name_cache *cache)
{
    if (HASH_COUNT(cache->entries) >= ENTRY_LIMIT)
        ms_name_cache_free(cache);
}

bool ms_name_cache_find(const ms_name_cache *cache, const ms_text *key, void *out, size_t size)
{
    entry *known = NULL;
    if (!key->failed)
        HASH_FIND(hh, cache->entries, key->data, key->length, known);
    if (known)
        memcpy(out, known->value, size);
    return known;
}

ms_error *ms_name_cache_keep(ms_name_cache *cache, const ms_text *key, const void *value,
                             size_t size)
{
    MS_TRY(ms_text_check(key));
    entry *added = ms_arena_alloc(&cache->arena, sizeof *added + key->length);
    if (!added || !(added->value = ms_arena_copy(&cache->arena, value, size)))
        return &ms_no_memory;
    memcpy(added->key, key->data, key->length);
    HASH_ADD(hh, cache->entries, key, key->length, added);
    return ms_hash_check(&added->hh);
}
