#include "core/file/npy_dtype.h"

#include <float.h>
#include <inttypes.h>

#include "core/base/array.h"
#include "core/base/number.h"

enum {
    /* Types share their parts, so spelling one out could take exponentially long. */
    LONGEST_DTYPE = 1 << 19,
};

typedef struct {
    ms_text *out;
    size_t limit; /* from this length on, records are given as bytes */
    ms_platform platform;
    unsigned losses;
} speller;

/* Whether NumPy on this machine has that float. */
static bool is_numpy_float(const ms_type *type)
{
    ms_float_format format = type->float_format;
    ms_float_format long_double = LDBL_MANT_DIG == 64 ? MS_FLOAT_X87 : MS_FLOAT_QUAD;
    return type->kind == MS_TYPE_FLOAT &&
           (format == MS_FLOAT_HALF || format == MS_FLOAT_SINGLE || format == MS_FLOAT_DOUBLE ||
            (format == long_double && type->size == 16));
}

/* C's complex numbers, Fortran's, and a std::complex around either those or two floats. */
static bool is_complex(const ms_type *type)
{
    const char *name = type->canonical->name;
    if (!strstr(name, "complex") || strchr(name, '['))
        return false;
    const ms_type *part = type;
    while (part->kind == MS_TYPE_STRUCT && part->member_count && strstr(name, "complex<"))
        part = part->members[0].type;
    part = ms_type_innermost(part);
    bool is_other_template =
        type->kind == MS_TYPE_STRUCT && strchr(name, '<') != strrchr(name, '<');
    return is_numpy_float(part) && part->size >= 4 && part->size * 2 == type->size &&
           !is_other_template;
}

/* Text or bytes that came from a .npy file, and are named as there: S8, U8 or V8. */
static bool is_numpy_row(const ms_type *type)
{
    const char *name = type->canonical->name;
    char *end;
    return type->kind == MS_TYPE_ARRAY && *name && strchr("SUV", *name) &&
           strtoull(name + 1, &end, 10) == type->count && !*end &&
           type->element->size == (*name == 'U' ? 4 : 1);
}

ms_dimensions ms_npy_dimensions_of(const ms_type *type)
{
    ms_dimensions found = {.element = type};
    for (; found.element->kind == MS_TYPE_ARRAY && !is_complex(found.element) &&
           !is_numpy_row(found.element) && found.rank < MS_TYPE_DEPTH_LIMIT;
         found.element = found.element->element)
        found.lengths[found.rank++] = found.element->count;
    return found;
}

static void add_code(const speller *s, char letter, uint64_t size, bool is_reversed)
{
    bool has_order = letter == 'U' || (size > 1 && letter != 'V' && letter != 'S');
    const char *order = !has_order ? "|" : s->platform.big_endian != is_reversed ? ">" : "<";
    ms_text_format(s->out, "'%s%c%" PRIu64 "'", order, letter, size);
}

static void add_name(ms_text *out, const char *name)
{
    for (size_t left = strlen(name), length; left; name += length, left -= length) {
        uint32_t code;
        if (!(length = ms_utf8_decode((const uint8_t *)name, left, &code))) {
            code = (uint8_t)*name;
            length = 1;
        }
        if (code >= ' ' && code <= '~' && code != '\'' && code != '\\')
            ms_text_add_bytes(out, name, 1);
        else
            ms_text_format(out, "\\U%08" PRIx32, code);
    }
}

static void add_dtype(speller *s, const ms_type *type);

/* The fields of one record so far. Those of bases and anonymous structs are among them. */
typedef struct {
    const ms_type *record;
    uint64_t end;
    size_t count;
} field_list;

static void add_padding(const speller *s, field_list *fields, uint64_t end)
{
    if (end > fields->end)
        ms_text_format(s->out, "%s('', '|V%" PRIu64 "')", fields->count++ ? ", " : "",
                       end - fields->end);
    fields->end = end;
}

static void add_field(speller *s, field_list *fields, const ms_member *member, uint64_t offset)
{
    add_padding(s, fields, offset);
    fields->end += member->type->size;
    ms_text_add(s->out, fields->count++ ? ", ('" : "('");
    /* Names must differ, so one that another member hides gets its offset. */
    ms_member found;
    add_name(s->out, member->name ? member->name : "union");
    if (!member->name || !ms_type_find_member(fields->record, member->name, &found) ||
        found.offset != offset)
        ms_text_format(s->out, "@%" PRIu64, offset);
    ms_text_add(s->out, "', ");
    ms_dimensions dimensions = ms_npy_dimensions_of(member->type);
    if (dimensions.rank && dimensions.element->is_char)
        add_code(s, 'S', dimensions.lengths[--dimensions.rank], false);
    else
        add_dtype(s, dimensions.element);
    if (dimensions.rank) {
        ms_text_add(s->out, ", ");
        ms_dimensions_format(s->out, &dimensions);
    }
    ms_text_add(s->out, ")");
}

/* NumPy does not load padding, so bytes that mean something get a name. */
static void add_bytes(speller *s, field_list *fields, const char *name, uint64_t start,
                      uint64_t end)
{
    add_padding(s, fields, start);
    ms_text_format(s->out, "%s('%s@%" PRIu64 "', '|V%" PRIu64 "')", fields->count++ ? ", " : "",
                   name, start, end - start);
    fields->end = end;
    s->losses |= MS_DTYPE_HAS_BYTES;
}

static void add_fields(speller *s, field_list *fields, const ms_type *record, uint64_t base)
{
    for (uint32_t i = 0; i < record->member_count; i++) {
        const ms_member *member = &record->members[i];
        uint64_t offset = base + member->offset, end = offset + ms_member_size(member);
        if (end <= fields->end || end == offset)
            continue;
        if (s->out->length > s->limit || s->out->failed)
            add_bytes(s, fields, "bytes", fields->end, fields->record->size);
        else if (!member->name && member->type->kind == MS_TYPE_STRUCT)
            add_fields(s, fields, member->type, offset);
        else if (member->bit_size || offset < fields->end)
            add_bytes(s, fields, "bits", ms_max(offset, fields->end), end);
        else
            add_field(s, fields, member, offset);
    }
}

static void add_dtype(speller *s, const ms_type *type)
{
    bool is_word = type->size <= 8 && type->size && !(type->size & (type->size - 1));
    if (is_complex(type)) {
        add_code(s, 'c', type->size, false);
    } else if (is_numpy_row(type)) {
        add_code(s, type->canonical->name[0], type->count, false);
    } else if (is_numpy_float(type)) {
        add_code(s, 'f', type->size, false);
    } else if (type->kind == MS_TYPE_FLOAT && type->float_format == MS_FLOAT_BRAIN) {
        add_code(s, 'u', type->size, false);
        s->losses |= MS_DTYPE_HAS_BF16;
    } else if (type->kind == MS_TYPE_BOOL && type->size == 1) {
        add_code(s, 'b', 1, false);
    } else if (type->kind >= MS_TYPE_BOOL && type->kind <= MS_TYPE_POINTER &&
               type->kind != MS_TYPE_FLOAT && is_word) {
        add_code(s, type->is_signed ? 'i' : 'u', type->size, type->is_reversed);
    } else if (type->kind == MS_TYPE_STRUCT && type->member_count && !type->has_unplaced_bases) {
        field_list fields = {type};
        ms_text_add(s->out, "[");
        add_fields(s, &fields, type, 0);
        add_padding(s, &fields, type->size);
        ms_text_add(s->out, "]");
    } else {
        add_code(s, 'V', type->size, false);
        s->losses |= MS_DTYPE_HAS_BYTES;
    }
}

void ms_npy_format_dtype(ms_text *out, const ms_type *element, ms_platform platform,
                         unsigned *losses)
{
    speller s = {out, out->length + LONGEST_DTYPE, platform};
    add_dtype(&s, element);
    *losses |= s.losses;
}
