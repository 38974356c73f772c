/* The operators of a WHAT on C++ containers and smart pointers, read from their bytes. */
#include "core/select/operand.h"
#include "core/snapshot/names.h"

bool ms_operand_container(const ms_operators *ops, const ms_operand *operand, ms_container *out)
{
    return operand->has_address && operand->object.type && !operand->bitfield.bit_size &&
           ms_container_of(operand->object.type, ops->scope->memory->platform, out);
}

void ms_operand_unwrap(const ms_operators *ops, ms_operand *operand)
{
    ms_container container;
    if (!ms_operand_container(ops, operand, &container) || ms_container_has_size(&container) ||
        container.kind == MS_CONTAINER_OPTIONAL)
        return;
    operand->object.range.start += container.element_offset;
    operand->object.range.end = operand->object.range.start + container.element->size;
    operand->object.type = container.element;
}

static ms_error *step_to(const ms_operators *ops, ms_operand *operand, const char *suffix,
                         uint64_t address, const ms_type *type)
{
    MS_AUTO(ms_text_free) ms_text name = {0};
    ms_object_spell(&name, &operand->object, suffix);
    MS_TRY(ms_text_check(&name));
    return ms_operand_place(operand, ms_arena_string(ops->arena, ms_text_string(&name)),
                            MS_NAME_OF_OBJECT, address, type);
}

ms_error *ms_operand_call(const ms_operators *ops, ms_operand *operand, const char *method)
{
    ms_container container;
    ms_space *memory = ops->scope->memory;
    uint64_t address = operand->object.range.start;
    bool is_container = ms_operand_container(ops, operand, &container), engaged;
    if (is_container && container.kind == MS_CONTAINER_OPTIONAL && strcmp(method, "value") == 0) {
        if (!ms_optional_read(&container, memory, address, &engaged) || !engaged)
            return ms_operand_complain(ops, operand, MS_ERROR_OTHER, "holds no value");
        return step_to(ops, operand, ".value()", address + container.element_offset,
                       container.element);
    }
    if (is_container && container.kind == MS_CONTAINER_SHARED_PTR &&
        strcmp(method, "use_count") == 0) {
        const ms_type *type;
        if (!(address = ms_shared_count_address(&container, memory, address)))
            return ms_operand_complain(ops, operand, MS_ERROR_OTHER, "owns nothing");
        MS_TRY(ms_find_type(ops->scope->layout, "int", &type));
        return step_to(ops, operand, ".use_count()", address, type);
    }
    return ms_fail_as(MS_ERROR_SYNTAX, "cannot call '%s()'", method);
}

static ms_error *open_container(const ms_operators *ops, const ms_operand *operand,
                                const ms_container *container, ms_cursor *cursor)
{
    if (ms_cursor_open(cursor, container, ops->scope->memory, operand->object.range.start))
        return NULL;
    return ms_operand_complain(ops, operand, MS_ERROR_OTHER,
                               "is not constructed, or its memory is unreadable or not saved");
}

static ms_error *take_element(const ms_operators *ops, ms_operand *operand,
                              const ms_container *container, const ms_piece *piece, uint64_t index)
{
    MS_AUTO(ms_text_free) ms_text subscript = {0};
    ms_spell_subscript(&subscript, container, ops->scope->memory, piece->start, index);
    MS_TRY(ms_text_check(&subscript));
    const char *whole = ms_operand_spell_closed(ops, operand);
    uint64_t skipped = index - piece->index;
    MS_TRY(whole ? step_to(ops, operand, subscript.data,
                           piece->address + skipped * container->element->size, container->element)
                 : &ms_no_memory);
    operand->indexed_name = container->key ? NULL : whole;
    operand->index = index;
    operand->adjacent = piece->count - skipped;
    return NULL;
}

ms_error *ms_operand_element(const ms_operators *ops, ms_operand *operand,
                             const ms_container *container, uint64_t index)
{
    ms_cursor cursor;
    MS_TRY(open_container(ops, operand, container, &cursor));
    /* What lies past the end of a string can change too. */
    if (container->kind == MS_CONTAINER_STRING)
        cursor.size = ms_range_size(cursor.storage);
    for (ms_piece piece; index < cursor.size && ms_cursor_next(&cursor, &piece);)
        if (index - piece.index < piece.count)
            return take_element(ops, operand, container, &piece, index);
    return ms_operand_complain(ops, operand, MS_ERROR_OTHER, "has no element at that index");
}

static bool is_key(const ms_text *spelled, const char *key)
{
    const char *text = ms_text_string(spelled);
    size_t length = strlen(key);
    return strcmp(text, key) == 0 ||
           (*text == '"' && spelled->length == length + 2 && strncmp(text + 1, key, length) == 0);
}

ms_error *ms_operand_lookup(const ms_operators *ops, ms_operand *operand,
                            const ms_container *container, const char *key)
{
    ms_cursor cursor;
    MS_TRY(open_container(ops, operand, container, &cursor));
    MS_AUTO(ms_text_free) ms_text spelled = {0};
    for (ms_piece piece; ms_cursor_next(&cursor, &piece);) {
        ms_text_truncate(&spelled, 0);
        if (ms_spell_key(&spelled, container->key, ops->scope->memory,
                         piece.start + container->key_offset) &&
            is_key(&spelled, key))
            return take_element(ops, operand, container, &piece, piece.index);
    }
    MS_TRY(ms_text_check(&spelled));
    const char *name = ms_operand_spell(ops, operand);
    return name
               ? ms_fail_as(MS_ERROR_NOT_FOUND,
                            "'%s' has no key %s; a key that is neither a number nor a short string "
                            "is chosen by its place, as in %s[#0]",
                            name, key, name)
               : &ms_no_memory;
}
