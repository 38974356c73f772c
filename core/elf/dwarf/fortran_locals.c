/*
 * The shapes that a Fortran routine's arguments and automatic arrays have in one frame. They cannot
 * change during a call, so each becomes a plain object at the address of its elements.
 */
#include "core/elf/dwarf/fortran.h"
#include "core/types/descriptor.h"

/* The words of GNU Fortran's descriptors. */
enum {
    DATA,
    OFFSET,
    ELEMENT_SIZE,
    RANK_AND_TYPE,
    SPAN, /* what strides count, in bytes */
    FIRST_AXIS,
    AXIS_WORDS = 3, /* at its end, for each axis: stride, lower bound and upper bound */
    RANK_BYTE = 4,  /* within its word */
};

typedef struct {
    const ms_dwarf_machine *machine;
    const ms_expression *pieces; /* if the optimiser has split the descriptor; or null */
    uint64_t address;
} descriptor_place;

static bool read_field(void *context, int64_t offset, int64_t *out)
{
    const descriptor_place *self = context;
    uint64_t size = self->machine->platform.pointer_size, word;
    ms_dwarf_location place = {MS_LOCAL_IN_MEMORY, self->address + (uint64_t)offset};
    if (self->pieces)
        place.kind = MS_LOCAL_UNAVAILABLE;
    for (ms_dwarf_piece piece = {0}; self->pieces && ms_dwarf_next_piece(self->pieces, &piece);)
        if (piece.bytes.start == (uint64_t)offset && ms_range_size(piece.bytes) == size)
            place = ms_dwarf_evaluate(self->machine, &piece.expression);
    if (!ms_dwarf_fetch(self->machine, place, size, &word))
        return false;
    *out = ms_sign_extend(word, (unsigned)size * 8);
    return true;
}

/*
 * An optimising caller leaves out the words of a descriptor that the routine never reads, so its
 * bounds may be leftovers. GNU Fortran's has two more words that no such routine reads: an offset
 * that follows from the bounds and strides, and the element's size. If those are right, all is.
 */
static bool was_filled_in(descriptor_place *place, const ms_type *type, const ms_type *element)
{
    int64_t word = place->machine->platform.pointer_size, offset, size, stride, lower;
    int64_t end = (int64_t)type->size, each = AXIS_WORDS * word;
    if (!read_field(place, OFFSET * word, &offset) ||
        !read_field(place, ELEMENT_SIZE * word, &size))
        return false;
    uint64_t sum = (uint64_t)offset;
    for (int64_t at = end - each * type->descriptor->rank; at < end; at += each) {
        if (!read_field(place, at, &stride) || !read_field(place, at + word, &lower))
            return false;
        sum += (uint64_t)stride * (uint64_t)lower;
    }
    return !sum && element && (uint64_t)size == element->size;
}

static void place_array(ms_local *local, const ms_type *type, uint64_t address)
{
    bool exists = type && address && type->size <= UINT64_MAX - address;
    local->place = exists ? MS_LOCAL_IN_MEMORY : MS_LOCAL_UNAVAILABLE;
    local->where = exists ? address : 0;
    local->type = exists ? type : local->type;
}

static ms_error *open_descriptor(descriptor_place from, const ms_type *element, ms_local *local)
{
    const ms_type *type = NULL;
    uint64_t address = 0;
    ms_axes axes;
    if (element && element->size &&
        ms_descriptor_read(local->type->descriptor, element, &(ms_field_reader){read_field, &from},
                           &address, &axes) &&
        address) {
        MS_TRY(ms_types_shaped(element->table, element, &axes, &type));
        address += (uint64_t)ms_axes_lowest_offset(&axes);
    }
    place_array(local, type, address);
    return NULL;
}

/* Gives the axes the descriptor's strides. False if it describes an array of another shape. */
static bool take_strides(descriptor_place *place, const ms_type *element, ms_axes *axes)
{
    int64_t word = place->machine->platform.pointer_size, size, span, stride, lower, upper;
    uint64_t rank;
    ms_dwarf_location at_rank = {MS_LOCAL_IN_MEMORY,
                                 place->address + (uint64_t)(RANK_AND_TYPE * word + RANK_BYTE)};
    if (word != sizeof(uint64_t) || !read_field(place, ELEMENT_SIZE * word, &size) ||
        (uint64_t)size != element->size || !read_field(place, SPAN * word, &span) ||
        !ms_dwarf_fetch(place->machine, at_rank, 1, &rank) || rank != axes->rank)
        return false;
    int64_t at = FIRST_AXIS * word;
    for (ms_axis *axis = axes->items; axis < axes->items + rank; axis++, at += AXIS_WORDS * word)
        if (!read_field(place, at, &stride) || !read_field(place, at + word, &lower) ||
            !read_field(place, at + 2 * word, &upper) || axis->cut == MS_AXIS_OPEN ||
            axis->count != (upper < lower ? 0 : (uint64_t)upper - (uint64_t)lower + 1) ||
            __builtin_mul_overflow(stride, span, &axis->stride) || !axis->stride)
            return false;
    return true;
}

static bool points_at(const ms_dwarf_machine *machine, uint64_t pc, Dwarf_Die *variable,
                      uint64_t address)
{
    Dwarf_Attribute attribute;
    ms_expression location = ms_expression_at(dwarf_attr(variable, DW_AT_location, &attribute), pc);
    uint64_t value;
    return ms_dwarf_fetch(machine, ms_dwarf_evaluate(machine, &location),
                          machine->platform.pointer_size, &value) &&
           value == address;
}

/*
 * Its twin has the element's type and the bounds, and its descriptor the strides. Nothing says
 * which twin is whose, so it takes those that agree with the descriptor, if they agree with each
 * other.
 */
static ms_error *shape_by_twin(ms_dwarf *dwarf, const ms_dwarf_scope *scope,
                               const ms_dwarf_machine *machine, const ms_bound_reader *bounds,
                               Dwarf_Die *argument, ms_local *local)
{
    descriptor_place place = {machine, NULL, local->where};
    Dwarf_Die function, twin, pointer;
    const ms_type *found = NULL;
    int64_t data;
    int without_twin = 0; /* an argument that is never used has none, and must not take another's */
    bool is_ready =
        local->place == MS_LOCAL_IN_MEMORY && !scope->is_optimised && !scope->lacks_argument_bounds;
    place_array(local, NULL, 0);
    if (!is_ready || !read_field(&place, DATA, &data) || !ms_die_parent(dwarf, argument, &function))
        return NULL;
    MS_EACH_CHILD(&twin, &function)
    {
        const ms_type *type = NULL;
        if (!points_at(machine, scope->pc, &twin, (uint64_t)data))
            continue;
        without_twin += dwarf_tag(&twin) == DW_TAG_formal_parameter;
        if (!ms_fortran_is_twin(&twin, &pointer))
            continue;
        without_twin--;
        MS_TRY(ms_fortran_variable_shape(dwarf, &pointer, bounds, &type));
        if (!ms_type_axes(type))
            continue;
        const ms_type *element = ms_type_shaped_element(type);
        ms_axes axes = *type->axes;
        if (!take_strides(&place, element, &axes))
            continue;
        MS_TRY(ms_types_shaped(element->table, element, &axes, &type));
        if (!type || (found && found != type))
            return NULL;
        found = type;
    }
    if (found && !without_twin)
        place_array(local, found, (uint64_t)data + (uint64_t)ms_axes_lowest_offset(found->axes));
    return NULL;
}

/* It stays a container while it is in memory with its length, since both may change. */
static ms_error *shape_deferred_text(ms_dwarf *dwarf, const ms_dwarf_machine *machine,
                                     const ms_expression *where, ms_local *local)
{
    ms_dwarf_location length = ms_dwarf_evaluate(machine, where);
    if (local->place == MS_LOCAL_IN_MEMORY && length.kind == MS_LOCAL_IN_MEMORY)
        return ms_types_deferred_character(dwarf->types, machine->platform,
                                           (int64_t)(length.where - local->where), &local->type);
    uint8_t word = machine->platform.pointer_size;
    uint64_t address, count;
    const ms_type *type;
    if (!ms_dwarf_fetch(machine, (ms_dwarf_location){local->place, local->where, word}, word,
                        &address) ||
        !ms_dwarf_fetch(machine, length, word, &count))
        return NULL;
    MS_TRY(ms_types_padded_text(dwarf->types, machine->platform, count, &type));
    place_array(local, type, address);
    return NULL;
}

ms_error *ms_fortran_shape_local(ms_dwarf *dwarf, const ms_dwarf_scope *scope,
                                 const ms_dwarf_machine *machine, const ms_bound_reader *bounds,
                                 const ms_dwarf_variable *slot, ms_local *local)
{
    Dwarf_Die die = slot->die;
    Dwarf_Attribute length;
    const ms_descriptor *descriptor = local->type->descriptor;
    const ms_type *type;
    bool is_split = !slot->piece_size && ms_expression_is_split(&slot->location);
    /* An optional argument that is absent. */
    if (local->place == MS_LOCAL_IN_MEMORY && !local->where)
        local->place = MS_LOCAL_UNAVAILABLE;
    if (slot->piece_size || (local->place == MS_LOCAL_UNAVAILABLE && !is_split))
        return NULL;
    if (ms_fortran_is_untyped_argument(&die))
        return shape_by_twin(dwarf, scope, machine, bounds, &die, local);
    if (descriptor && (is_split || descriptor->kind == MS_DESCRIBES_ARGUMENT)) {
        MS_TRY(ms_fortran_variable_shape(dwarf, &die, bounds, &type));
        descriptor_place place = {machine, is_split ? &slot->location : NULL, local->where};
        bool is_doubtful =
            !is_split && scope->is_optimised && !was_filled_in(&place, local->type, type);
        return open_descriptor(place, is_doubtful ? NULL : type, local);
    }
    if (local->type->kind == MS_TYPE_POINTER && ms_fortran_find_length(&die, &length)) {
        ms_expression where = ms_expression_at(&length, scope->pc);
        return shape_deferred_text(dwarf, machine, &where, local);
    }
    if (!slot->has_variable_length)
        return NULL;
    bool is_ready =
        local->is_parameter ? !scope->lacks_argument_bounds : !scope->lacks_local_bounds;
    /* The length of a string is passed with it, and needs no working out. */
    is_ready |= local->is_parameter && local->type->kind != MS_TYPE_ARRAY;
    MS_TRY(ms_fortran_variable_shape(dwarf, &die, bounds, &type));
    if (!type && local->is_parameter)
        type = local->type; /* still good for `a@N` */
    place_array(local, is_ready && local->place == MS_LOCAL_IN_MEMORY ? type : NULL, local->where);
    return NULL;
}
