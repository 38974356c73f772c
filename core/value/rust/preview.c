/* Values as `{:?}` writes them: `Some(44)`, `Circle { r: 1.5 }`, `[1, 2]`. */
#include "core/elf/source_names.h"
#include "core/value/preview_writer.h"
#include "core/value/rust/internal.h"

static bool has_room(ms_preview_writer *w)
{
    ms_text_add(w->out, w->depth < MS_PREVIEW_DEPTH_LIMIT ? "" : "...");
    return w->depth < MS_PREVIEW_DEPTH_LIMIT;
}

static void add_inner(ms_preview_writer *w, const ms_type *type, uint64_t address)
{
    w->depth++;
    ms_preview_add(w, type, address);
    w->depth--;
}

static void add_fields(ms_preview_writer *w, const ms_part *record)
{
    bool is_tuple = ms_type_is_tuple(record->type), is_first = true;
    if (!record->type->member_count)
        return;
    ms_text_add(w->out, is_tuple ? "(" : " { ");
    uint64_t count = has_room(w) ? ms_part_count(record) : 0;
    for (uint64_t i = 0; i < count; i++) {
        ms_part field = ms_part_in_source_order(record, i);
        if ((!field.type->size && !is_tuple) || !field.step.name)
            continue;
        if (!ms_preview_next_item(w, &is_first))
            break;
        ms_text_add_name(w->out, is_tuple ? "" : field.step.name);
        ms_text_add(w->out, is_tuple ? "" : ": ");
        add_inner(w, field.type, field.address);
    }
    ms_text_add(w->out, is_tuple ? ")" : " }");
}

static void add_struct(ms_preview_writer *w, const ms_type *type, uint64_t address)
{
    const char *name = *type->name == '(' ? "" : ms_unqualified(type->name);
    ms_text_add_escaped(w->out, name, strcspn(name, "<"), false);
    add_fields(w, &(ms_part){type, address});
}

static bool add_variant(ms_preview_writer *w, const ms_type *type, const ms_value_type *value,
                        uint64_t address)
{
    ms_contents contents;
    ms_member live;
    if (!ms_value_contents(value, w->memory, address, &contents) ||
        !ms_type_find_member(type, contents.label, &live))
        return false;
    ms_text_add_name(w->out, contents.label);
    add_fields(w, &(ms_part){live.type, address + live.offset});
    return true;
}

/* False once there is no more room. */
static bool add_elements(ms_preview_writer *w, const ms_type *type, uint64_t address,
                         uint64_t count, bool *is_first)
{
    for (uint64_t i = 0; i < count; i++) {
        if (!ms_preview_next_item(w, is_first))
            return false;
        add_inner(w, type, address + i * type->size);
    }
    return true;
}

/* The order of a hash table's entries differs from run to run, so it has only a size. */
static bool add_sequence(ms_preview_writer *w, const ms_value_type *value, uint64_t address)
{
    ms_cursor cursor;
    bool is_first = true;
    if (value->kind != MS_VALUE_SEQUENCE || !ms_cursor_open(&cursor, value, w->memory, address))
        return false;
    ms_text_add(w->out, "[");
    ms_piece piece;
    for (bool goes_on = !cursor.size || has_room(w); goes_on && ms_cursor_next(&cursor, &piece);)
        goes_on = add_elements(w, value->element, piece.address, piece.count, &is_first);
    ms_text_add(w->out, "]");
    return true;
}

static bool add_target(ms_preview_writer *w, const ms_type *pointer, uint64_t address)
{
    const ms_type *type = ms_type_pointee(pointer);
    uint64_t target = ms_word_in(w->memory, address, 0);
    uint8_t first;
    if (!type || !w->depth || w->hops > MS_PREVIEW_DEPTH_LIMIT || type->is_opaque ||
        (type->size && !ms_space_read(w->memory, target, &first, 1)))
        return false;
    w->hops++;
    ms_preview_add(w, type, target);
    w->hops--;
    return true;
}

bool ms_rust_preview(ms_preview_writer *w, const ms_type *type, uint64_t address)
{
    const ms_value_type *value = ms_value_type_of(type, w->memory->platform);
    ms_contents contents;
    bool is_first = true;
    if (value && ms_rust_variants(type))
        return add_variant(w, type, value, address);
    if (ms_value_is_container(value))
        return w->depth && add_sequence(w, value, address);
    if (ms_value_is(value, MS_VALUE_VARIANT) &&
        ms_value_contents(value, w->memory, address, &contents) && contents.part.type) {
        add_inner(w, contents.part.type, contents.part.address);
        return true;
    }
    if (value || type->kind == MS_TYPE_POINTER)
        return ms_pointer_tenure(type) && add_target(w, type, address);
    if (type->kind == MS_TYPE_ARRAY) {
        ms_text_add(w->out, "[");
        add_elements(w, type->element, address, has_room(w) ? type->count : 0, &is_first);
        ms_text_add(w->out, "]");
    } else if (type->kind == MS_TYPE_STRUCT) {
        add_struct(w, type, address);
    } else if (!type->size) {
        ms_text_add_name(w->out, type->name);
    }
    return type->kind == MS_TYPE_ARRAY || type->kind == MS_TYPE_STRUCT || !type->size;
}
