#include "core/file/moved.h"

#include "core/file/extents.h"
#include "core/file/row_order.h"
#include "core/types/padding.h"

/* One memory of a snapshot, which it keeps alive. */
typedef struct {
    ms_space space;
    const ms_snapshot *snapshot;
    const ms_memory *memory;
    /* If not null, clears the padding of the elements that lie from `start` on. */
    uint8_t *mask;
    uint64_t start, element_size;
    ms_object gathered; /* if it has a type: the array that is read row by row */
} backing;

static ms_error *read_backing(ms_space *space, uint64_t address, void *bytes, size_t size,
                              size_t *got)
{
    const backing *self = (backing *)space;
    *got = size;
    ms_range range = {address, address + size};
    MS_TRY(self->gathered.type ? ms_row_order_copy(self->memory, &self->gathered,
                                                   ms_range_shift(range, -self->start), bytes)
                               : ms_memory_copy(self->memory, range, bytes));
    if (!self->mask)
        return NULL;
    for (uint64_t i = 0, within = (address - self->start) % self->element_size; i < size; i++) {
        ((uint8_t *)bytes)[i] &= self->mask[within];
        within = within + 1 < self->element_size ? within + 1 : 0;
    }
    return NULL;
}

static void destroy(ms_space *space)
{
    ms_snapshot_release(((backing *)space)->snapshot);
    free(((backing *)space)->mask);
    free(space);
}

static ms_error *defer(ms_memory *memory, ms_file_extents *extents, const ms_snapshot *source,
                       const ms_memory *origin, const ms_object *padded, const ms_object *gathered)
{
    static const ms_space_ops ops = {.read = read_backing, .destroy = destroy};
    MS_SORT(extents, ms_range_compare);
    size_t count = extents->count;
    if (MS_DROP_OVERLAPS(extents) != count)
        return ms_fail("two of those arrays overlap; compare them one at a time");
    backing *made = malloc(sizeof *made);
    if (!made)
        return &ms_no_memory;
    *made = (backing){{&ops, origin->platform, ms_memory_is_concurrent(origin)},
                      ms_snapshot_retain(source),
                      origin};
    MS_AUTO(ms_space_drop) ms_space *bytes = &made->space, *moved = NULL;
    if (gathered) {
        made->gathered = (ms_object){gathered->range, .type = gathered->type};
        made->space.concurrent = false;
    }
    if (padded && padded->type) {
        const ms_type *element = ms_type_innermost(padded->type);
        made->start = padded->range.start;
        made->element_size = element->size;
        MS_TRY(ms_type_padding_mask(element, &made->mask));
    }
    MS_TRY(ms_file_extents_space_create(extents, bytes, memory->platform, &moved));
    return ms_memory_defer(memory, moved, NULL);
}

static ms_error *add_extents(const ms_memory *origin, ms_range from, uint64_t to,
                             ms_file_extents *out)
{
    static const ms_file_extent_kind kinds[] = {[MS_EXTENT_STORED] = MS_FILE_EXTENT_DATA,
                                                [MS_EXTENT_ZERO] = MS_FILE_EXTENT_ZERO,
                                                [MS_EXTENT_UNREADABLE] = MS_FILE_EXTENT_UNREADABLE,
                                                [MS_EXTENT_DEFERRED] = MS_FILE_EXTENT_DATA};
    for (size_t i = MS_SEEK(&origin->extents, from.start);
         i < origin->extents.count && origin->extents.items[i].range.start < from.end; i++) {
        const ms_extent *extent = &origin->extents.items[i];
        ms_range part = ms_range_clip(extent->range, from);
        MS_TRY(ms_file_extents_add(out, (ms_file_extent){ms_range_shift(part, to - from.start),
                                                         kinds[extent->state], part.start}));
    }
    return NULL;
}

static bool is_reordered(const ms_type *from, const ms_type *to)
{
    return ms_array_axes(from) && ms_array_axes(to) && !ms_array_is_packed(from, false) &&
           ms_array_is_packed(to, false);
}

/* The space of the object number `first`, with it and all later objects that lie there. */
static ms_error *fill_space(ms_snapshot *snapshot, const ms_snapshot *source,
                            const ms_objects *from, const ms_objects *to, size_t first,
                            bool clears_padding)
{
    const char *space = to->items[first].space;
    const ms_memory *origin = ms_snapshot_memory(source, from->items[first].space);
    ms_memory *memory = &snapshot->host;
    if (space)
        MS_TRY(ms_snapshot_add_device(snapshot, space, memory->platform, &memory));
    MS_AUTO(ms_array_free) ms_file_extents extents = {0};
    ms_object sole = {from->items->range, .type = to->items->type};
    if (origin && clears_padding && is_reordered(from->items->type, sole.type)) {
        MS_TRY(ms_file_extents_add(
            &extents, (ms_file_extent){to->items->range, MS_FILE_EXTENT_DATA, sole.range.start}));
        return defer(memory, &extents, source, origin, &sole, from->items);
    }
    for (size_t i = first; origin && i < to->count; i++)
        if (strcmp(ms_object_space(&to->items[i]), memory->name) == 0)
            MS_TRY(add_extents(origin, from->items[i].range, to->items[i].range.start, &extents));
    return origin ? defer(memory, &extents, source, origin, clears_padding ? &sole : NULL, NULL)
                  : NULL;
}

static ms_error *move(ms_snapshot *snapshot, const ms_snapshot *source, const ms_objects *from,
                      const ms_objects *to, bool clears_padding)
{
    MS_TRY(ms_snapshot_set(snapshot, &snapshot->location, source->location));
    MS_TRY(ms_snapshot_set(snapshot, &snapshot->what, source->what));
    snapshot->time = source->time;
    snapshot->pid = source->pid;
    MS_EACH (note, &source->notes)
        MS_TRY(ms_snapshot_note(snapshot, "%s", *note));
    MS_EACH (gap, &source->gaps.all)
        if (gap->cause == MS_GAP_DEVICE_NOT_READ || gap->cause == MS_GAP_BUFFER_LEFT_OUT)
            MS_TRY(ms_gaps_add(&snapshot->gaps, gap));
    for (size_t i = 0; i < to->count; i++) {
        const ms_object *object = &to->items[i];
        const ms_memory *memory = ms_snapshot_memory(snapshot, object->space);
        MS_TRY(ms_objects_add(&snapshot->objects, &snapshot->arena, object));
        if (!object->space)
            MS_TRY(ms_ranges_add(&snapshot->asked, object->range));
        if (!memory || (!object->space && !memory->source))
            MS_TRY(fill_space(snapshot, source, from, to, i, clears_padding));
    }
    return NULL;
}

ms_error *ms_snapshot_move_objects(ms_snapshot *snapshot, const ms_snapshot *source,
                                   const ms_objects *from, const ms_objects *to)
{
    return move(snapshot, source, from, to, false);
}

ms_error *ms_snapshot_move_without_padding(ms_snapshot *snapshot, const ms_snapshot *source,
                                           const ms_objects *from, const ms_objects *to)
{
    return move(snapshot, source, from, to, true);
}
