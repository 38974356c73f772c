#include "core/value/owned_ranges.h"

#include "core/base/hash.h"
#include "core/target/cached.h"
#include "core/value/keys.h"
#include "core/value/pointer_map.h"
#include "core/value/runtime.h"
#include "core/value/shaped.h"

enum {
    /* Containers that are corrupt may hold themselves. */
    DEPTH_LIMIT = 256,
    STEP_LIMIT = 1 << 23,
    CACHED_FROM = 1024, /* steps */
};

/* What a Box, an Rc or a &mut points at. These wait their turn, since a list may be long. */
typedef struct {
    struct {
        uint64_t address;
        ms_layout *layout;
    } object;
    UT_hash_handle hh;
} target;

typedef struct {
    ms_layouts layouts;
    ms_space *memory;
    ms_work *work;
    ms_ranges found; /* in no order */
    target *targets; /* in the order in which they were found */
    ms_cached_space cached;
    unsigned depth;
    uint64_t steps;
    bool is_cut;
} search;

static void free_search(search *self)
{
    HASH_CLEAR(hh, self->targets);
    ms_cached_space_end(&self->cached);
    ms_layouts_free(&self->layouts);
    ms_array_free(&self->found);
}

static ms_error *take_step(search *self)
{
    self->is_cut = ++self->steps > STEP_LIMIT;
    if (self->steps == CACHED_FROM && self->memory->concurrent) {
        MS_TRY(ms_cached_space_begin(&self->cached, self->memory));
        self->memory = &self->cached.space;
    }
    return self->work ? ms_work_poll(self->work) : NULL;
}

static ms_error *add_objects(search *self, ms_layout *layout, uint64_t address, uint64_t count);

/* A container that is not yet constructed may span any range at all. */
static bool is_mapped(const search *self, ms_range range)
{
    const ms_mappings *mappings = &self->layouts.snapshot->mappings;
    uint64_t at = range.start;
    for (const ms_mapping *mapping; at < range.end && (mapping = MS_FIND(mappings, at)) &&
                                    mapping->flags & MS_WRITABLE && !ms_mapping_is_device(mapping);)
        at = mapping->range.end;
    return range.start < range.end && (at >= range.end || !mappings->count);
}

static ms_error *add_variant(search *self, const ms_value_type *variant, uint64_t address)
{
    ms_contents contents;
    ms_layout *layout;
    if (!ms_value_contents(variant, self->memory, address, &contents) || !contents.part.type)
        return NULL;
    MS_TRY(ms_layout_of(&self->layouts, contents.part.type, &layout));
    return add_objects(self, layout, contents.part.address, 1);
}

static ms_error *add_target(search *self, ms_layout *pointer, uint64_t address)
{
    target wanted = {0}, *known;
    MS_TRY(ms_layout_target(&self->layouts, pointer, &wanted.object.layout));
    if (!wanted.object.layout ||
        !ms_space_read_pointer(self->memory, address, &wanted.object.address))
        return NULL;
    ms_range range = {wanted.object.address,
                      wanted.object.address + wanted.object.layout->type->size};
    HASH_FIND(hh, self->targets, &wanted.object, sizeof wanted.object, known);
    if (known || !is_mapped(self, range))
        return NULL;
    if (!(known = ms_arena_copy(&self->layouts.arena, &wanted, sizeof wanted)))
        return &ms_no_memory;
    HASH_ADD(hh, self->targets, object, sizeof known->object, known);
    MS_TRY(ms_hash_check(&known->hh));
    return MS_APPEND(&self->found, range);
}

/* Only the elements themselves, where they have gaps between them. */
static ms_error *add_runs(search *self, const ms_part *array, bool adds_ranges)
{
    const ms_type *type = array->type->has_gaps ? ms_type_shaped_element(array->type) : array->type;
    ms_layout *layout;
    MS_TRY(ms_layout_of(&self->layouts, type, &layout));
    for (ms_range run = {0};
         !self->is_cut && ms_range_size(run = ms_type_run_from(array->type, run.end));) {
        MS_TRY(take_step(self));
        if (adds_ranges)
            MS_TRY(MS_APPEND(&self->found, ms_range_shift(run, array->address)));
        MS_TRY(
            add_objects(self, layout, array->address + run.start, ms_range_size(run) / type->size));
    }
    return NULL;
}

static ms_error *add_shaped(search *self, const ms_value_type *container, uint64_t address)
{
    ms_held_array held;
    if (!ms_value_held_array(container, self->memory, address, &held))
        return NULL;
    if (is_mapped(self, held.bookkeeping))
        MS_TRY(MS_APPEND(&self->found, held.bookkeeping));
    return held.part.type && is_mapped(self, ms_part_range(&held.part))
               ? add_runs(self, &held.part, true)
               : NULL;
}

static ms_error *add_key(search *self, const ms_datum *key)
{
    ms_range text = ms_range_size(key->storage)
                        ? key->storage
                        : (ms_range){key->value, key->value + key->length + 1};
    return is_mapped(self, text) ? MS_APPEND(&self->found, text) : NULL;
}

static ms_error *add_container(search *self, ms_layout *layout, uint64_t address)
{
    const ms_value_type *container = layout->value;
    ms_layout *element, *key = NULL;
    ms_cursor cursor;
    MS_TRY(ms_layout_target(&self->layouts, layout, &element));
    if (!element || !ms_cursor_start(&cursor, container, self->memory, address))
        return NULL;
    if (container->key)
        MS_TRY(ms_layout_of(&self->layouts, container->key, &key));
    ms_range storage;
    for (unsigned i = 0; ms_cursor_storage(&cursor, i, &storage); i++)
        if (is_mapped(self, storage))
            MS_TRY(MS_APPEND(&self->found, storage));
    for (ms_piece piece; !self->is_cut && ms_cursor_next(&cursor, &piece);) {
        ms_range range = {piece.start,
                          ms_max(piece.end, piece.address + piece.count * element->type->size)};
        if (!is_mapped(self, range))
            break;
        MS_TRY(take_step(self));
        if (!ms_value_surrounds_elements(container))
            MS_TRY(MS_APPEND(&self->found, range));
        cursor.space = self->memory;
        if (is_mapped(self, piece.block))
            MS_TRY(MS_APPEND(&self->found, piece.block));
        MS_TRY(add_objects(self, key, ms_piece_key_address(container, &piece), 1));
        ms_datum text;
        if (container->is_described && ms_cursor_key(&cursor, &piece, &text) && text.length)
            MS_TRY(add_key(self, &text));
        if (!container->has_computed_values)
            MS_TRY(add_objects(self, element, piece.address, piece.count));
    }
    return NULL;
}

static ms_error *add_objects(search *self, ms_layout *layout, uint64_t address, uint64_t count)
{
    if (!layout || !layout->has_containers)
        return NULL;
    const ms_mappings *mappings = &self->layouts.snapshot->mappings;
    self->is_cut |= ++self->depth > DEPTH_LIMIT;
    for (uint64_t i = 0; i < count && !self->is_cut; i++, address += layout->type->size) {
        /* A count that is too large runs off the end of the memory. */
        if (mappings->count && !MS_FIND(mappings, address))
            break;
        MS_TRY(take_step(self));
        if (ms_value_is(layout->value, MS_VALUE_VARIANT))
            MS_TRY(add_variant(self, layout->value, address));
        else if (ms_value_is_shaped(layout->value))
            MS_TRY(add_shaped(self, layout->value, address));
        else if (ms_value_is_container(layout->value))
            MS_TRY(add_container(self, layout, address));
        else if (layout->tenure)
            MS_TRY(add_target(self, layout, address));
        for (uint32_t k = 0; k < layout->slot_count; k++)
            MS_TRY(add_objects(self, layout->slots[k].layout, address + layout->slots[k].offset,
                               layout->slots[k].count));
    }
    self->depth--;
    return NULL;
}

ms_error *ms_add_owned_ranges(const ms_snapshot *layout, ms_space *memory, const ms_object *object,
                              ms_work *work, ms_ranges *out, bool *is_whole)
{
    MS_AUTO(free_search) search self = {{.snapshot = layout}, memory, work};
    MS_LEND_LAYOUT(memory, layout);
    ms_layout *outer = NULL;
    if (object->type && (ms_type_innermost(object->type)->kind == MS_TYPE_STRUCT ||
                         ms_value_type_of(ms_type_innermost(object->type), memory->platform) ||
                         object->type->rules || ms_pointer_tenure(ms_type_innermost(object->type))))
        MS_TRY(ms_layout_of(&self.layouts, object->type, &outer));
    ms_part whole = ms_object_part(object);
    MS_TRY(outer && whole.type->has_gaps ? add_runs(&self, &whole, false)
                                         : add_objects(&self, outer, whole.address, 1));
    for (const target *next = self.targets; next && !self.is_cut; next = next->hh.next)
        MS_TRY(add_objects(&self, next->object.layout, next->object.address, 1));
    *is_whole = !self.is_cut;
    return ms_ranges_add_unsorted(out, &self.found);
}

ms_error *ms_add_all_owned_ranges(const ms_snapshot *layout, ms_space *memory,
                                  const ms_objects *objects, ms_work *work, ms_ranges *out)
{
    bool is_whole;
    MS_EACH (object, objects)
        if (!object->space && !ms_type_is_of_runtime(object->type))
            MS_TRY(ms_add_owned_ranges(layout, memory, object, work, out, &is_whole));
    return NULL;
}
