#include "core/value/described/code.h"

enum {
    STRING_LIMIT = 1 << 20,
};

bool ms_code_strlen(ms_space *space, uint64_t address, uint64_t *out)
{
    for (*out = 0; *out < STRING_LIMIT;) {
        char bytes[64];
        uint64_t at = address + *out;
        size_t wanted = sizeof bytes - at % sizeof bytes, got = 0;
        ms_swallowed_note_error(space->ops->read(space, at, bytes, wanted, &got));
        size_t length = strnlen(bytes, got);
        *out += length;
        if (length < wanted)
            return length < got;
    }
    return false;
}

/* Another build of the module has the variable elsewhere. */
static bool find_namesake(const ms_code *global, const ms_loaded_module *loaded, uint64_t *out)
{
    MS_AUTO(ms_array_free) ms_symbol_list found = {0};
    ms_swallowed_note_error(ms_module_lookup(loaded->module, global->name, &found));
    if (found.count == 1)
        *out = found.items[0]->range.start + loaded->bias;
    return found.count == 1;
}

static bool find_global(const ms_code *global, const ms_snapshot *layout, uint64_t *out)
{
    if (!layout)
        return false;
    MS_EACH (loaded, &layout->modules) {
        *out = global->file_offset + loaded->bias;
        if (loaded->module == global->module)
            return true;
    }
    MS_EACH (loaded, &layout->modules)
        if (strcmp(loaded->module->name, global->module->name) == 0)
            return find_namesake(global, loaded, out);
    const ms_loaded_module *program = ms_snapshot_executable(layout);
    return program && find_namesake(global, program, out);
}

static uint64_t narrow(uint64_t value, unsigned bits, bool is_signed)
{
    return is_signed ? (uint64_t)ms_sign_extend(value, bits) : value << (64 - bits) >> (64 - bits);
}

static bool load(const ms_code *code, ms_space *space, uint64_t *value)
{
    uint8_t bytes[2 * sizeof *value];
    if (!ms_space_read(space, *value, bytes, code->size))
        return false;
    *value = code->bit_size
                 ? ms_decode_bits(space->platform, bytes, code->bit_offset, code->bit_size)
                 : ms_decode_unsigned(space->platform, bytes, code->size);
    *value = narrow(*value, code->bit_size ? code->bit_size : code->size * 8U, code->is_signed);
    return true;
}

static bool divide(const ms_code *code, uint64_t *a, uint64_t b)
{
    bool is_quotient = code->kind == MS_CODE_DIVIDE;
    if (!b)
        return false;
    if (!code->is_signed)
        *a = is_quotient ? *a / b : *a % b;
    else if (b == UINT64_MAX)
        *a = is_quotient ? -*a : 0;
    else
        *a = (uint64_t)(is_quotient ? (int64_t)*a / (int64_t)b : (int64_t)*a % (int64_t)b);
    return true;
}

static bool calculate(const ms_code *code, uint64_t *a, uint64_t b)
{
    uint64_t sign = (uint64_t)code->is_signed << 63;
    switch (code->kind) {
    case MS_CODE_ADD:
        *a += b;
        return true;
    case MS_CODE_SUBTRACT:
        *a -= b;
        return true;
    case MS_CODE_MULTIPLY:
        *a *= b;
        return true;
    case MS_CODE_SHIFT_LEFT:
        *a <<= b % 64;
        return b < 64;
    case MS_CODE_SHIFT_RIGHT:
        *a = code->is_signed ? (uint64_t)((int64_t)*a >> b % 64) : *a >> b % 64;
        return b < 64;
    case MS_CODE_BIT_AND:
        *a &= b;
        return true;
    case MS_CODE_BIT_OR:
        *a |= b;
        return true;
    case MS_CODE_BIT_XOR:
        *a ^= b;
        return true;
    case MS_CODE_EQUAL:
    case MS_CODE_UNEQUAL:
        *a = (*a == b) == (code->kind == MS_CODE_EQUAL);
        return true;
    case MS_CODE_LESS:
        *a = (*a ^ sign) < (b ^ sign);
        return true;
    case MS_CODE_AT_MOST:
        *a = (*a ^ sign) <= (b ^ sign);
        return true;
    default:
        return divide(code, a, b);
    }
}

static bool evaluate(const ms_code *code, ms_code_inputs *inputs, uint64_t *out);

/* Most operands are leaves, which are not worth a call. */
static inline bool get(const ms_code *code, ms_code_inputs *inputs, uint64_t *out)
{
    if (code->kind <= MS_CODE_SLOT)
        *out = code->kind == MS_CODE_SLOT ? inputs->slots[code->slot] : 0;
    else if (!evaluate(code, inputs, out))
        return false;
    *out += code->addend;
    return true;
}

/* Without its addend. */
static bool evaluate(const ms_code *code, ms_code_inputs *inputs, uint64_t *out)
{
    uint64_t other;
    if (code->kind == MS_CODE_GLOBAL)
        return find_global(code, inputs->space->layout, out);
    if (!get(code->operands[0], inputs, out))
        return false;
    switch (code->kind) {
    case MS_CODE_LOAD:
        return load(code, inputs->space, out);
    case MS_CODE_CONVERT:
        *out = narrow(*out, code->size * 8U, code->is_signed);
        return true;
    case MS_CODE_STRLEN:
        return ms_code_strlen(inputs->space, *out, out);
    case MS_CODE_AND:
    case MS_CODE_OR:
        if (!*out == (code->kind == MS_CODE_OR) && !get(code->operands[1], inputs, out))
            return false;
        *out = *out != 0;
        return true;
    case MS_CODE_CHOICE:
        return get(code->operands[*out ? 1 : 2], inputs, out);
    case MS_CODE_BIND:
        inputs->slots[code->slot] = *out;
        return get(code->operands[1], inputs, out);
    default:
        return get(code->operands[1], inputs, &other) && calculate(code, out, other);
    }
}

bool ms_code_number(const ms_code *code, ms_code_inputs *inputs, uint64_t *out)
{
    return get(code, inputs, out);
}

bool ms_code_datum(const ms_code *code, ms_code_inputs *inputs, ms_datum *out)
{
    uint64_t first;
    if (code->kind == MS_CODE_LABEL) {
        *out = (ms_datum){MS_DATUM_LABEL, .label = code->name};
        return true;
    }
    if (!get(code->operands[0], inputs, &first))
        return false;
    switch (code->kind) {
    case MS_CODE_CHOICE:
        return ms_code_datum(code->operands[first ? 1 : 2], inputs, out);
    case MS_CODE_BIND:
        inputs->slots[code->slot] = first;
        return ms_code_datum(code->operands[1], inputs, out);
    case MS_CODE_TEXT:
        *out = (ms_datum){MS_DATUM_TEXT, .value = first};
        return first && (code->operands[1] ? get(code->operands[1], inputs, &out->length) &&
                                                 out->length <= INT64_MAX
                                           : ms_code_strlen(inputs->space, first, &out->length));
    default:
        *out = (ms_datum){code->kind == MS_CODE_PART ? MS_DATUM_PART : MS_DATUM_NUMBER, code->type,
                          first};
        return true;
    }
}
