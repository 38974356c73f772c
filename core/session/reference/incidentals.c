#include "core/session/reference/incidentals.h"

#include "core/types/parts.h"

typedef enum {
    DATA,
    PADDING,
    POINTER,
    UNKNOWN_WORD,
} role;

static bool is_typed(const ms_object *buffer)
{
    return buffer->type && !buffer->is_type_guessed;
}

bool ms_may_have_incidentals(const ms_object *buffer)
{
    const ms_type *value = buffer->type ? ms_type_innermost(buffer->type) : NULL;
    return !value || value->kind == MS_TYPE_POINTER || value->kind == MS_TYPE_STRUCT;
}

/* ms_part_child_at passes over bitfields, and an opaque struct lists no members. */
static bool are_gaps_padding(const ms_type *record)
{
    for (uint32_t i = 0; i < record->member_count; i++)
        if (record->members[i].bit_size)
            return false;
    return record->member_count;
}

/* `extent` gets the bytes around `address` that share its role. */
static role find_role(const ms_object *buffer, uint64_t address, uint64_t word, ms_range *extent)
{
    if (!is_typed(buffer)) {
        uint64_t start = address - (address - buffer->range.start) % word;
        *extent = (ms_range){start, start + word};
        return UNKNOWN_WORD;
    }
    ms_part part = ms_object_part(buffer);
    while (part.type->kind == MS_TYPE_ARRAY || part.type->kind == MS_TYPE_STRUCT) {
        ms_part child;
        if (!ms_part_child_at(&part, address, &child)) {
            *extent = (ms_range){address, address + 1};
            return part.type->kind == MS_TYPE_STRUCT && are_gaps_padding(part.type) ? PADDING
                                                                                    : DATA;
        }
        part = child;
    }
    *extent = ms_part_range(&part);
    return part.type->kind == MS_TYPE_POINTER && part.type->size == word ? POINTER : DATA;
}

/* A pointer just past a buffer's end belongs to it, unless another starts there. */
static const ms_object *find_target(const ms_objects *buffers, uint64_t pointer)
{
    const ms_object *ended = NULL;
    MS_EACH (buffer, buffers) {
        if (buffer->space && ms_range_has(buffer->range, pointer))
            return buffer;
        ended = buffer->space && buffer->range.end == pointer ? buffer : ended;
    }
    return ended;
}

static bool lead_alike(const ms_pointer_targets *targets, uint64_t good, uint64_t bad,
                       bool is_declared)
{
    const ms_object *old = find_target(targets->good, good), *new = find_target(targets->bad, bad);
    if (!old || !new)
        return is_declared && good && bad && !old && !new;
    /* The launch lists its buffers in the order in which its arguments lead to them. */
    bool is_same_buffer = (old - targets->good->items) == (new - targets->bad->items);
    return is_same_buffer && (good - old->range.start) == (bad - new->range.start);
}

void ms_level_incidentals(const ms_pointer_targets *targets, const ms_object *buffer,
                          ms_range range, uint8_t *good, const uint8_t *bad)
{
    uint64_t word = targets->platform.pointer_size;
    for (uint64_t at = range.start; at < range.end; at++) {
        if (good[at - range.start] == bad[at - range.start])
            continue;
        ms_range extent;
        role found = find_role(buffer, at, word, &extent);
        size_t offset = extent.start - range.start;
        if (found != DATA && extent.start >= range.start && extent.end <= range.end &&
            (found == PADDING ||
             lead_alike(targets, ms_decode_unsigned(targets->platform, good + offset, word),
                        ms_decode_unsigned(targets->platform, bad + offset, word),
                        found == POINTER)))
            memcpy(good + offset, bad + offset, ms_range_size(extent));
        at = ms_max(at, extent.end - 1);
    }
}
