/*
 * Fortran's allocatables and pointers, as shaped containers: arrays and text through their
 * descriptors, scalars through a plain pointer, and GNU Fortran's CLASS through either.
 */
#include "core/snapshot/snapshot.h"
#include "core/types/descriptor.h"
#include "core/value/fields.h"
#include "core/value/provider.h"

enum {
    COPIED_LIMIT = 512, /* bytes of a descriptor that are read at once */
    SEARCH_LIMIT = 256, /* of the members that are looked at for a way back to their type */
};

typedef struct {
    const ms_descriptor *descriptor; /* null for a scalar */
    uint64_t size;                   /* of that */
    uint64_t offset;                 /* of that, or of the scalar's pointer */
    uint64_t table_offset;           /* of a CLASS's pointer to its type's table; else 0 */
} details;

typedef struct {
    ms_space *space;
    uint64_t address, copied;
    ms_range outside; /* the last field that was not within the descriptor */
    uint8_t bytes[COPIED_LIMIT];
} fields;

static bool read_field(void *context, int64_t offset, int64_t *out)
{
    fields *self = context;
    ms_platform platform = self->space->platform;
    uint64_t word, at = self->address + (uint64_t)offset;
    if (offset >= 0 && (uint64_t)offset + platform.pointer_size <= self->copied) {
        word = ms_decode_unsigned(platform, self->bytes + offset, platform.pointer_size);
    } else {
        self->outside = (ms_range){at, at + platform.pointer_size};
        if (!ms_space_read_pointer(self->space, at, &word))
            return false;
    }
    *out = ms_sign_extend(word, platform.pointer_size * 8U);
    return true;
}

/* The table is a variable whose own type has a pointer to the dynamic type. Null if none is there.
 */
static const ms_type *find_dynamic_type(const ms_space *space, uint64_t table)
{
    const ms_loaded_module *loaded =
        space->layout ? ms_snapshot_module_at(space->layout, table) : NULL;
    const ms_symbol *symbol = NULL;
    const ms_type *type = NULL;
    ms_range unused;
    ms_member initial;
    if (loaded)
        ms_swallowed_note_error(
            ms_module_symbol_at(loaded->module, table - loaded->bias, false, &symbol, &unused));
    if (symbol && symbol->range.start + loaded->bias == table)
        ms_swallowed_note_error(ms_module_symbol_type(loaded->module, symbol, &type));
    return type && ms_type_find_member(type, "_def_init", &initial) &&
                   initial.type->kind == MS_TYPE_POINTER
               ? ms_type_pointee(initial.type)
               : NULL;
}

/* Null if the table is not known, since the declared type may be only the start of each element. */
static const ms_type *element_of(const ms_value_type *value, ms_space *space, uint64_t address)
{
    const details *own = value->details;
    uint64_t table;
    if (!own->table_offset || !ms_space_read_pointer(space, address + own->table_offset, &table))
        return own->table_offset ? NULL : value->element;
    const ms_type *dynamic = find_dynamic_type(space, table);
    return dynamic && dynamic->size >= value->element->size ? dynamic : NULL;
}

static bool read_shape(const ms_value_type *value, ms_space *space, uint64_t address,
                       ms_shape_reading *out)
{
    const details *own = value->details;
    const ms_descriptor *descriptor = own->descriptor;
    bool is_owner = descriptor && (descriptor->kind == MS_DESCRIBES_ALLOCATABLE ||
                                   descriptor->kind == MS_DESCRIBES_TEXT);
    out->is_view = !is_owner;
    out->is_scalar = !descriptor;
    out->absence = is_owner ? "unallocated" : descriptor ? "unassociated" : "null";
    const ms_type *element = element_of(value, space, address);
    if (!descriptor || !element) {
        out->element = element;
        if (!ms_space_read_pointer(space, address + own->offset, &out->address))
            return false;
    } else {
        fields copy;
        copy.space = space;
        copy.address = address + own->offset;
        copy.copied = ms_min(own->size, COPIED_LIMIT);
        copy.outside = (ms_range){0};
        if (!ms_space_read(space, copy.address, copy.bytes, copy.copied) ||
            !ms_descriptor_read(descriptor, element, &(ms_field_reader){read_field, &copy},
                                &out->address, &out->axes))
            return false;
        out->bookkeeping = copy.outside;
        out->address &= UINT64_MAX >> (64 - 8 * space->platform.pointer_size);
    }
    out->element = out->address ? element : NULL;
    return element || !out->address;
}

static bool is_class(const ms_type *type)
{
    return strstr(type->name, "__class_") != NULL;
}

static bool leads_back(const ms_type *type, const ms_type *to, unsigned *steps)
{
    type = ms_type_innermost(type);
    if (++*steps > SEARCH_LIMIT)
        return true;
    const ms_type *target = type->kind == MS_TYPE_POINTER ? ms_type_pointee(type) : NULL;
    if (target)
        return strcmp(target->name, to->name) == 0 || leads_back(target, to, steps);
    /* The table of a CLASS's type leads to itself, but to no data. */
    uint32_t count = is_class(type) ? ms_min(type->member_count, 1) : type->member_count;
    for (uint32_t i = 0; i < count; i++)
        if (leads_back(type->members[i].type, to, steps))
            return true;
    return false;
}

/* The links of a list or a tree stay pointers, which are followed without end and fold in paths. */
static bool is_link(const ms_type *pointee)
{
    return pointee->kind == MS_TYPE_STRUCT && leads_back(pointee, pointee, &(unsigned){0});
}

static bool recognise(const ms_type *type, ms_platform platform, ms_arena *arena,
                      ms_value_type *out)
{
    static const ms_value_ops ops = {.read_shape = read_shape};
    details own = {0};
    ms_member data, table;
    if (type->language != MS_LANGUAGE_FORTRAN)
        return false;
    if (is_class(type) && ms_type_find_member(type, "_data", &data) &&
        ms_type_find_member(type, "_vptr", &table)) {
        own.offset = data.offset;
        own.table_offset = table.offset;
        type = data.type;
    }
    own.descriptor = type->descriptor;
    own.size = type->size;
    bool is_pointer = type->kind == MS_TYPE_POINTER && type->size == platform.pointer_size;
    const ms_type *element = own.descriptor ? ms_descriptor_element(type)
                             : is_pointer   ? ms_type_pointee(type)
                                            : NULL;
    /* An abstract type often has no components. */
    if (!element || (!element->size && !own.table_offset) || element->kind == MS_TYPE_FUNCTION ||
        (is_pointer && !own.table_offset && is_link(element)))
        return false;
    *out = (ms_value_type){MS_VALUE_SEQUENCE,
                           MS_STORAGE_SHAPED,
                           element,
                           .ops = &ops,
                           .has_row_across_runs = true,
                           .has_shape_inside =
                               !own.descriptor || own.descriptor->kind != MS_DESCRIBES_TEXT};
    return ms_value_keep_details(out, arena, &own, sizeof own);
}

const ms_value_provider ms_fortran_provider = {recognise};
