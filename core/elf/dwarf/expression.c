#include "core/elf/dwarf/expression.h"

enum {
    STACK_LIMIT = 64,
    STEP_LIMIT = 1000,
};

typedef struct {
    const ms_dwarf_machine *machine;
    ms_expression expression;
    uint64_t stack[STACK_LIMIT];
    size_t depth, next;
    unsigned bits; /* of an address, which is what the stack holds */
    bool has_address, has_read;
} evaluation;

ms_expression ms_expression_at(Dwarf_Attribute *attribute, uint64_t pc)
{
    ms_expression found = {0};
    if (!attribute || dwarf_getlocation_addr(attribute, pc, &found.ops, &found.count, 1) <= 0)
        return (ms_expression){0};
    found.attribute = *attribute;
    return found;
}

static bool is_piece(const Dwarf_Op *op)
{
    return op->atom == DW_OP_piece || op->atom == DW_OP_bit_piece;
}

bool ms_expression_is_split(const ms_expression *expression)
{
    return expression->count && is_piece(&expression->ops[expression->count - 1]);
}

bool ms_dwarf_next_piece(const ms_expression *whole, ms_dwarf_piece *piece)
{
    size_t end = piece->next_op;
    while (end < whole->count && !is_piece(&whole->ops[end]))
        end++;
    if (end >= whole->count)
        return false;
    const Dwarf_Op *op = &whole->ops[end];
    uint64_t start = piece->next_bit, bits = op->atom == DW_OP_piece ? op->number * 8 : op->number;
    if (op->number > UINT32_MAX)
        return false;
    bool is_whole = start % 8 == 0 && bits % 8 == 0 && (op->atom == DW_OP_piece || !op->number2);
    *piece = (ms_dwarf_piece){
        .expression = {whole->attribute, whole->ops + piece->next_op, end - piece->next_op},
        .bytes = {start / 8, (start + (is_whole ? bits : 0)) / 8},
        .next_op = end + 1,
        .next_bit = start + bits};
    return true;
}

static bool push(evaluation *e, uint64_t value)
{
    if (e->depth == STACK_LIMIT)
        return false;
    e->stack[e->depth++] = value & (UINT64_MAX >> (64 - e->bits));
    return true;
}

static bool pop(evaluation *e, uint64_t *out)
{
    if (!e->depth)
        return false;
    *out = e->stack[--e->depth];
    return true;
}

static bool pick(evaluation *e, uint64_t index)
{
    return index < e->depth && push(e, e->stack[e->depth - 1 - index]);
}

static bool push_address(evaluation *e, uint64_t address)
{
    e->has_address = true;
    return push(e, address + (e->machine->frame ? e->machine->frame->bias : 0));
}

static bool push_from_frame(evaluation *e, uint64_t base, uint64_t offset)
{
    e->has_read = true;
    return base && push(e, base + offset);
}

static bool push_register(evaluation *e, uint64_t number, uint64_t offset)
{
    uint64_t value;
    uint8_t size;
    e->has_read = true;
    return ms_dwarf_read_register(e->machine, number, &value, &size) && push(e, value + offset);
}

static bool push_indexed(evaluation *e, const Dwarf_Op *op, bool is_address)
{
    Dwarf_Attribute entry;
    uint64_t value;
    if (dwarf_getlocation_attr(&e->expression.attribute, op, &entry) != 0)
        return false;
    return is_address ? dwarf_formaddr(&entry, &value) == 0 && push_address(e, value)
                      : dwarf_formudata(&entry, &value) == 0 && push(e, value);
}

static bool load(evaluation *e, uint64_t size)
{
    const ms_frame_state *frame = e->machine->frame;
    uint64_t address, value;
    e->has_read = true;
    return frame && frame->memory && size && size * 8 <= e->bits && pop(e, &address) &&
           ms_space_read_unsigned(frame->memory, address, size, &value) && push(e, value);
}

static bool jump(evaluation *e, const Dwarf_Op *op)
{
    const ms_expression *x = &e->expression;
    uint64_t target = op->offset + 3 + (uint64_t)(int16_t)op->number;
    for (e->next = 0; e->next < x->count; e->next++) {
        if (x->ops[e->next].offset >= target)
            return x->ops[e->next].offset == target;
    }
    return true;
}

static bool apply_binary(evaluation *e, uint8_t atom)
{
    uint64_t a, b, c;
    if (!pop(e, &b) || !pop(e, &a))
        return false;
    int64_t signed_a = ms_sign_extend(a, e->bits), signed_b = ms_sign_extend(b, e->bits);
    switch (atom) {
    case DW_OP_plus:
        return push(e, a + b);
    case DW_OP_minus:
        return push(e, a - b);
    case DW_OP_mul:
        return push(e, a * b);
    case DW_OP_div:
        return b && push(e, signed_b == -1 ? -a : (uint64_t)(signed_a / signed_b));
    case DW_OP_mod:
        return b && push(e, a % b);
    case DW_OP_and:
        return push(e, a & b);
    case DW_OP_or:
        return push(e, a | b);
    case DW_OP_xor:
        return push(e, a ^ b);
    case DW_OP_shl:
        return push(e, b < 64 ? a << b : 0);
    case DW_OP_shr:
        return push(e, b < 64 ? a >> b : 0);
    case DW_OP_shra:
        return push(e, (uint64_t)(signed_a >> ms_min(b, 63)));
    case DW_OP_eq:
        return push(e, a == b);
    case DW_OP_ne:
        return push(e, a != b);
    case DW_OP_lt:
        return push(e, signed_a < signed_b);
    case DW_OP_le:
        return push(e, signed_a <= signed_b);
    case DW_OP_gt:
        return push(e, signed_a > signed_b);
    case DW_OP_ge:
        return push(e, signed_a >= signed_b);
    case DW_OP_swap:
        return push(e, b) && push(e, a);
    case DW_OP_rot:
        return pop(e, &c) && push(e, b) && push(e, c) && push(e, a);
    default:
        return false;
    }
}

static bool apply_unary(evaluation *e, const Dwarf_Op *op)
{
    uint64_t a;
    if (!pop(e, &a))
        return false;
    switch (op->atom) {
    case DW_OP_drop:
        return true;
    case DW_OP_plus_uconst:
        return push(e, a + op->number);
    case DW_OP_neg:
        return push(e, -a);
    case DW_OP_not:
        return push(e, ~a);
    case DW_OP_abs:
        return push(e, ms_sign_extend(a, e->bits) < 0 ? -a : a);
    case DW_OP_bra:
        return !a || jump(e, op);
    default:
        return push(e, a) && apply_binary(e, op->atom);
    }
}

static bool apply(evaluation *e, const Dwarf_Op *op)
{
    switch (op->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return push(e, op->atom - DW_OP_lit0);
    case DW_OP_const1u ... DW_OP_consts:
        return push(e, op->number);
    case DW_OP_addr:
        return push_address(e, op->number);
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
        return push_indexed(e, op, true);
    case DW_OP_constx:
    case DW_OP_GNU_const_index:
        return push_indexed(e, op, false);
    case DW_OP_breg0 ... DW_OP_breg31:
        return push_register(e, op->atom - DW_OP_breg0, op->number);
    case DW_OP_bregx:
        return push_register(e, op->number, op->number2);
    case DW_OP_fbreg:
        return push_from_frame(e, e->machine->frame_base, op->number);
    case DW_OP_call_frame_cfa:
        return push_from_frame(e, e->machine->cfa, 0);
    case DW_OP_deref:
        return load(e, e->bits / 8);
    case DW_OP_deref_size:
        return load(e, op->number);
    case DW_OP_dup:
        return pick(e, 0);
    case DW_OP_over:
        return pick(e, 1);
    case DW_OP_pick:
        return pick(e, op->number);
    case DW_OP_skip:
        return jump(e, op);
    case DW_OP_nop:
        return true;
    default:
        return apply_unary(e, op);
    }
}

/* The operations that are a whole location by themselves. False if `op` is not one of them. */
static bool find_direct(evaluation *e, const Dwarf_Op *op, ms_dwarf_location *out)
{
    Dwarf_Block block;
    if (op->atom == DW_OP_regx || (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31)) {
        uint64_t number = op->atom == DW_OP_regx ? op->number : op->atom - (uint64_t)DW_OP_reg0;
        if (ms_dwarf_read_register(e->machine, number, &out->where, &out->value_size))
            out->kind = MS_LOCAL_VALUE;
    } else if (op->atom != DW_OP_implicit_value) {
        return false;
    } else if (dwarf_getlocation_implicit_value(&e->expression.attribute, op, &block) == 0 &&
               block.length <= sizeof out->where) {
        *out = (ms_dwarf_location){
            MS_LOCAL_VALUE, ms_decode_unsigned(e->machine->platform, block.data, block.length),
            (uint8_t)block.length};
    }
    return true;
}

ms_dwarf_location ms_dwarf_evaluate(const ms_dwarf_machine *machine,
                                    const ms_expression *expression)
{
    evaluation e = {
        .machine = machine, .expression = *expression, .bits = machine->platform.pointer_size * 8U};
    ms_dwarf_location place = {.kind = MS_LOCAL_UNAVAILABLE};
    if (!expression->count || (expression->count == 1 && find_direct(&e, expression->ops, &place)))
        return place;

    uint8_t last = expression->ops[expression->count - 1].atom;
    bool is_value = last == DW_OP_stack_value;
    place.is_tls = last == DW_OP_form_tls_address || last == DW_OP_GNU_push_tls_address;
    size_t end = expression->count - (is_value || place.is_tls);
    for (int steps = 0; e.next < end; steps++) {
        if (steps == STEP_LIMIT || !apply(&e, &expression->ops[e.next++]))
            return place;
    }
    if (pop(&e, &place.where)) {
        place.kind = is_value ? MS_LOCAL_VALUE : MS_LOCAL_IN_MEMORY;
        place.value_size = machine->platform.pointer_size;
        place.is_static = !is_value && !e.has_read && (e.has_address || place.is_tls);
    }
    return place;
}

bool ms_dwarf_fetch(const ms_dwarf_machine *machine, ms_dwarf_location place, uint64_t size,
                    uint64_t *out)
{
    ms_space *memory = machine->frame->memory;
    if (!size || size > sizeof *out || place.kind == MS_LOCAL_UNAVAILABLE || place.is_tls)
        return false;
    if (place.kind == MS_LOCAL_IN_MEMORY)
        return memory && ms_space_read_unsigned(memory, place.where, size, out);
    *out = place.where & (UINT64_MAX >> (64 - 8 * size));
    return size <= place.value_size;
}

bool ms_dwarf_read_register(const ms_dwarf_machine *machine, uint64_t number, uint64_t *out,
                            uint8_t *size)
{
    const ms_frame_state *frame = machine->frame;
    /* GDB gives a caller the other registers too, with whatever its callees have left in them. */
    if (!frame || !frame->read_register ||
        (frame->is_calling && !ms_arch_preserves(machine->platform, number)))
        return false;
    ms_register numbered;
    if (!ms_arch_register(machine->platform, number, &numbered) ||
        !frame->read_register(frame->context, numbered.name, out))
        return false;
    *size = numbered.size;
    *out &= UINT64_MAX >> (64 - 8 * numbered.size);
    return true;
}
