#include "core/value/preview.h"

#include <inttypes.h>

#include "core/types/descriptor.h"
#include "core/types/scalar.h"
#include "core/value/described/rules.h"
#include "core/value/keys.h"
#include "core/value/preview_writer.h"
#include "core/value/runtime.h"
#include "core/value/shaped.h"
#include "core/value/text.h"

enum {
    TEXT_LIMIT = 32,
    BYTE_LIMIT = 16,
    BIT_LIMIT = 4096,
    DEPTH_LIMIT = MS_PREVIEW_DEPTH_LIMIT,
    HOP_LIMIT = 8, /* from a value to what it shows */
    EXACT_WIDTH = 200,
    EXACT_TEXT_LIMIT = 4096,
};

typedef ms_preview_writer writer;

static void add_plain_value(writer *w, const ms_type *type, uint64_t address);

static bool add_scalar(ms_text *out, ms_space *memory, const ms_part *part)
{
    uint8_t bytes[MS_SCALAR_LIMIT];
    uint64_t size = ms_range_size(ms_part_range(part));
    if (!ms_type_is_scalar(part->type) || size > sizeof bytes ||
        !ms_space_read(memory, part->address, bytes, size))
        return false;
    ms_format_scalar(
        out, &(ms_scalar){part->type, bytes, part->bit_offset, part->bit_size, memory->platform});
    return true;
}

static void add_quoted(writer *w, const char *text, uint64_t length)
{
    ms_text_add(w->out, "\"");
    ms_text_add_escaped(w->out, text, ms_min(length, TEXT_LIMIT), true);
    ms_text_add(w->out, length > TEXT_LIMIT ? "\"..." : "\"");
}

bool ms_preview_next_item(writer *w, bool *is_first)
{
    bool fits = w->out->length < w->end && !w->out->failed;
    ms_text_format(w->out, "%s%s", *is_first ? "" : ", ", fits ? "" : "...");
    *is_first = false;
    return fits;
}

/* Those of bases and anonymous members come in line. False once there is no more room. */
static bool add_parts(writer *w, const ms_part *whole, bool *is_first)
{
    for (uint64_t i = 0; i < ms_part_count(whole); i++) {
        ms_part part = ms_part_in_source_order(whole, i);
        const char *name = ms_type_is_tuple(whole->type) ? NULL : part.step.name;
        if (part.step.kind == MS_STEP_INLINE) {
            if (ms_type_is_record(part.type) && !add_parts(w, &part, is_first))
                return false;
            continue;
        }
        if (name && (!part.type->size || ms_starts_with(name, "_vptr")))
            continue;
        if (!ms_preview_next_item(w, is_first))
            return false;
        if (name) {
            MS_AUTO(ms_text_free) ms_text member = {0};
            ms_step_format_member(&member, &part.step);
            w->out->failed |= member.failed;
            ms_text_add_name(w->out, ms_text_string(&member));
            ms_text_add(w->out, " = ");
        }
        if (!part.bit_size || !add_scalar(w->out, w->memory, &part))
            ms_preview_add(w, part.type, part.address);
    }
    return true;
}

/* C++ and NumPy write an array row by row, whichever way it is stored. */
static bool is_written_by_rows(const ms_axes *axes)
{
    return axes && (axes->style == MS_SUBSCRIPTS_NUMPY ||
                    (axes->language == MS_LANGUAGE_C && axes->rank == 2 && axes->levels == 2));
}

/* `address` is that of the element with the first subscripts on this axis and the later ones. */
static void add_rows(writer *w, const ms_type *array, unsigned number, uint64_t address)
{
    const ms_axis *axis = &array->axes->items[number];
    bool is_first = true;
    if (number == array->axes->rank) {
        ms_preview_add(w, ms_type_shaped_element(array), address);
    } else if (axis->cut == MS_AXIS_FIXED) {
        add_rows(w, array, number + 1, address);
    } else {
        ms_text_add(w->out, "{");
        for (uint64_t i = 0; i < axis->count && ms_preview_next_item(w, &is_first); i++)
            add_rows(w, array, number + 1, address + i * (uint64_t)axis->stride);
        ms_text_add(w->out, "}");
    }
}

static void add_aggregate(writer *w, const ms_type *type, uint64_t address)
{
    const ms_axes *axes = ms_type_axes(type);
    bool is_first = true;
    if (++w->depth > DEPTH_LIMIT || (type->kind != MS_TYPE_ARRAY && !ms_type_is_record(type))) {
        ms_text_add(w->out, "{...}");
    } else if (is_written_by_rows(axes)) {
        add_rows(w, type, 0, address - (uint64_t)ms_axes_lowest_offset(axes));
    } else {
        ms_text_add(w->out, "{");
        add_parts(w, &(ms_part){type, address}, &is_first);
        ms_text_add(w->out, "}");
    }
    w->depth--;
}

static void add_bytes(writer *w, uint64_t address, uint64_t size)
{
    uint8_t bytes[BYTE_LIMIT];
    if (!ms_space_read(w->memory, address, bytes, ms_min(size, sizeof bytes))) {
        ms_text_add(w->out, "?");
        return;
    }
    for (size_t i = 0; i < ms_min(size, sizeof bytes); i++)
        ms_text_format(w->out, "%s%02x", i ? " " : "<", bytes[i]);
    ms_text_add(w->out, size > sizeof bytes ? " ...>" : ">");
}

static void add_text(writer *w, const ms_datum *datum)
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    uint64_t length;
    if (ms_datum_read_text(datum, w->memory, TEXT_LIMIT, &text, &length) && !text.failed)
        add_quoted(w, ms_text_string(&text), length);
    else
        ms_text_add(w->out, "?");
    w->out->failed |= text.failed;
}

/* The indexes of those that are set. */
static void add_bits(writer *w, const ms_type *type, uint64_t address)
{
    bool is_first = true, goes_on = true;
    uint64_t byte = 0;
    ms_text_add(w->out, "bits{");
    for (uint64_t i = 0; goes_on && i < type->count; i++) {
        if (i == BIT_LIMIT ||
            (i % 8 == 0 && !ms_space_read_unsigned(w->memory, address + i / 8, 1, &byte))) {
            ms_text_add(w->out, is_first ? "..." : ", ...");
            break;
        }
        if (byte >> i % 8 & 1 && (goes_on = ms_preview_next_item(w, &is_first)))
            ms_text_format(w->out, "%" PRIu64, i);
    }
    ms_text_add(w->out, "}");
}

static void add_datum(writer *w, const ms_datum *datum)
{
    if (datum->kind == MS_DATUM_LABEL)
        ms_text_add_name(w->out, datum->label);
    else if (datum->kind == MS_DATUM_NUMBER)
        ms_format_integer(w->out, datum->type, datum->value);
    else if (datum->kind == MS_DATUM_PART || datum->kind == MS_DATUM_COMPOUND)
        add_plain_value(w, datum->type, datum->value);
    else
        add_text(w, datum);
}

static void add_entry(writer *w, const ms_cursor *cursor, const ms_piece *piece)
{
    ms_datum datum;
    if (ms_cursor_key(cursor, piece, &datum)) {
        ms_text_add(w->out, "[");
        add_datum(w, &datum);
        ms_text_add(w->out, "] = ");
    }
    if (!cursor->value->has_computed_values)
        ms_preview_add(w, cursor->value->element, piece->address);
    else if (ms_cursor_value(cursor, piece, &datum))
        add_datum(w, &datum);
    else
        ms_text_add(w->out, "?");
}

/* Its first entries say more than its size, which may take a pass over all of it. */
static void add_entries(writer *w, ms_cursor *cursor)
{
    bool is_first = true;
    ms_text_add(w->out, "{");
    w->depth++;
    for (ms_piece piece; ms_cursor_next(cursor, &piece) && ms_preview_next_item(w, &is_first);) {
        if (w->depth > DEPTH_LIMIT) {
            ms_text_add(w->out, "...");
            break;
        }
        add_entry(w, cursor, &piece);
    }
    w->depth--;
    ms_text_add(w->out, "}");
}

/* Text and single values say more than their shape. */
static void add_held_array(writer *w, const ms_held_array *held)
{
    const ms_axes *axes = ms_type_axes(held->part.type);
    if (!held->part.type || (axes && axes->style <= MS_SUBSCRIPTS_NUMPY) ||
        w->depth > DEPTH_LIMIT) {
        ms_held_array_format(w->out, held);
        return;
    }
    w->depth++;
    ms_preview_add(w, held->part.type, held->part.address);
    w->depth--;
}

static void add_container(writer *w, const ms_type *type, const ms_value_type *container,
                          uint64_t address)
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    ms_cursor cursor;
    uint64_t length;
    ms_held_array held;
    if (ms_value_held_array(container, w->memory, address, &held))
        add_held_array(w, &held);
    else if (ms_value_read_text(type, w->memory, address, TEXT_LIMIT, &text, &length))
        add_quoted(w, ms_text_string(&text),
                   text.length < ms_min(length, TEXT_LIMIT) ? text.length : length);
    else if (container->is_described && ms_cursor_start(&cursor, container, w->memory, address))
        add_entries(w, &cursor);
    else if (ms_cursor_open(&cursor, container, w->memory, address))
        ms_text_format(w->out, "size %" PRIu64, cursor.size);
    else
        ms_text_add(w->out, "?");
}

static void add_contents(writer *w, const ms_value_type *value, uint64_t address)
{
    ms_contents contents;
    if (!ms_value_contents(value, w->memory, address, &contents)) {
        ms_text_add(w->out, "?");
        return;
    }
    if (contents.label)
        ms_text_add_name(w->out, contents.label);
    if (!contents.part.type)
        return;
    /* `Some(7)`, but `Rect{w = 3, h = 4}`. */
    const ms_value_type *inner = ms_value_type_of(contents.part.type, w->memory->platform);
    bool needs_parentheses = contents.label && (!ms_type_is_record(contents.part.type) ||
                                                (inner && !inner->is_described));
    ms_text_add(w->out, needs_parentheses ? "(" : "");
    ms_preview_add(w, contents.part.type, contents.part.address);
    ms_text_add(w->out, needs_parentheses ? ")" : "");
}

/* A described value whose bytes make no sense to its rules is shown as it was declared. */
static const ms_value_type *find_value_type(writer *w, const ms_type *type, uint64_t address)
{
    const ms_value_type *value = ms_value_type_of(type, w->memory->platform);
    ms_cursor cursor;
    ms_contents contents;
    if (!value || !value->is_described)
        return value;
    bool is_sound = ms_value_is_container(value)
                        ? ms_cursor_start(&cursor, value, w->memory, address)
                        : ms_value_contents(value, w->memory, address, &contents);
    return is_sound ? value : NULL;
}

/* Without asking what it `shows`. */
static void add_plain_value(writer *w, const ms_type *type, uint64_t address)
{
    ms_space *memory = w->memory;
    const ms_value_type *value = find_value_type(w, type, address);
    uint64_t pointer;
    if (ms_runtime_format(memory, &(ms_part){type, address},
                          w->end - ms_min(w->end, w->out->length), w->out))
        return;
    if (type->language == MS_LANGUAGE_RUST && ms_rust_preview(w, type, address))
        return;
    if (ms_value_is_container(value)) {
        add_container(w, type, value, address);
    } else if (value) {
        add_contents(w, value, address);
    } else if (type->kind == MS_TYPE_POINTER && ms_space_read_pointer(memory, address, &pointer) &&
               !pointer) {
        ms_text_add(w->out, "NULL");
    } else if (ms_type_is_scalar(type)) {
        if (!add_scalar(w->out, memory, &(ms_part){type, address}))
            ms_text_add(w->out, "?");
    } else if (ms_type_is_text(type)) {
        char text[TEXT_LIMIT + 1];
        size_t size = ms_min(type->size, sizeof text);
        if (ms_space_read(memory, address, text, size))
            add_quoted(w, text, ms_text_length_in(type, text, size));
        else
            ms_text_add(w->out, "?");
    } else if (type->bit) {
        add_bits(w, type, address);
    } else if (type->kind == MS_TYPE_BYTES && type->size) {
        add_bytes(w, address, type->size);
    } else {
        add_aggregate(w, type, address);
    }
}

void ms_preview_add(writer *w, const ms_type *type, uint64_t address)
{
    const ms_value_type *value = ms_value_type_of(type, w->memory->platform);
    ms_datum shown;
    /* A union's member goes by its name, which is added on the way to it. */
    bool is_variant = ms_value_is(value, MS_VALUE_VARIANT) && type->kind == MS_TYPE_UNION;
    /* A view of characters that were not saved still has a size. */
    bool is_view = value && value->is_borrowed && value->kind == MS_VALUE_TEXT;
    if (!is_variant && !is_view && w->hops < HOP_LIMIT &&
        ms_described_show(&(ms_part){type, address}, w->memory, &shown)) {
        w->hops++;
        add_datum(w, &shown);
        w->hops--;
    } else {
        add_plain_value(w, type, address);
    }
}

void ms_preview_datum(ms_text *out, ms_space *space, const ms_datum *datum, size_t width)
{
    add_datum(&(writer){out, space, out->length + width}, datum);
}

void ms_preview_in(ms_text *out, ms_space *space, const ms_type *type, uint64_t address,
                   size_t width)
{
    ms_preview_add(&(writer){out, space, out->length + width}, type, address);
}

void ms_preview(ms_text *out, const ms_memory *memory, const ms_type *type, uint64_t address,
                size_t width)
{
    ms_memory_space saved = ms_memory_as_space(memory);
    ms_preview_in(out, &saved.space, type, address, width);
}

bool ms_preview_bitfield(ms_text *out, const ms_memory *memory, const ms_part *part)
{
    ms_memory_space saved = ms_memory_as_space(memory);
    return part->bit_size && add_scalar(out, &saved.space, part);
}

void ms_exact_datum(ms_text *out, const ms_memory *memory, const ms_datum *datum)
{
    ms_memory_space space = ms_memory_as_space(memory);
    size_t start = out->length;
    uint64_t length;
    if (datum->kind == MS_DATUM_LABEL) {
        ms_text_add(out, datum->label);
    } else if (datum->kind != MS_DATUM_TEXT) {
        ms_preview_datum(out, &space.space, datum, EXACT_WIDTH);
    } else if (!ms_datum_read_text(datum, &space.space, EXACT_TEXT_LIMIT, out, &length) ||
               length > EXACT_TEXT_LIMIT) {
        ms_text_truncate(out, start);
        ms_text_format(out, "size %" PRIu64, ms_datum_character_count(datum));
    }
}

void ms_exact_value(ms_text *out, const ms_memory *memory, const ms_type *type, uint64_t address)
{
    ms_memory_space space = ms_memory_as_space(memory);
    const ms_value_type *value = ms_value_type_of(type, memory->platform);
    uint64_t length = 0;
    ms_datum shown;
    if (!ms_value_is_container(value) &&
        ms_runtime_format(&space.space, &(ms_part){type, address}, EXACT_TEXT_LIMIT, out))
        return;
    if (ms_described_show(&(ms_part){type, address}, &space.space, &shown)) {
        ms_exact_datum(out, memory, &shown);
        return;
    }
    ms_held_array held;
    if (ms_value_held_array(value, &space.space, address, &held) && held.part.type &&
        ms_type_is_text(held.part.type)) {
        type = held.part.type;
        address = held.part.address;
    }
    if (value && value->is_described) {
        ms_preview(out, memory, type, address, EXACT_WIDTH);
        return;
    }
    if (value && (value->kind == MS_VALUE_POINTER ||
                  (value->kind == MS_VALUE_WRAPPER && ms_type_is_scalar(value->element)))) {
        type = value->element;
        address += value->element_offset;
    }
    size_t start = out->length;
    if (ms_type_is_text(type)) {
        ms_range all = {address, address + type->size};
        ms_memory_read_text(out, memory, ms_memory_unpadded(memory, type, all), UINT64_MAX);
        length = out->length - start;
    } else if (!add_scalar(out, &space.space, &(ms_part){type, address}) &&
               !ms_value_read_text(type, &space.space, address, EXACT_TEXT_LIMIT, out, &length)) {
        ms_preview(out, memory, type, address, EXACT_WIDTH);
        return;
    }
    if (length <= EXACT_TEXT_LIMIT)
        return;
    ms_text_truncate(out, start);
    ms_text_format(out, "size %" PRIu64, length);
}
