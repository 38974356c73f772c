#include "core/device/sightings.h"

#include "core/base/hash.h"

enum {
    ALLOCATION_LIMIT = 16384,
    PIECE_LIMIT = 256, /* of one allocation */
};

typedef struct {
    ms_range range;
    void *state;
} piece;

typedef struct {
    char space[16];
    uint64_t identity;
} allocation_key;

typedef struct ms_sighted_allocation {
    UT_hash_handle hh;
    allocation_key key;
    MS_ARRAY(piece) pieces;
    ms_range forgotten; /* spans the pieces that were dropped */
} allocation;

void ms_sightings_clear(ms_sightings *sightings)
{
    allocation *each = sightings->allocations;
    HASH_CLEAR(hh, sightings->allocations);
    while (each) {
        allocation *next = each->hh.next;
        MS_EACH (part, &each->pieces)
            free(part->state);
        ms_array_free(&each->pieces);
        free(each);
        each = next;
    }
    sightings->has_forgotten = false;
}

static ms_error *find_allocation(ms_sightings *sightings, const ms_object *buffer, allocation **out)
{
    allocation_key key = {.identity = buffer->identity};
    memcpy(key.space, buffer->space, strnlen(buffer->space, sizeof key.space));
    HASH_FIND(hh, sightings->allocations, &key, sizeof key, *out);
    if (*out)
        return NULL;
    if (HASH_COUNT(sightings->allocations) == ALLOCATION_LIMIT) {
        ms_sightings_clear(sightings);
        sightings->has_forgotten = true;
    }
    MS_AUTO_FREE allocation *added = calloc(1, sizeof *added);
    if (!added)
        return &ms_no_memory;
    added->key = key;
    HASH_ADD(hh, sightings->allocations, key, sizeof key, added);
    MS_TRY(ms_hash_check(&added->hh));
    *out = MS_TAKE(added);
    return NULL;
}

static void forget(allocation *whole, const piece *part)
{
    ms_range span = ms_range_size(whole->forgotten) ? whole->forgotten : part->range;
    whole->forgotten =
        (ms_range){ms_min(span.start, part->range.start), ms_max(span.end, part->range.end)};
    free(part->state);
}

ms_error *ms_sightings_visit(ms_sightings *sightings, const ms_object *buffer, ms_seen *seen,
                             void **state)
{
    allocation *whole;
    MS_TRY(find_allocation(sightings, buffer, &whole));
    *seen = MS_SEEN_SO;
    MS_EACH (part, &whole->pieces) {
        *state = part->state;
        if (ms_range_compare(part, buffer) == 0)
            return NULL;
    }
    size_t kept = 0;
    MS_EACH (part, &whole->pieces) {
        if (ms_range_overlaps(part->range, buffer->range) || kept + 1 == PIECE_LIMIT)
            forget(whole, part);
        else
            whole->pieces.items[kept++] = *part;
    }
    whole->pieces.count = kept;
    *seen = sightings->has_forgotten || ms_range_overlaps(whole->forgotten, buffer->range)
                ? MS_SEEN_OTHERWISE
                : MS_SEEN_NEVER;
    MS_TRY(MS_RESERVE(&whole->pieces, kept + 1));
    *state = calloc(1, sightings->size);
    return *state ? MS_APPEND(&whole->pieces, (piece){buffer->range, *state}) : &ms_no_memory;
}
