/* The operators of a WHAT on containers, variants and smart pointers, read from their bytes. */
#include "core/select/operand.h"
#include "core/snapshot/names.h"
#include "core/target/cached.h"
#include "core/value/described/rules.h"
#include "core/value/keys.h"
#include "core/value/text.h"

enum {
    CACHED_FROM = 8, /* keys that a search has passed */
};

const ms_value_type *ms_operand_value_type(const ms_operators *ops, const ms_operand *operand)
{
    return operand->has_address && operand->object.type && !operand->bitfield.bit_size
               ? ms_value_type_of(operand->object.type, ops->scope->memory->platform)
               : NULL;
}

void ms_operand_to_base(const ms_operators *ops, ms_operand *operand)
{
    ms_part part = ms_object_part(&operand->object);
    if (!operand->has_address || !part.type || operand->bitfield.bit_size ||
        ms_operand_value_type(ops, operand) ||
        !ms_value_find_base(&part, ops->scope->memory->platform, &part))
        return;
    operand->object.range = ms_part_range(&part);
    operand->object.type = part.type;
}

void ms_operand_unwrap(const ms_operators *ops, ms_operand *operand)
{
    const ms_value_type *value = ms_operand_value_type(ops, operand);
    if ((!ms_value_is(value, MS_VALUE_WRAPPER) && !ms_value_is(value, MS_VALUE_POINTER)) ||
        value->is_described)
        return;
    operand->object.range.start += value->element_offset;
    operand->object.range.end = operand->object.range.start + value->element->size;
    operand->object.type = value->element;
}

ms_error *ms_operand_contents(const ms_operators *ops, ms_operand *operand,
                              const ms_value_type *variant)
{
    ms_contents contents;
    if (!ms_value_contents(variant, ops->scope->memory, operand->object.range.start, &contents) ||
        !contents.part.type)
        return ms_operand_complain(ops, operand, MS_ERROR_OTHER, "holds no value");
    return ms_operand_step(ops, operand, &contents.part);
}

/* `method` is "get<1>": an element of a tuple, or what a variant holds. */
static ms_error *take_by_index(const ms_operators *ops, ms_operand *operand,
                               const ms_value_type *value, const char *method)
{
    ms_contents contents;
    char *end;
    uint64_t index = strtoull(method + strlen("get<"), &end, 10);
    if (strcmp(end, ">") != 0 || end[-1] == '<')
        return ms_fail("'%s()' needs an index, as in get<0>()", method);
    bool is_sound =
        ms_value_contents(value, ops->scope->memory, operand->object.range.start, &contents);
    ms_part part = contents.part;
    if (value->kind == MS_VALUE_VARIANT)
        return is_sound && part.type && strcmp(part.step.name ? part.step.name : "", method) == 0
                   ? ms_operand_step(ops, operand, &part)
                   : ms_operand_complain(ops, operand, MS_ERROR_OTHER,
                                         "does not hold that alternative");
    for (uint64_t i = 0; ms_type_is_tuple(part.type) && i < ms_part_count(&part); i++) {
        ms_part element = ms_part_child(&part, i);
        if (strtoull(element.step.name, NULL, 10) == index)
            return ms_operand_step(ops, operand, &element);
    }
    return ms_operand_complain(ops, operand, MS_ERROR_OTHER,
                               "has no element with data at that index");
}

ms_error *ms_operand_call(const ms_operators *ops, ms_operand *operand, const char *method)
{
    bool is_state = false;
    if (ms_operand_implies_steps(operand))
        MS_TRY(ms_operand_state(ops, operand, method, &is_state));
    if (is_state)
        return NULL;
    ms_operand_to_base(ops, operand);
    const ms_value_type *value = ms_operand_value_type(ops, operand);
    if (value && value->method && strcmp(method, value->method) == 0)
        return ms_operand_contents(ops, operand, value);
    if (value && !value->is_described && !ms_value_is_container(value) &&
        ms_starts_with(method, "get<"))
        return take_by_index(ops, operand, value, method);
    if (!value || !value->count_method || strcmp(method, value->count_method) != 0)
        return ms_fail_as(MS_ERROR_SYNTAX, "cannot call '%s()'", method);
    ms_part count = {
        .address = ms_value_count_address(value, ops->scope->memory, operand->object.range.start),
        .step = {MS_STEP_METHOD, method}};
    if (!count.address)
        return ms_operand_complain(ops, operand, MS_ERROR_OTHER, "owns nothing");
    MS_TRY(ms_value_count_type(value, ops->scope->memory->platform, &count.type));
    return ms_operand_step(ops, operand, &count);
}

static ms_error *open_container(const ms_operators *ops, const ms_operand *operand,
                                const ms_value_type *container, ms_cursor *cursor)
{
    if (ms_cursor_start(cursor, container, ops->scope->memory, operand->object.range.start))
        return NULL;
    return ms_operand_complain(ops, operand, MS_ERROR_OTHER,
                               "is not constructed, or its memory is unreadable or not saved");
}

static ms_error *take_element(const ms_operators *ops, ms_operand *operand, const ms_cursor *cursor,
                              const ms_piece *piece, uint64_t index)
{
    const ms_value_type *container = cursor->value;
    if (container->has_computed_values)
        return ms_operand_complain(ops, operand, MS_ERROR_OTHER,
                                   "has entries that are encoded, and have no memory of their own; "
                                   "select the whole of it");
    MS_AUTO(ms_text_free) ms_text key = {0};
    uint64_t skipped = index - piece->index;
    ms_part element = {container->element, piece->address + skipped * container->element->size,
                       .step = ms_cursor_subscript(cursor, piece, index, &key)};
    const ms_type *declared = element.type;
    if (container->is_described && piece->start == piece->address)
        element.type = ms_described_downcast(declared, cursor->space, piece->address);
    MS_TRY(ms_text_check(&key));
    const char *whole = ms_operand_format_closed(ops, operand, NULL);
    MS_TRY(whole ? ms_operand_step(ops, operand, &element) : &ms_no_memory);
    operand->declared = declared;
    operand->indexed_name = container->kind == MS_VALUE_MAP ? NULL : whole;
    operand->index = index;
    operand->adjacent = piece->count - skipped;
    return NULL;
}

ms_error *ms_operand_bit(const ms_operators *ops, ms_operand *operand, uint64_t index)
{
    if (index >= operand->object.type->count)
        return ms_operand_complain(ops, operand, MS_ERROR_OTHER, "has no element at that index");
    ms_part bit = ms_part_child(&(ms_part){operand->object.type}, index);
    operand->bitfield = (ms_member){NULL, bit.type, bit.address, bit.bit_offset, bit.bit_size};
    return NULL;
}

ms_error *ms_operand_element(const ms_operators *ops, ms_operand *operand,
                             const ms_value_type *container, uint64_t index)
{
    ms_cursor cursor;
    MS_TRY(open_container(ops, operand, container, &cursor));
    if (ms_value_is_packed(container)) {
        ms_part bits;
        MS_TRY(ms_cursor_bits(&cursor, &bits));
        MS_TRY(ms_operand_step(ops, operand, &bits));
        return ms_operand_bit(ops, operand, index);
    }
    /* What lies past the end of a string can change too. */
    if (container->kind == MS_VALUE_TEXT)
        cursor.size = ms_range_size(cursor.storage) / ms_value_character_size(container);
    for (ms_piece piece; index < cursor.size && ms_cursor_next(&cursor, &piece);)
        if (index - piece.index < piece.count)
            return take_element(ops, operand, &cursor, &piece, index);
    return ms_operand_complain(ops, operand, MS_ERROR_OTHER, "has no element at that index");
}

/* A string may be typed with or without its quotes. */
static bool is_key(ms_step step, const char *typed)
{
    size_t length = strlen(step.name);
    bool is_quoted = step.kind == MS_STEP_TEXT_KEY && typed[0] == '"' &&
                     strncmp(typed + 1, step.name, length) == 0 &&
                     strcmp(typed + 1 + length, "\"") == 0;
    /* So may a character. */
    bool is_character = step.kind == MS_STEP_KEY && *step.name == '\'' && length == 3 &&
                        typed[0] == step.name[1] && !typed[1];
    return is_quoted || is_character ||
           (step.kind != MS_STEP_NONE && strcmp(step.name, typed) == 0);
}

/* Whether it is the key's own text, where the printed name has some of that encoded. */
static bool is_bare_key(const ms_cursor *cursor, const ms_datum *key, ms_step step,
                        const char *typed)
{
    char bytes[MS_DESCRIBED_KEY_LIMIT + 1] = "";
    return step.kind == MS_STEP_TEXT_KEY && strchr(step.name, '%') && key->length < sizeof bytes &&
           ms_space_read(cursor->space, key->value, bytes, key->length) &&
           strlen(bytes) == key->length && is_key((ms_step){step.kind, bytes}, typed);
}

ms_error *ms_operand_lookup(const ms_operators *ops, ms_operand *operand,
                            const ms_value_type *container, const char *key)
{
    ms_cursor cursor;
    MS_TRY(open_container(ops, operand, container, &cursor));
    MS_AUTO(ms_text_free) ms_text text = {0};
    MS_AUTO(ms_cached_space_end) ms_cached_space cached = {0};
    ms_piece bare = {0};
    for (ms_piece piece; ms_cursor_next(&cursor, &piece);) {
        ms_datum datum;
        if (ops->scope->work)
            MS_TRY(ms_work_poll(ops->scope->work));
        if (piece.index == CACHED_FROM && cursor.space->concurrent) {
            MS_TRY(ms_cached_space_begin(&cached, cursor.space));
            cursor.space = &cached.space;
        }
        if (!ms_cursor_key(&cursor, &piece, &datum))
            continue;
        ms_step step = ms_key_step(&cursor, &datum, &text);
        /* Text without its quotes gives way to a key of another kind that reads the same. */
        bool is_second = container->has_mixed_keys && !container->is_described &&
                         step.kind == MS_STEP_TEXT_KEY && *key != '"';
        if (is_key(step, key) && !is_second)
            return take_element(ops, operand, &cursor, &piece, piece.index);
        bare = is_key(step, key) || is_bare_key(&cursor, &datum, step, key) ? piece : bare;
    }
    if (bare.count)
        return take_element(ops, operand, &cursor, &bare, bare.index);
    MS_TRY(ms_text_check(&text));
    const char *name = ms_operand_format(ops, operand);
    return name
               ? ms_fail_as(MS_ERROR_NOT_FOUND,
                            "'%s' has no key %s; a key that is neither a number nor a short string "
                            "is chosen by its place, as in %s[#0]",
                            name, key, name)
               : &ms_no_memory;
}
