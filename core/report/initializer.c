#include "core/report/initializer.h"

#include "core/types/value.h"

enum {
    TEXT_LIMIT = 64,
};

typedef struct {
    ms_text *out;
    ms_space *memory;
    size_t end; /* of the room in `out` */
} writer;

static void write_object(const writer *w, const ms_type *type, uint64_t address);

static void write_scalar(const writer *w, const ms_member *member, uint64_t address)
{
    uint8_t bytes[MS_SCALAR_LIMIT];
    if (ms_space_read(w->memory, address, bytes, ms_member_size(member)))
        ms_format_scalar(w->out, &(ms_scalar){member->type, bytes, member->bit_offset,
                                              member->bit_size, w->memory->platform});
    else
        ms_text_add(w->out, "?");
}

static void write_text(const writer *w, const ms_type *type, uint64_t address)
{
    char bytes[TEXT_LIMIT];
    size_t size = ms_min(type->size, sizeof bytes);
    if (!ms_space_read(w->memory, address, bytes, size)) {
        ms_text_add(w->out, "?");
        return;
    }
    size_t length = strnlen(bytes, size);
    ms_text_add(w->out, "\"");
    ms_text_add_escaped(w->out, bytes, length, true);
    ms_text_add(w->out, length == size && size < type->size ? "\"..." : "\"");
}

static void write_member(const writer *w, const ms_member *member, uint64_t address)
{
    if (member->name) {
        ms_text_add_name(w->out, member->name);
        ms_text_add(w->out, " = ");
    }
    if (member->bit_size)
        write_scalar(w, member, address + member->offset);
    else
        write_object(w, member->type, address + member->offset);
}

static void write_parts(const writer *w, const ms_type *type, uint64_t address)
{
    bool is_array = type->kind == MS_TYPE_ARRAY;
    ms_text_add(w->out, "{");
    for (uint64_t i = 0; i < (is_array ? type->count : type->member_count) && !w->out->failed;
         i++) {
        ms_text_add(w->out, i ? ", " : "");
        if (w->out->length >= w->end) {
            ms_text_add(w->out, "...");
            break;
        }
        if (is_array)
            write_object(w, type->element, address + i * type->element->size);
        else
            write_member(w, &type->members[i], address);
    }
    ms_text_add(w->out, "}");
}

static void write_object(const writer *w, const ms_type *type, uint64_t address)
{
    if (ms_type_is_scalar(type))
        write_scalar(w, &(ms_member){.type = type}, address);
    else if (ms_type_is_text(type))
        write_text(w, type, address);
    else if (type->kind == MS_TYPE_ARRAY || ms_type_is_record(type))
        write_parts(w, type, address);
    else
        ms_text_add(w->out, "?");
}

void ms_describe_value(ms_text *out, ms_space *memory, const ms_type *type, uint64_t address,
                       size_t width)
{
    write_object(&(writer){out, memory, out->length + width}, type, address);
}
