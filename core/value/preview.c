#include "core/value/preview.h"

#include <inttypes.h>

#include "core/value/containers.h"

#include "core/types/value.h"

enum {
    TEXT_LIMIT = 32,
    DEPTH_LIMIT = 3,
    EXACT_WIDTH = 200,
};

typedef struct {
    ms_text *out;
    ms_space *memory;
    size_t end; /* the length at which to stop */
    unsigned depth;
} writer;

static void add_value(writer *w, const ms_type *type, uint64_t address);

static bool add_scalar(ms_text *out, ms_space *memory, const ms_member *member, uint64_t address)
{
    uint8_t bytes[MS_SCALAR_LIMIT];
    uint64_t size = ms_member_size(member);
    if (!ms_type_is_scalar(member->type) || size > sizeof bytes ||
        !ms_space_read(memory, address, bytes, size))
        return false;
    ms_format_scalar(out, &(ms_scalar){member->type, bytes, member->bit_offset, member->bit_size,
                                       memory->platform});
    return true;
}

static void add_quoted(writer *w, const char *text, uint64_t length)
{
    ms_text_add(w->out, "\"");
    ms_text_add_escaped(w->out, text, ms_min(length, TEXT_LIMIT), true);
    ms_text_add(w->out, length > TEXT_LIMIT ? "\"..." : "\"");
}

/* Puts a comma before all but the first item. False, after "...", once there is no more room. */
static bool next_item(writer *w, bool *is_first)
{
    bool fits = w->out->length < w->end && !w->out->failed;
    ms_text_format(w->out, "%s%s", *is_first ? "" : ", ", fits ? "" : "...");
    *is_first = false;
    return fits;
}

static bool add_members(writer *w, const ms_type *type, uint64_t address, bool *is_first)
{
    for (const ms_member *member = type->members; member < type->members + type->member_count;
         member++) {
        uint64_t at = address + member->offset;
        if (!member->name && member->type->kind == MS_TYPE_STRUCT &&
            !add_members(w, member->type, at, is_first))
            return false;
        if (!member->name || !member->type->size || ms_starts_with(member->name, "_vptr"))
            continue;
        if (!next_item(w, is_first))
            return false;
        ms_text_add_name(w->out, member->name);
        ms_text_add(w->out, " = ");
        if (!member->bit_size || !add_scalar(w->out, w->memory, member, at))
            add_value(w, member->type, at);
    }
    return true;
}

static void add_aggregate(writer *w, const ms_type *type, uint64_t address)
{
    bool is_first = true;
    ms_text_add(w->out, "{");
    if (++w->depth > DEPTH_LIMIT || (type->kind != MS_TYPE_ARRAY && type->kind != MS_TYPE_STRUCT))
        ms_text_add(w->out, "...");
    else if (type->kind == MS_TYPE_STRUCT)
        add_members(w, type, address, &is_first);
    else
        for (uint64_t i = 0; i < type->count && next_item(w, &is_first); i++)
            add_value(w, type->element, address + i * type->element->size);
    w->depth--;
    ms_text_add(w->out, "}");
}

static void add_container(writer *w, const ms_type *type, const ms_container *container,
                          uint64_t address)
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    ms_space *space = w->memory;
    ms_cursor cursor;
    uint64_t length;
    bool engaged = true;
    if (ms_read_string(type, space, address, TEXT_LIMIT, &text, &length))
        add_quoted(w, ms_text_string(&text),
                   text.length < ms_min(length, TEXT_LIMIT) ? text.length : length);
    else if (ms_cursor_open(&cursor, container, space, address))
        ms_text_format(w->out, "size %" PRIu64, cursor.size);
    else if (ms_container_has_size(container) ||
             (container->kind == MS_CONTAINER_OPTIONAL &&
              !ms_optional_read(container, space, address, &engaged)))
        ms_text_add(w->out, "?");
    else if (engaged)
        add_value(w, container->element, address + container->element_offset);
    else
        ms_text_add(w->out, "nullopt");
}

static void add_value(writer *w, const ms_type *type, uint64_t address)
{
    ms_space *memory = w->memory;
    ms_container container;
    uint64_t pointer;
    if (type->kind == MS_TYPE_POINTER && ms_space_read_pointer(memory, address, &pointer) &&
        !pointer) {
        ms_text_add(w->out, "NULL");
    } else if (ms_type_is_scalar(type)) {
        if (!add_scalar(w->out, memory, &(ms_member){.type = type}, address))
            ms_text_add(w->out, "?");
    } else if (ms_type_is_text(type)) {
        char text[TEXT_LIMIT + 1];
        size_t size = ms_min(type->size, sizeof text);
        if (ms_space_read(memory, address, text, size))
            add_quoted(w, text, strnlen(text, size));
        else
            ms_text_add(w->out, "?");
    } else if (ms_container_of(type, memory->platform, &container)) {
        add_container(w, type, &container, address);
    } else {
        add_aggregate(w, type, address);
    }
}

void ms_preview_in(ms_text *out, ms_space *space, const ms_type *type, uint64_t address,
                   size_t width)
{
    add_value(&(writer){out, space, out->length + width}, type, address);
}

void ms_preview(ms_text *out, ms_memory *memory, const ms_type *type, uint64_t address,
                size_t width)
{
    ms_memory_space saved = ms_memory_as_space(memory);
    ms_preview_in(out, &saved.space, type, address, width);
}

void ms_exact_value(ms_text *out, ms_memory *memory, const ms_type *type, uint64_t address)
{
    ms_memory_space space = ms_memory_as_space(memory);
    ms_container container;
    uint64_t length;
    if (ms_container_of(type, memory->platform, &container) &&
        container.kind >= MS_CONTAINER_UNIQUE_PTR) {
        type = container.element;
        address += container.element_offset;
    }
    if (ms_type_is_text(type))
        ms_memory_read_text(out, memory, (ms_range){address, address + type->size}, UINT64_MAX);
    else if (!add_scalar(out, &space.space, &(ms_member){.type = type}, address) &&
             !ms_read_string(type, &space.space, address, SIZE_MAX, out, &length))
        ms_preview(out, memory, type, address, EXACT_WIDTH);
}
