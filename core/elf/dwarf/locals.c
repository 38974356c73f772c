/* A scope's variables, placed with one frame's registers. */
#include "core/elf/dwarf/die_types.h"
#include "core/elf/dwarf/fortran.h"
#include "core/elf/dwarf/scope.h"

enum {
    RED_ZONE = 512, /* no ABI keeps data further below the stack pointer */
};

typedef struct {
    ms_dwarf *dwarf;
    const ms_dwarf_scope *scope;
    ms_dwarf_machine machine;
} placer;

static uint64_t low_bytes(uint64_t value, uint64_t size)
{
    return size < sizeof value ? value & ((UINT64_C(1) << 8 * size) - 1) : value;
}

/* A bound is an expression that gives its value, or a variable that holds it. */
static bool read_bound(void *context, Dwarf_Attribute *bound, uint64_t *out)
{
    const placer *p = context;
    Dwarf_Die holder, type;
    if (!dwarf_formref_die(bound, &holder)) {
        ms_expression expression = ms_expression_at(bound, p->scope->pc);
        ms_dwarf_location place = ms_dwarf_evaluate(&p->machine, &expression);
        *out = place.where;
        return place.kind != MS_LOCAL_UNAVAILABLE;
    }
    Dwarf_Attribute attribute;
    ms_expression location =
        ms_expression_at(dwarf_attr(&holder, DW_AT_location, &attribute), p->scope->pc);
    uint64_t size;
    if (!location.count)
        return ms_die_number(&holder, DW_AT_const_value, out);
    return ms_die_type(&holder, &type) && dwarf_aggregate_size(&type, &size) == 0 &&
           ms_dwarf_fetch(&p->machine, ms_dwarf_evaluate(&p->machine, &location), size, out);
}

/*
 * Whether a variable-length array lies in the frame. Until its declaration has been executed, its
 * address and length are garbage.
 */
static bool lies_in_frame(const placer *p, uint64_t address, uint64_t size)
{
    uint64_t top = p->machine.cfa ? p->machine.cfa : p->machine.frame_base, bottom;
    uint8_t width;
    if (ms_dwarf_read_register(&p->machine,
                               (uint64_t)ms_arch_of(p->machine.platform)->stack_pointer, &bottom,
                               &width) &&
        address + RED_ZONE < bottom)
        return false;
    return size && address && address <= top && size <= top - address;
}

static ms_error *size_array(placer *p, const ms_dwarf_variable *slot, ms_local *local)
{
    Dwarf_Die die = slot->die;
    const ms_type *type;
    MS_TRY(ms_dwarf_variable_length_type(p->dwarf, &die, &(ms_bound_reader){read_bound, p}, &type));
    if (local->type->kind == MS_TYPE_POINTER)
        local->type = type ? type : local->type;
    else if (type && local->place == MS_LOCAL_IN_MEMORY &&
             lies_in_frame(p, local->where, type->size))
        local->type = type;
    else
        local->place = MS_LOCAL_UNAVAILABLE;
    return NULL;
}

/* A scalar in several registers, as a 64-bit integer is on a 32-bit processor. */
static ms_dwarf_location join_pieces(const placer *p, const ms_dwarf_variable *slot)
{
    const ms_dwarf_location nowhere = {.kind = MS_LOCAL_UNAVAILABLE};
    uint8_t bytes[sizeof(uint64_t)];
    uint64_t size = slot->local.type->size, done = 0, value;
    for (ms_dwarf_piece piece = {0}; done < size && ms_dwarf_next_piece(&slot->location, &piece);) {
        uint64_t length = ms_range_size(piece.bytes);
        if (piece.bytes.start != done || piece.bytes.end > sizeof bytes ||
            !ms_dwarf_fetch(&p->machine, ms_dwarf_evaluate(&p->machine, &piece.expression), length,
                            &value))
            return nowhere;
        ms_encode_unsigned(p->machine.platform, value, bytes + done, length);
        done += length;
    }
    if (done != size)
        return nowhere;
    return (ms_dwarf_location){MS_LOCAL_VALUE, ms_decode_unsigned(p->machine.platform, bytes, size),
                               (uint8_t)size};
}

static void place_slot(const placer *p, const ms_dwarf_variable *slot, ms_local *local)
{
    ms_dwarf_location place = ms_expression_is_split(&slot->location)
                                  ? join_pieces(p, slot)
                                  : ms_dwarf_evaluate(&p->machine, &slot->location);
    uint64_t size = local->type->size, piece_size = slot->piece_size ? slot->piece_size : size;
    local->is_static = place.is_static;
    if (place.kind == MS_LOCAL_IN_MEMORY && !place.is_tls) {
        local->place = MS_LOCAL_IN_MEMORY;
        local->where = place.where + slot->piece_offset;
    } else if (place.kind == MS_LOCAL_VALUE &&
               ms_dwarf_fetch(&p->machine, place, piece_size, &place.where)) {
        uint64_t below = p->machine.platform.big_endian ? piece_size - slot->piece_offset - size
                                                        : slot->piece_offset;
        local->place = MS_LOCAL_VALUE;
        local->where = low_bytes(place.where >> 8 * below, size);
    }
}

/* A register or an address, whichever the expression gives. 0 if neither. */
static uint64_t find_address(const placer *p, const ms_expression *expression)
{
    ms_dwarf_location place = ms_dwarf_evaluate(&p->machine, expression);
    return place.kind == MS_LOCAL_UNAVAILABLE ? 0 : place.where;
}

static ms_error *place_all(placer *p, ms_locals *out)
{
    out->file = p->scope->file;
    out->is_complete = p->scope->is_complete;
    out->language = p->scope->is_fortran ? MS_LANGUAGE_FORTRAN : MS_LANGUAGE_C;
    out->imports = p->scope->imports;
    MS_EACH (function, &p->scope->functions)
        MS_TRY(MS_APPEND(&out->functions, *function));
    if (!p->scope->slots.count)
        return NULL;
    if (!p->machine.cfa)
        p->machine.cfa = find_address(p, &p->scope->cfa);
    p->machine.frame_base = find_address(p, &p->scope->frame_base);
    MS_EACH (slot, &p->scope->slots) {
        ms_local local = slot->local;
        place_slot(p, slot, &local);
        if (p->scope->is_fortran)
            MS_TRY(ms_fortran_shape_local(p->dwarf, p->scope, &p->machine,
                                          &(ms_bound_reader){read_bound, p}, slot, &local));
        else if (slot->has_variable_length)
            MS_TRY(size_array(p, slot, &local));
        MS_TRY(MS_APPEND(&out->variables, local));
    }
    return NULL;
}

ms_error *ms_module_locals(ms_module *module, const ms_frame_state *frame, ms_locals *out)
{
    *out = (ms_locals){0};
    placer p = {.machine = {.platform = module->platform, .frame = frame, .cfa = frame->cfa}};
    MS_TRY(ms_dwarf_of(module, &p.dwarf));
    if (!p.dwarf)
        return NULL;
    MS_TRY(ms_dwarf_scope_at(p.dwarf, frame->pc - frame->bias, &p.scope));
    ms_error *error = place_all(&p, out);
    if (error)
        ms_locals_free(out);
    return error;
}

void ms_locals_free(ms_locals *locals)
{
    ms_array_free(&locals->functions);
    ms_array_free(&locals->variables);
}
