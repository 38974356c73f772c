/* What was worked out for one launch, kept for the next. */
#pragma once

#include "core/base/arena.h"
#include "core/base/text.h"

/* Start from `{0}`. */
typedef struct ms_name_cache {
    struct ms_name_entry *entries;
    ms_arena arena; /* holds the entries, and whatever they point at */
    /* A bit for each `-t NAME=TYPE` that has named something. It outlasts ms_name_cache_free. */
    uint64_t used_types;
} ms_name_cache;

void ms_name_cache_free(ms_name_cache *cache);
/* Empties it if it has grown too large. Nothing that it gave out may be in use. */
void ms_name_cache_trim(ms_name_cache *cache);

/* Copies the value out, if there is one. A key that ran out of memory has none. */
bool ms_name_cache_find(const ms_name_cache *cache, const ms_text *key, void *out, size_t size);
ms_error *ms_name_cache_keep(ms_name_cache *cache, const ms_text *key, const void *value,
                             size_t size);
