/*
 * How many elements a pointer or a flexible member stands for. A length is known from a field or a
 * variable that is about this array, or from a pointer to its end. Otherwise a block of scalars is
 * guessed to be an array of them. A struct may be just the header of something else, so even a
 * guess needs some number that fills the block, or a pointer to a later element.
 */
#include "core/heap/internal.h"
#include "core/types/scalar.h"

enum {
    STRING_LIMIT = 4096,    /* where only its terminator bounds a string */
    SAMPLED_ELEMENTS = 8,   /* are checked for plausible pointers */
    LEAST_LOOSE_LENGTH = 4, /* the least length to believe from a variable that is no sibling */
    SAMPLED_FOR_GAPS = 64,  /* elements */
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
        if (slot->layout->described->kind == MS_TYPE_POINTER && !slot->layout->described->rules)
            could_be_pointer(graph, address + slot->offset) ? good++ : bad++;
    return all ? !bad : bad < 2 || bad <= good;
}

/* What is found out about one array. Lengths are in elements, and 0 where there is none. */
typedef struct {
    ms_graph *graph;
    const ms_block *block; /* may be null */
    uint64_t start;
    const ms_type *element;
    uint64_t most;     /* there is room for no more */
    uint64_t padding;  /* bytes that `sizeof` adds to a flexible member's offset */
    bool is_only_one;  /* its struct has no other array that a length could be of */
    uint64_t filling;  /* a length of this array, which fills the block */
    uint64_t possible; /* some other number that would */
    uint64_t used;     /* how many elements a field or an end pointer says there are */
    ms_count_relation used_relation; /* MS_COUNT_OF_OTHER while nothing says */
    bool has_capacity;               /* `filling` is the room, which need not all be in use */
    const ms_member *field;          /* that `filling` was read from, or null */
} length_search;

static bool fills(const length_search *self, uint64_t length)
{
    if (!self->block || length < 2 || length > self->most)
        return false;
    uint64_t size = self->start - self->block->range.start + length * self->element->size;
    return ms_block_fits(self->graph->blocks, self->block, size) ||
           (self->padding && ms_block_fits(self->graph->blocks, self->block, size + self->padding));
}

static void try_filling(length_search *self, uint64_t length, ms_count_kind kind, bool is_about_it)
{
    /* A string's length leaves out its terminator, and changes with the text. */
    if ((self->element->is_char && kind == MS_COUNTS_USED) || !fills(self, length))
        return;
    if (!is_about_it) {
        self->possible = ms_max(self->possible, length);
    } else if (length > self->filling) {
        self->filling = length;
        self->has_capacity = kind == MS_COUNTS_ROOM;
    }
}

static void try_used(length_search *self, uint64_t length, ms_count_relation relation)
{
    if (length > self->most || relation < self->used_relation || relation == MS_COUNT_OF_OTHER)
        return;
    self->used = relation > self->used_relation ? length : ms_max(self->used, length);
    self->used_relation = relation;
}

static void try_fields(length_search *self, const ms_length_field *fields, uint32_t count,
                       uint64_t owner)
{
    /* Every block has room for a few small elements, so there a nameless length says little. */
    bool could_be_single = ms_type_is_record(self->element) && self->block &&
                           self->start == self->block->range.start &&
                           ms_block_fits(self->graph->blocks, self->block, self->element->size);
    for (const ms_length_field *field = fields; fields && field < fields + count; field++) {
        uint64_t length;
        if (!ms_memory_read_unsigned(&self->graph->snapshot->host, owner + field->member->offset,
                                     field->member->type->size, &length))
            continue;
        uint64_t best = self->filling;
        try_filling(self, length, field->kind,
                    field->relation == MS_COUNT_OF_THIS ||
                        (field->relation == MS_COUNT_OF_ANY && !could_be_single) ||
                        self->is_only_one);
        if (self->filling != best)
            self->field = field->member;
        if (field->kind != MS_COUNTS_ROOM)
            try_used(self, length, field->relation);
    }
}

static const char *root_name(const ms_graph *graph, const ms_pointer_site *site)
{
    const ms_record *parent = &graph->records.items[site->node];
    if (site->owner || parent->edge != MS_EDGE_ROOT)
        return NULL;
    const ms_root *root = &graph->roots.items[parent->ordinal];
    return root->local ? root->local->name : root->symbol ? root->symbol->name : NULL;
}

bool ms_site_marks_end(const ms_graph *graph, const ms_pointer_site *site)
{
    return site->slot ? site->slot->is_end : ms_sounds_like_end(root_name(graph, site));
}

static void try_variable(length_search *self, const char *name, uint64_t length,
                         const char *pointer, bool is_neighbour)
{
    ms_count_kind kind = fills(self, length) ? ms_count_kind_of(name) : MS_COUNTS_NOTHING;
    if (!kind)
        return;
    ms_count_relation relation = ms_count_relation_to(name, pointer);
    if (relation == MS_COUNT_OF_THIS || length >= LEAST_LOOSE_LENGTH)
        try_filling(self, length, kind,
                    relation == MS_COUNT_OF_THIS || (relation == MS_COUNT_OF_ANY && is_neighbour));
}

static void try_variables(length_search *self, const ms_pointer_site *site)
{
    const ms_graph *graph = self->graph;
    const ms_frame *frame = graph->roots.items[graph->records.items[site->node].ordinal].frame;
    const char *pointer = root_name(graph, site);
    for (size_t i = 0; frame && i < frame->local_count; i++) {
        const ms_local *local = &frame->locals[i];
        uint64_t length = local->where;
        if (!local->type || local->type->kind != MS_TYPE_INT || local->type->size > 8)
            continue;
        if (local->place == MS_LOCAL_VALUE ||
            (local->place == MS_LOCAL_IN_MEMORY &&
             ms_memory_read_unsigned(&graph->snapshot->host, local->where, local->type->size,
                                     &length)))
            try_variable(self, local->name, length, pointer, true);
    }
    if (!self->filling)
        MS_EACH (global, &graph->global_counts)
            try_variable(self, global->name, global->value, pointer, !frame);
}

/* `begin` and `end`, or `stack` and `top`. */
static ms_error *try_later_pointers(length_search *self, const ms_pointer_site *site,
                                    const ms_layout *element)
{
    uint64_t unit = self->element->size;
    for (uint32_t i = 0; site->owner && i < site->owner->slot_count; i++) {
        const ms_slot *slot = &site->owner->slots[i];
        uint64_t value;
        ms_layout *target;
        if (slot->layout->type->kind != MS_TYPE_POINTER || slot->layout->value ||
            !ms_memory_read_pointer(&self->graph->snapshot->host,
                                    site->owner_address + slot->offset, &value) ||
            value <= self->start || value > self->block->range.end || (value - self->start) % unit)
            continue;
        MS_TRY(ms_layout_target(&self->graph->layouts, slot->layout, &target));
        if (target != element)
            continue;
        uint64_t length = (value - self->start) / unit;
        length += !slot->is_end && length < self->most;
        if (slot->is_end)
            try_used(self, length, MS_COUNT_OF_THIS);
        /* Any cursor comes near the end of a small block. */
        if (slot->is_end || unit > 1)
            try_filling(self, length, MS_COUNTS_SIZE, slot->is_end);
        if (ms_type_is_record(self->element))
            self->possible = ms_max(self->possible, length);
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

/* The first few only: the end of an array is often not yet filled in. */
static bool starts_like_array(const length_search *self, const ms_layout *element, uint64_t count)
{
    for (uint64_t i = 0; i <= ms_min(count, SAMPLED_ELEMENTS) / 2 && i < count; i++)
        if (!ms_graph_looks_like(self->graph, element, self->start + i * self->element->size, true))
            return false;
    return true;
}

/* A hash table has a count and a capacity as a vector does, but its entries lie anywhere. */
static bool has_gaps(const length_search *self)
{
    const ms_memory *memory = &self->graph->snapshot->host;
    uint64_t size = self->element->size;
    for (uint64_t i = 0; i < ms_min(self->used, SAMPLED_FOR_GAPS); i++) {
        uint64_t word = 0;
        for (uint64_t at = 0; !word && at < size; at += sizeof word)
            ms_memory_read_unsigned(memory, self->start + i * size + at,
                                    ms_min(sizeof word, size - at), &word);
        if (!word)
            return true;
    }
    return false;
}

static uint64_t string_size(const ms_graph *graph, uint64_t address, uint64_t room)
{
    uint64_t size = 0, character = 1;
    while (character && size < ms_min(room, STRING_LIMIT) &&
           ms_memory_read_unsigned(&graph->snapshot->host, address + size, 1, &character))
        size++;
    return character ? 0 : size;
}

static uint64_t guess_count(const length_search *self)
{
    uint64_t count = 0;
    if (self->element->kind != MS_TYPE_POINTER)
        return self->most;
    while (count < self->most &&
           could_be_pointer(self->graph, self->start + count * self->element->size))
        count++;
    return count;
}

/* Whether it is bytes that are measured by a length, and are not the start of a C string's room. */
static bool is_slice(const length_search *self)
{
    uint64_t after = 0;
    if (self->element->size != 1 || !self->used_relation)
        return false;
    if (!self->element->is_char)
        return true;
    ms_memory_read_unsigned(&self->graph->snapshot->host, self->start + self->used, 1, &after);
    uint64_t size = string_size(self->graph, self->start, self->most);
    return after && (!size || size > self->used) && self->used;
}

/* Gives the record `count` elements, of which `known` are no guess. */
static void set_length(ms_record *record, ms_length_kind kind, uint64_t count, uint64_t known)
{
    record->length_kind = kind;
    record->count = ms_min(count, (1ULL << MS_COUNT_BITS) - 1);
    record->is_guess = known < count;
    record->ordinal = (uint32_t)ms_min(ms_min(known, count), UINT32_MAX);
}

static void set_filling_length(const length_search *self, ms_record *record)
{
    set_length(record, MS_LENGTH_FILLS, self->filling, self->filling);
    /* What a vector's spare room holds is stale. */
    if (self->has_capacity && self->used_relation && self->used < record->ordinal &&
        !has_gaps(self))
        record->ordinal = (uint32_t)self->used;
}

static void measure_scalars(const length_search *self, ms_record *record)
{
    if (self->filling)
        set_filling_length(self, record);
    else if (is_slice(self))
        set_length(record, MS_LENGTH_PART, self->used, self->used);
    else if (self->used_relation && !self->element->is_char)
        set_length(record, self->used > 1 ? MS_LENGTH_PART : MS_LENGTH_BLOCK,
                   self->possible ? self->possible : guess_count(self), self->used);
    else
        set_length(record, MS_LENGTH_BLOCK, self->possible ? self->possible : guess_count(self), 1);
}

static ms_error *measure_records(const length_search *self, ms_layout *element, ms_record *record)
{
    bool is_possible;
    MS_TRY(may_be_element(self->graph, element, &is_possible));
    bool has_own_length = self->used_relation == MS_COUNT_OF_THIS && self->used > 1;
    uint64_t count =
        self->filling ? self->filling : ms_max(self->possible, has_own_length * self->used);
    record->may_repeat = is_possible;
    if (!is_possible || count < 2 || !starts_like_array(self, element, count))
        return NULL;
    record->may_repeat = false;
    if (self->filling)
        set_filling_length(self, record);
    else if (has_own_length)
        set_length(record, MS_LENGTH_PART, count, self->used);
    else
        set_length(record, MS_LENGTH_BLOCK, count, 1);
    return NULL;
}

/* For a pointer that stands for one object, if for any. */
static void weigh_single(const length_search *self, ms_record *record)
{
    bool is_start = self->block && self->block->range.start == self->start;
    /* A nameless length beside a pointer to a struct is more often that of the struct's own data.
     */
    bool has_own_length = self->used_relation == MS_COUNT_OF_THIS ||
                          (self->used_relation && ms_type_is_scalar(self->element));
    bool is_pointer = self->element->kind == MS_TYPE_POINTER;
    *record = (ms_record){record->address,
                          record->offset,
                          MS_EDGE_POINTER,
                          .is_certain = record->is_certain,
                          .is_derived = record->is_derived,
                          .is_described = record->is_described,
                          .may_repeat = record->may_repeat,
                          .layout = record->layout,
                          .parent = record->parent};
    record->is_guess = has_own_length && !self->used;
    /* Inside a block, a pointer to a pointer is as often to an empty or a spent array. */
    record->is_barred =
        record->is_guess || (is_pointer && (self->used_relation ? !self->used : !is_start));
}

/* A block that was resized in place may have had room to spare, which was no element. */
static void clip_to_old_length(const length_search *self, const ms_pointer_site *site,
                               ms_range *old)
{
    uint64_t address = ms_graph_old_site(self->graph, site), length;
    if (address &&
        ms_memory_read_unsigned(self->graph->old_memory.memory,
                                address - (site->address - site->owner_address) +
                                    self->field->offset,
                                self->field->type->size, &length) &&
        length <= ms_range_size(*old) / self->element->size)
        old->end = old->start + length * self->element->size;
}

ms_error *ms_graph_extend(ms_graph *graph, const ms_pointer_site *site, const ms_target_room *room,
                          ms_record *record, ms_range *old)
{
    ms_layout *element = ms_record_layout(graph, record);
    const ms_type *type = element->type;
    length_search self = {graph,
                          room->block,
                          record->address,
                          type,
                          room->size / type->size,
                          .is_only_one = site->owner && site->owner->slot_count == 1};
    bool has_room = room->block && room->block->range.start == record->address && self.most > 1;
    if (!has_room && room->block && room->block->range.start != record->address)
        self.block = NULL;
    if (site->owner)
        try_fields(&self, site->slot->lengths, site->owner->length_count, site->owner_address);
    if (has_room && !site->owner && graph->records.items[site->node].edge == MS_EDGE_ROOT)
        try_variables(&self, site);
    if (has_room && !self.filling)
        MS_TRY(try_later_pointers(&self, site, element));

    if (has_room && ms_type_is_scalar(ms_type_innermost(type))) {
        measure_scalars(&self, record);
    } else if (has_room) {
        MS_TRY(measure_records(&self, element, record));
    } else if (room->block && is_slice(&self) &&
               (self.is_only_one || self.used_relation == MS_COUNT_OF_THIS)) {
        set_length(record, MS_LENGTH_PART, self.used, self.used);
    } else if (!room->block && type->is_char) {
        /* Text that has no terminator of its own runs on into its neighbour. */
        uint64_t size = is_slice(&self) ? self.used : string_size(graph, self.start, room->size);
        set_length(record, MS_LENGTH_BLOCK, size, 1);
    }
    if (record->count > 1 && self.field)
        clip_to_old_length(&self, site, old);
    if (record->count <= 1) {
        weigh_single(&self, record);
        return NULL;
    }
    record->edge = MS_EDGE_ARRAY;
    record->is_described = false; /* its length is not */
    return NULL;
}

void ms_graph_extend_tail(ms_graph *graph, const ms_record *owner, const ms_block *block,
                          ms_record *tail)
{
    const ms_layout *layout = ms_record_layout(graph, owner);
    const ms_type *declared = layout->tail->type, *element = declared->element;
    /* `x[1]` is a flexible member only if room was asked for. */
    if (declared->count && !element->is_char &&
        ms_block_fits(graph->blocks, block, layout->type->size))
        return;
    length_search self = {graph,
                          block,
                          tail->address,
                          element,
                          (block->range.end - tail->address) / element->size,
                          layout->type->size - layout->tail->offset,
                          .is_only_one = true};
    try_fields(&self, layout->tail_lengths, layout->length_count, owner->address);
    bool has_own_length = self.used_relation == MS_COUNT_OF_THIS && !element->is_char;
    uint64_t known = ms_max(declared->count, has_own_length ? self.used : 0);
    /* A struct that merely ends in `x[1]` may be the first in a pool of other things. */
    bool may_guess = !declared->count || element->is_char;
    if (self.filling)
        set_filling_length(&self, tail);
    else if (may_guess || known > declared->count)
        set_length(tail, has_own_length ? MS_LENGTH_PART : MS_LENGTH_BLOCK,
                   may_guess ? self.most : known, known);
}

uint64_t ms_graph_slots_in_use(ms_graph *graph, const ms_pointer_site *first)
{
    const ms_type *pointer = first->layout->type;
    length_search self = {graph, NULL, first->address, pointer, first->slot->count};
    try_fields(&self, first->slot->lengths, first->owner->length_count, first->owner_address);
    /* Beside the children of a tree, a nameless count is of something else, and often 0. */
    if (!self.used_relation || (!self.used && self.used_relation != MS_COUNT_OF_THIS))
        return self.most;
    /* A stack has no null below its top, or among what it has left above. */
    uint64_t filled = 0, value;
    for (uint64_t i = 0; i < ms_min(self.most, self.used + SAMPLED_FOR_GAPS); i++)
        if (ms_memory_read_pointer(&graph->snapshot->host, self.start + i * pointer->size,
                                   &value) &&
            value && filled++ != i)
            return self.most;
    return filled >= self.used ? self.used : self.most;
}
