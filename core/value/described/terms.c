/* C's rules for operators and conversions, applied to compiled expressions. */
#include "core/base/nearest.h"
#include "core/value/described/code.h"

ms_error *ms_code_keep(ms_compiler *c, ms_code code, const ms_code **out)
{
    *out = ms_arena_copy(ms_types_arena(c->binding->types), &code, sizeof code);
    return *out ? NULL : &ms_no_memory;
}

/* Keeps it as the term's value, and works it out at once if its operands are constants. */
static ms_error *become(ms_compiler *c, ms_term *term, ms_code code, const ms_type *type)
{
    bool is_constant = code.kind == MS_CODE_CONVERT || code.kind >= MS_CODE_ADD;
    for (size_t i = 0; i < 2; i++)
        is_constant &= !code.operands[i] || code.operands[i]->kind == MS_CODE_CONSTANT;
    uint64_t value;
    if (is_constant && ms_code_number(&code, NULL, &value))
        code = (ms_code){MS_CODE_CONSTANT, .addend = value};
    *term = (ms_term){.type = type};
    return ms_code_keep(c, code, &term->code);
}

static ms_error *builtin(ms_compiler *c, const char *name, const ms_type **out)
{
    return ms_types_builtin(c->binding->types, name, c->binding->platform, out);
}

static ms_error *pointer_to(ms_compiler *c, const ms_type *pointee, const ms_type **out)
{
    return ms_types_pointer_to(c->binding->types, pointee, c->binding->platform, out);
}

ms_error *ms_term_constant(ms_compiler *c, const char *type, uint64_t value, ms_term *out)
{
    const ms_type *found;
    MS_TRY(builtin(c, type, &found));
    return become(c, out, (ms_code){MS_CODE_CONSTANT, .addend = value}, found);
}

static ms_error *add_offset(ms_compiler *c, ms_term *term, uint64_t offset)
{
    ms_code moved = *term->code;
    moved.addend += offset;
    return offset ? ms_code_keep(c, moved, &term->code) : NULL;
}

static bool is_pointer(const ms_type *type)
{
    return type->kind == MS_TYPE_POINTER;
}

static bool is_number(const ms_type *type)
{
    return (type->kind == MS_TYPE_INT || type->kind == MS_TYPE_ENUM || type->kind == MS_TYPE_BOOL ||
            is_pointer(type)) &&
           type->size && type->size <= sizeof(uint64_t) && !type->is_reversed;
}

static ms_error *complain(const ms_term *term, const char *problem)
{
    if (!term->type)
        return ms_fail("text, or a choice between different types, can only be shown; it %s",
                       problem);
    return ms_fail("a value of type '%s' %s", term->type->name, problem);
}

ms_error *ms_term_to_value(ms_compiler *c, ms_term *term)
{
    const ms_type *type = term->type;
    if (term->kind == MS_TERM_VALUE)
        return NULL;
    if (type && type->kind == MS_TYPE_ARRAY) {
        term->kind = MS_TERM_VALUE;
        return pointer_to(c, type->element, &term->type);
    }
    if (!type || !is_number(type))
        return complain(term, "is neither an integer nor a pointer");
    ms_member bits = {NULL, type, 0, term->bit_offset, term->bit_size};
    const ms_type *promoted = type;
    if (term->bit_size && term->bit_size < 32 && type->kind == MS_TYPE_INT)
        MS_TRY(builtin(c, "int", &promoted));
    return become(c, term,
                  (ms_code){MS_CODE_LOAD, (uint8_t)ms_member_size(&bits), term->bit_offset,
                            term->bit_size, type->is_signed, .operands = {term->code}},
                  promoted);
}

ms_error *ms_term_to_datum(ms_compiler *c, ms_term *term)
{
    if (term->kind == MS_TERM_DATUM)
        return NULL;
    if (term->bit_size)
        MS_TRY(ms_term_to_value(c, term));
    ms_code code = {term->kind == MS_TERM_PLACE ? MS_CODE_PART : MS_CODE_NUMBER,
                    .operands = {term->code}, .type = term->type};
    *term = (ms_term){MS_TERM_DATUM};
    return ms_code_keep(c, code, &term->code);
}

ms_error *ms_term_pointee(ms_compiler *c, const ms_term *pointer, const ms_type **out)
{
    if (!is_pointer(pointer->type))
        return complain(pointer, "is not a pointer");
    if (!(*out = ms_type_pointee(pointer->type)))
        return builtin(c, "void", out);
    return ms_binding_complete(c->binding, out);
}

ms_error *ms_term_member(ms_compiler *c, ms_term *term, const char *name)
{
    ms_member member;
    if (term->type && is_pointer(term->type))
        MS_TRY(ms_term_unary(c, term, '*'));
    if (!term->type || !ms_type_is_record(term->type))
        return complain(term, "has no members");
    if (!ms_type_find_member(term->type, name, &member)) {
        ms_nearest nearest = {name};
        ms_offer_members(&nearest, term->type);
        return ms_nearest_suggest(&nearest,
                                  ms_fail("'%s' has no member '%s'", term->type->name, name));
    }
    *term = (ms_term){MS_TERM_PLACE, term->code, member.type, member.bit_offset, member.bit_size};
    return add_offset(c, term, member.offset);
}

static ms_error *narrow(ms_compiler *c, ms_term *term, const ms_type *type)
{
    term->type = type;
    if (type->size == sizeof(uint64_t))
        return NULL;
    return become(c, term,
                  (ms_code){MS_CODE_CONVERT, (uint8_t)type->size, .is_signed = type->is_signed,
                            .operands = {term->code}},
                  type);
}

static ms_error *convert(ms_compiler *c, ms_term *term, const ms_type *type)
{
    const ms_type *from = term->type;
    bool keeps_value = from->is_signed == type->is_signed
                           ? from->size <= type->size
                           : type->is_signed && from->size < type->size;
    term->type = type;
    return keeps_value ? NULL : narrow(c, term, type);
}

/* A cast that keeps the bytes stays a place, so that an entry's value or key can be one. */
ms_error *ms_term_cast(ms_compiler *c, ms_term *term, const ms_type *type)
{
    const ms_type *from = term->type;
    if (term->kind == MS_TERM_PLACE && !term->bit_size &&
        (from->kind == MS_TYPE_UNION ? type->size <= from->size
                                     : is_number(from) && from->size == type->size)) {
        term->type = type;
        return NULL;
    }
    if (!is_number(type))
        return ms_fail("cannot cast to '%s'; cast a pointer, as in *(%s *)&x", type->name,
                       type->name);
    MS_TRY(ms_term_to_value(c, term));
    return convert(c, term, type);
}

/* The usual arithmetic conversions. */
static ms_error *find_common_type(ms_compiler *c, const ms_type *a, const ms_type *b,
                                  const ms_type **out)
{
    uint64_t size = ms_max(ms_max(a->size, b->size), 4);
    bool is_signed = (a->is_signed || a->size < size) && (b->is_signed || b->size < size);
    return builtin(c,
                   size > 4    ? (is_signed ? "long long" : "unsigned long long")
                   : is_signed ? "int"
                               : "unsigned",
                   out);
}

static ms_error *dereference(ms_compiler *c, ms_term *term)
{
    const ms_type *pointee;
    MS_TRY(ms_term_to_value(c, term));
    MS_TRY(ms_term_pointee(c, term, &pointee));
    if (!pointee->size)
        return complain(term, "points at nothing of a known size; cast it");
    *term = (ms_term){MS_TERM_PLACE, term->code, pointee};
    return NULL;
}

ms_error *ms_term_unary(ms_compiler *c, ms_term *term, char sign)
{
    if (sign == '*')
        return dereference(c, term);
    if (sign == '&') {
        if (term->kind != MS_TERM_PLACE || term->bit_size)
            return complain(term, "has no address");
        term->kind = MS_TERM_VALUE;
        return pointer_to(c, term->type, &term->type);
    }
    ms_term operand = *term;
    MS_TRY(ms_term_constant(c, "int", sign == '~' ? UINT64_MAX : 0, term));
    return ms_term_binary(c, term,
                          sign == '~'   ? "^"
                          : sign == '!' ? "=="
                          : sign == '-' ? "-"
                                        : "+",
                          operand);
}

static ms_error *combine(ms_compiler *c, ms_term *left, ms_code_kind kind, ms_term right,
                         const ms_type *type)
{
    return become(
        c, left,
        (ms_code){kind, .is_signed = left->type->is_signed, .operands = {left->code, right.code}},
        type);
}

/* As GNU C does, this takes `void` for one byte. */
static ms_error *step_pointer(ms_compiler *c, ms_term *pointer, ms_code_kind kind, ms_term other)
{
    const ms_type *pointee;
    ms_term size;
    MS_TRY(ms_term_pointee(c, pointer, &pointee));
    MS_TRY(ms_term_constant(c, "long long", ms_max(pointee->size, 1), &size));
    if (is_pointer(other.type)) {
        MS_TRY(combine(c, pointer, MS_CODE_SUBTRACT, other, size.type));
        return combine(c, pointer, MS_CODE_DIVIDE, size, size.type);
    }
    if (pointee->size > 1)
        MS_TRY(combine(c, &other, MS_CODE_MULTIPLY, size, size.type));
    if (other.code->kind != MS_CODE_CONSTANT)
        return combine(c, pointer, kind, other, pointer->type);
    return add_offset(c, pointer, kind == MS_CODE_ADD ? other.code->addend : -other.code->addend);
}

static ms_code_kind find_operator(const char *sign)
{
    static const struct {
        const char *sign;
        ms_code_kind kind;
    } all[] = {{"+", MS_CODE_ADD},          {"-", MS_CODE_SUBTRACT},  {"*", MS_CODE_MULTIPLY},
               {"/", MS_CODE_DIVIDE},       {"%", MS_CODE_REMAINDER}, {"<<", MS_CODE_SHIFT_LEFT},
               {">>", MS_CODE_SHIFT_RIGHT}, {"&", MS_CODE_BIT_AND},   {"|", MS_CODE_BIT_OR},
               {"^", MS_CODE_BIT_XOR},      {"==", MS_CODE_EQUAL},    {"!=", MS_CODE_UNEQUAL},
               {"<", MS_CODE_LESS},         {">", MS_CODE_LESS},      {"<=", MS_CODE_AT_MOST},
               {">=", MS_CODE_AT_MOST},     {"&&", MS_CODE_AND},      {"||", MS_CODE_OR}};
    size_t i = 0;
    while (i + 1 < MS_COUNT(all) && strcmp(all[i].sign, sign) != 0)
        i++;
    return all[i].kind;
}

ms_error *ms_term_binary(ms_compiler *c, ms_term *left, const char *sign, ms_term right)
{
    ms_code_kind kind = find_operator(sign);
    MS_TRY(ms_term_to_value(c, left));
    MS_TRY(ms_term_to_value(c, &right));
    if ((kind >= MS_CODE_LESS && *sign == '>') || (kind == MS_CODE_ADD && is_pointer(right.type))) {
        ms_term first = right;
        right = *left;
        *left = first;
    }
    if (is_pointer(left->type) &&
        (kind == MS_CODE_SUBTRACT || (kind == MS_CODE_ADD && !is_pointer(right.type))))
        return step_pointer(c, left, kind, right);
    const ms_type *truth, *type;
    MS_TRY(builtin(c, "int", &truth));
    if (kind == MS_CODE_AND || kind == MS_CODE_OR)
        return combine(c, left, kind, right, truth);
    bool is_shift = kind == MS_CODE_SHIFT_LEFT || kind == MS_CODE_SHIFT_RIGHT;
    MS_TRY(find_common_type(c, left->type, is_shift ? left->type : right.type, &type));
    MS_TRY(convert(c, left, type));
    if (!is_shift)
        MS_TRY(convert(c, &right, type));
    MS_TRY(combine(c, left, kind, right, kind >= MS_CODE_EQUAL ? truth : type));
    return kind <= MS_CODE_SHIFT_LEFT ? narrow(c, left, type) : NULL;
}

static bool is_same_type(const ms_term *a, const ms_term *b)
{
    return a->type && b->type && strcmp(a->type->name, b->type->name) == 0;
}

static bool is_integer(const ms_term *term)
{
    return term->type && is_number(term->type) && !is_pointer(term->type);
}

static bool is_address(const ms_term *term)
{
    return term->type && (is_pointer(term->type) || term->type->kind == MS_TYPE_ARRAY);
}

static bool is_zero(const ms_term *term)
{
    return term->kind == MS_TERM_VALUE && term->code->kind == MS_CODE_CONSTANT &&
           !term->code->addend;
}

/* Gives both branches one kind and type. Those that C could not join become data. */
static ms_error *join_branches(ms_compiler *c, ms_term *yes, ms_term *no)
{
    bool are_integers = is_integer(yes) && is_integer(no);
    if (is_same_type(yes, no) && yes->kind == no->kind && !yes->bit_size && !no->bit_size)
        return NULL;
    if (!are_integers && !(is_address(yes) && (is_zero(no) || is_same_type(yes, no))) &&
        !(is_address(no) && is_zero(yes))) {
        MS_TRY(ms_term_to_datum(c, yes));
        return ms_term_to_datum(c, no);
    }
    MS_TRY(ms_term_to_value(c, yes));
    MS_TRY(ms_term_to_value(c, no));
    const ms_type *type = is_address(yes) ? yes->type : no->type;
    if (are_integers)
        MS_TRY(find_common_type(c, yes->type, no->type, &type));
    MS_TRY(convert(c, yes, type));
    return convert(c, no, type);
}

ms_error *ms_term_choose(ms_compiler *c, ms_term *condition, ms_term yes, ms_term no)
{
    MS_TRY(ms_term_to_value(c, condition));
    MS_TRY(join_branches(c, &yes, &no));
    ms_code code = {MS_CODE_CHOICE, .operands = {condition->code, yes.code, no.code}};
    *condition = yes;
    return ms_code_keep(c, code, &condition->code);
}
