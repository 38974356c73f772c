/*
 * How many elements a pointer stands for. A block of scalars or pointers is taken for an array of
 * them. A struct may be just the header of something else, so it needs evidence: a length that
 * fills the block, or a second pointer to a later element.
 */
#include "core/heap/internal.h"
#include "core/types/scalar.h"

enum {
    STRING_LIMIT = 4096,    /* where only its terminator bounds a string */
    SAMPLED_ELEMENTS = 8,   /* are checked for plausible pointers */
    LEAST_LOOSE_LENGTH = 4, /* the least length to believe from a variable that is no sibling */
};

static bool could_be_pointer(const ms_graph *graph, uint64_t address)
{
    uint64_t value = 0;
    ms_memory_read_pointer(&graph->snapshot->host, address, &value);
    const ms_mappings *mappings = &graph->snapshot->mappings;
    return !value || !mappings->count || MS_FIND(mappings, value - 1) || MS_FIND(mappings, value);
}

bool ms_graph_looks_like(ms_graph *graph, const ms_layout *layout, uint64_t address, bool all)
{
    unsigned good = 0, bad = 0;
    for (const ms_slot *slot = layout->slots; slot < layout->slots + layout->slot_count; slot++)
        if (slot->layout->type->kind == MS_TYPE_POINTER)
            could_be_pointer(graph, address + slot->offset) ? good++ : bad++;
    return all ? !bad : bad < 2 || bad <= good;
}

typedef struct {
    ms_graph *graph;
    const ms_block *block;
    uint64_t unit;  /* the size of an element */
    uint64_t count; /* the best so far */
} length_search;

static void try_length(length_search *self, uint64_t length, uint64_t least)
{
    if (length >= least && length > self->count &&
        length <= ms_range_size(self->block->range) / self->unit &&
        ms_block_fits(self->graph->blocks, self->block, length * self->unit))
        self->count = length;
}

static void try_integer(length_search *self, const ms_type *type, uint64_t address, uint64_t least)
{
    uint64_t length;
    if (ms_memory_read_unsigned(&self->graph->snapshot->host, address, type->size, &length))
        try_length(self, length, least);
}

static void try_variables(length_search *self, const ms_frame *frame)
{
    for (size_t i = 0; frame && i < frame->local_count; i++) {
        const ms_local *local = &frame->locals[i];
        if (!local->type || local->type->kind != MS_TYPE_INT || local->type->size > 8 ||
            !ms_sounds_like_count(local->name))
            continue;
        if (local->place == MS_LOCAL_IN_MEMORY)
            try_integer(self, local->type, local->where, LEAST_LOOSE_LENGTH);
        else if (local->place == MS_LOCAL_VALUE)
            try_length(self, local->where, LEAST_LOOSE_LENGTH);
    }
    if (!self->count)
        MS_EACH (length, &self->graph->global_counts)
            try_length(self, *length, LEAST_LOOSE_LENGTH);
}

static void try_length_fields(length_search *self, const ms_pointer_site *site)
{
    const ms_record *parent = &self->graph->records.items[site->node];
    for (uint32_t i = 0; site->owner && i < site->owner->count_count; i++) {
        const ms_member *member = site->owner->counts[i];
        try_integer(self, member->type, site->owner_address + member->offset, 2);
    }
    if (!site->owner && parent->edge == MS_EDGE_ROOT)
        try_variables(self, self->graph->roots.items[parent->ordinal].frame);
}

/* `begin` and `end`, or `stack` and `top`. */
static ms_error *try_end_pointers(length_search *self, const ms_pointer_site *site,
                                  const ms_layout *element)
{
    ms_range range = self->block->range;
    for (uint32_t i = 0; site->owner && i < site->owner->slot_count; i++) {
        const ms_slot *slot = &site->owner->slots[i];
        uint64_t value;
        ms_layout *target;
        if (slot->layout->type->kind != MS_TYPE_POINTER ||
            !ms_memory_read_pointer(&self->graph->snapshot->host,
                                    site->owner_address + slot->offset, &value) ||
            value <= range.start || value > range.end || (value - range.start) % self->unit)
            continue;
        MS_TRY(ms_layout_target(&self->graph->layouts, slot->layout, &target));
        uint64_t count = (value - range.start) / self->unit + (range.end - value >= self->unit);
        if (target == element)
            self->count = ms_max(self->count, count);
    }
    return NULL;
}

/* A struct that links to its own kind, or runs on, is a header far more often than an element. */
static ms_error *may_be_element(ms_graph *graph, ms_layout *layout, bool *out)
{
    *out = !layout->tail && !layout->is_dynamic;
    for (uint32_t i = 0; *out && i < layout->slot_count; i++) {
        ms_layout *target = NULL;
        if (layout->slots[i].layout->type->kind == MS_TYPE_POINTER)
            MS_TRY(ms_layout_target(&graph->layouts, layout->slots[i].layout, &target));
        *out = target != layout;
    }
    return NULL;
}

static ms_error *count_records(length_search *self, const ms_pointer_site *site, ms_layout *element,
                               bool *is_possible)
{
    MS_TRY(may_be_element(self->graph, element, is_possible));
    if (!*is_possible)
        return NULL;
    try_length_fields(self, site);
    if (!self->count)
        MS_TRY(try_end_pointers(self, site, element));
    /* The first few only: the end of an array is often not yet filled in. */
    for (uint64_t i = 0; i < ms_min(self->count, SAMPLED_ELEMENTS) / 2 + !!self->count; i++)
        if (!ms_graph_looks_like(self->graph, element, self->block->range.start + i * self->unit,
                                 true))
            self->count = 0;
    return NULL;
}

static uint64_t string_size(const ms_graph *graph, uint64_t address, uint64_t room)
{
    uint64_t size = 0, character = 1;
    while (character && size < ms_min(room, STRING_LIMIT) &&
           ms_memory_read_unsigned(&graph->snapshot->host, address + size, 1, &character))
        size++;
    return character ? 0 : size;
}

static uint64_t guess_count(const length_search *self, const ms_type *element)
{
    ms_range range = self->block->range;
    uint64_t most = ms_range_size(range) / self->unit, count = 0;
    if (element->kind != MS_TYPE_POINTER)
        return most;
    while (count < most && could_be_pointer(self->graph, range.start + count * self->unit))
        count++;
    return count;
}

ms_error *ms_graph_extend(ms_graph *graph, const ms_pointer_site *site, const ms_target_room *room,
                          ms_record *record)
{
    ms_layout *element = ms_record_layout(graph, record);
    const ms_type *type = element->type, *innermost = ms_type_innermost(type);
    length_search self = {graph, room->block, type->size};
    if (!room->block) {
        self.count = type->is_char ? string_size(graph, record->address, room->size) : 0;
    } else if (room->block->range.start != record->address || room->size / 2 < type->size) {
        return NULL;
    } else if (ms_type_is_scalar(innermost)) {
        if (type->size > 1)
            try_length_fields(&self, site);
        record->is_guess = !self.count;
        if (record->is_guess)
            self.count = guess_count(&self, type);
    } else {
        bool is_possible;
        MS_TRY(count_records(&self, site, element, &is_possible));
        record->may_repeat = is_possible && self.count < 2;
    }
    if (self.count < 2 || self.count >> MS_COUNT_BITS) {
        record->is_guess = false;
        return NULL;
    }
    record->edge = MS_EDGE_ARRAY;
    record->count = self.count;
    return NULL;
}
