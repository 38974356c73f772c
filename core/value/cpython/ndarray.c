/* NumPy's arrays, as shaped containers whose element type comes from their dtype. */
#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

#include "core/arch/arch.h"
#include "core/types/scalar.h"
#include "core/value/cpython/internal.h"
#include "core/value/shaped.h"

#define NUMPY_VERSION "1.24"
#define NUMPY_TYPES "numpy.core.numerictypes"
#define NUMPY_CORE "numpy.core._multiarray_umath"

enum {
    OWNS_DATA = 4,
    FIELD_LIMIT = 1024,
    NESTING_LIMIT = 4,
    NAME_SIZE = 32,
    BUCKET_SIZE = 7,
    SEARCH_LIMIT = 1 << 20, /* bytes of its variables */
};

void ms_py_find_numpy(ms_python *python, ms_space *space)
{
    const char *version = ms_py_string_copy(
        python, space, ms_py_module_attribute(python, space, "numpy.version", "version"));
    if (!version)
        return;
    uint64_t array = ms_py_module_attribute(python, space, NUMPY_CORE, "ndarray");
    uint64_t dtype = ms_py_module_attribute(python, space, NUMPY_CORE, "dtype");
    bool is_known = ms_starts_with(version, NUMPY_VERSION ".");
    if (is_known && (!array || !dtype))
        return;
    if (is_known && ms_py_word(space, array + PY_TYPE_BASIC_SIZE) == NP_ARRAY_SIZE &&
        ms_py_word(space, dtype + PY_TYPE_BASIC_SIZE) == NP_DTYPE_SIZE) {
        python->kinds[MS_PY_NDARRAY] = array;
        python->kinds[MS_PY_NUMPY_SCALAR] =
            ms_py_module_attribute(python, space, NUMPY_TYPES, "generic");
        python->dtype = dtype;
        python->numpy = ms_snapshot_module_at(python->runtime.snapshot, array);
    } else if (!(python->runtime.note = ms_arena_format(
                     &python->arena,
                     "the elements of NumPy's arrays are not named, since this is "
                     "NumPy %.20s and only the layout of " NUMPY_VERSION " is known",
                     version))) {
        ms_swallowed_note_no_memory();
    }
}

bool ms_py_is_numpy_data(const ms_python *python, uint64_t address)
{
    return python->numpy && ms_range_has(python->numpy->range, address);
}

/*
 * Its caches have no symbols. Each is an array of buckets: a count, and room for a few blocks. Only
 * those that are counted are spare.
 */
static ms_error *find_spares(ms_python *python, ms_space *space, ms_range variables)
{
    MS_AUTO(ms_array_free) ms_ranges found = {0};
    const ms_snapshot *snapshot = python->runtime.snapshot;
    for (uint64_t at = ms_align_down(variables.start, PY_WORD); at < variables.end; at += PY_WORD) {
        uint64_t count = ms_py_word(space, at);
        size_t before = found.count;
        for (uint64_t i = 1; i <= count && count <= BUCKET_SIZE; i++) {
            uint64_t block = ms_word_in(space, at, i);
            if (!MS_FIND(&snapshot->host.extents, block) ||
                ms_snapshot_module_at(snapshot, block)) {
                found.count = before;
                break;
            }
            MS_TRY(MS_APPEND(&found, (ms_range){block, block + 1}));
        }
    }
    return ms_ranges_add_unsorted(&python->spares, &found);
}

bool ms_py_is_numpy_spare(ms_python *python, ms_space *space, uint64_t block)
{
    if (python->numpy && !python->has_spares)
        MS_EACH (section, &python->numpy->module->sections)
            if (!section->has_contents && ms_range_size(section->range) <= SEARCH_LIMIT)
                ms_swallowed_note_error(find_spares(
                    python, space, ms_range_shift(section->range, python->numpy->bias)));
    python->has_spares = python->numpy;
    return MS_FIND(&python->spares, block);
}

typedef struct {
    uint64_t address, size;
    char kind;
    bool is_swapped;
} dtype;

static bool read_dtype(ms_python *python, ms_space *space, uint64_t address, dtype *out)
{
    const ms_py_class *class = ms_py_class_of(python, space, address);
    *out = (dtype){address, ms_py_number(space, address + NP_DTYPE_ITEM_SIZE, 4),
                   (char)ms_py_number(space, address + NP_DTYPE_KIND, 1),
                   ms_py_number(space, address + NP_DTYPE_ORDER, 1) == '>'};
    return class && ms_py_word(space, class->address + PY_TYPE_BASE) == python->dtype &&
           out->size <= INT32_MAX && out->kind >= 'A' && out->kind <= 'z';
}

static void name_dtype(const dtype *type, char out[NAME_SIZE])
{
    static const char kinds[] = "iufcMm";
    static const char *const words[] = {"int", "uint", "float", "complex", "datetime", "timedelta"};
    const char *kind = strchr(kinds, type->kind);
    if (type->kind == 'b' || type->kind == 'O')
        (void)snprintf(out, NAME_SIZE, "%s", type->kind == 'b' ? "bool" : "object");
    else if (kind && !type->is_swapped)
        (void)snprintf(out, NAME_SIZE, "%s%" PRIu64, words[kind - kinds], 8 * type->size);
    else
        (void)snprintf(out, NAME_SIZE, "%s%c%" PRIu64, type->is_swapped ? ">" : "", type->kind,
                       type->kind == 'U' ? type->size / 4 : type->size);
}

static ms_error *intern(ms_python *python, ms_type type, uint64_t hash, const ms_type **out)
{
    static const char memo;
    hash = XXH3_64bits_withSeed(type.name, strlen(type.name), hash + type.float_format);
    if ((*out = ms_types_recall(python->types, &memo, type.kind, hash)))
        return NULL;
    ms_arena *arena = ms_types_arena(python->types);
    ms_member *members =
        type.member_count ? ms_arena_copy(arena, type.members, type.member_count * sizeof *members)
                          : NULL;
    for (uint32_t i = 0; i < type.member_count; i++)
        if (!members || !(members[i].name = ms_arena_string(arena, members[i].name)))
            return &ms_no_memory;
    type.members = members;
    type.name = ms_arena_string(arena, type.name);
    return ms_types_remember(python->types, &memo, hash, &type, out);
}

static ms_float_format float_format_of(const dtype *type, ms_platform platform)
{
    switch (type->is_swapped ? 0 : type->size) {
    case 2:
        return MS_FLOAT_HALF;
    case 4:
        return MS_FLOAT_SINGLE;
    case 8:
        return MS_FLOAT_DOUBLE;
    case 16:
        return ms_arch_of(platform)->long_double;
    default:
        return MS_FLOAT_NONE;
    }
}

static ms_error *element_of(ms_python *python, ms_space *space, const dtype *type, unsigned depth,
                            const ms_type **out);

static int compare_members(const void *left, const void *right)
{
    return MS_ORDER(((const ms_member *)left)->offset, ((const ms_member *)right)->offset);
}

/* Its fields are a dict of tuples, each with a dtype and an offset. Leaves `out` if they overlap.
 */
static ms_error *record_of(ms_python *python, ms_space *space, const dtype *type, unsigned depth,
                           ms_type record, const ms_type **out)
{
    MS_AUTO(ms_array_free) MS_ARRAY(ms_member) members = {0};
    uint64_t fields = ms_py_word(space, type->address + NP_DTYPE_FIELDS), hash = 0, end = 0;
    ms_py_table table;
    ms_py_entry entry;
    if (depth == NESTING_LIMIT || !ms_py_is(python, space, fields, MS_PY_DICT) ||
        !ms_py_table_of_dict(space, fields, &table) || table.end > (depth ? 32U : FIELD_LIMIT))
        return NULL;
    for (uint64_t i = 0; ms_py_table_next(space, &table, &i, &entry);) {
        uint64_t items = ms_py_word(space, entry.value) + PY_VARIABLE_SIZE;
        ms_member member = {ms_py_string_copy(python, space, ms_py_word(space, entry.key))};
        dtype inner;
        int64_t offset;
        if (!member.name || !ms_is_identifier(member.name) ||
            !read_dtype(python, space, ms_word_in(space, items, 0), &inner) ||
            !ms_py_small_int(space, ms_word_in(space, items, 1), &offset) ||
            (member.offset = (uint64_t)offset) > type->size ||
            inner.size > type->size - member.offset)
            return NULL;
        MS_TRY(element_of(python, space, &inner, depth + 1, &member.type));
        MS_TRY(MS_APPEND(&members, member));
        hash = XXH3_64bits_withSeed(member.name, strlen(member.name),
                                    hash + (member.offset << 32) + member.type->id);
    }
    MS_SORT(&members, compare_members);
    MS_EACH (member, &members) {
        if (member->offset < end)
            return NULL;
        end = member->offset + member->type->size;
    }
    record.kind = MS_TYPE_STRUCT;
    record.members = members.items;
    record.member_count = (uint32_t)members.count;
    return members.count ? intern(python, record, hash, out) : NULL;
}

/* What has no better type is so many bytes. */
static ms_error *element_of(ms_python *python, ms_space *space, const dtype *type, unsigned depth,
                            const ms_type **out)
{
    char name[NAME_SIZE];
    name_dtype(type, name);
    ms_type plain = {.kind = MS_TYPE_BYTES, .name = name, .size = type->size};
    dtype half = {.size = type->size / 2, .kind = 'f', .is_swapped = type->is_swapped};
    bool is_word = type->size && type->size <= 8 && !(type->size & (type->size - 1));
    const ms_type *part;
    *out = type->kind == 'O' && type->size == PY_WORD ? python->runtime.reference : NULL;
    if (type->kind == 'b' && type->size == 1) {
        plain.kind = MS_TYPE_BOOL;
    } else if (strchr("iuMm", type->kind) && is_word) {
        plain.kind = MS_TYPE_INT;
        plain.is_signed = type->kind != 'u';
        plain.is_reversed = type->is_swapped;
    } else if (type->kind == 'f' && (plain.float_format = float_format_of(type, space->platform))) {
        plain.kind = MS_TYPE_FLOAT;
        plain.is_signed = true;
    } else if (type->kind == 'c' && type->size % 2 == 0 &&
               float_format_of(&half, space->platform)) {
        MS_TRY(element_of(python, space, &half, depth, &part));
        /* That type borrows its name, so it gets one that lasts. */
        MS_TRY(intern(python, plain, 0, out));
        return ms_types_complex(python->types, part, (*out)->name, MS_LANGUAGE_PYTHON, out);
    } else if (type->kind == 'S' && type->size) {
        MS_TRY(ms_types_builtin(python->types, "char", space->platform, &part));
        return ms_types_array_of(python->types, part, type->size, out);
    } else if (type->kind == 'V') {
        MS_TRY(record_of(python, space, type, depth, plain, out));
    }
    return *out ? NULL : intern(python, plain, 0, out);
}

static bool read_shape(const ms_value_type *value, ms_space *space, uint64_t address,
                       ms_shape_reading *out)
{
    (void)value;
    ms_python *python = ms_python_of(space);
    uint64_t object = address - PY_OBJECT_SIZE;
    uint64_t rank = ms_py_number(space, object + NP_ARRAY_RANK, 4);
    uint64_t shape = ms_py_word(space, object + NP_ARRAY_SHAPE);
    uint64_t strides = ms_py_word(space, object + NP_ARRAY_STRIDES);
    dtype type;
    if (!python || rank > MS_AXIS_LIMIT ||
        !read_dtype(python, space, ms_py_word(space, object + NP_ARRAY_DTYPE), &type))
        return false;
    out->address = ms_py_word(space, object + NP_ARRAY_DATA);
    out->is_view = !(ms_py_number(space, object + NP_ARRAY_FLAGS, 4) & OWNS_DATA);
    out->axes.style = MS_SUBSCRIPTS_NUMPY;
    out->axes.language = MS_LANGUAGE_PYTHON;
    out->axes.rank = (unsigned)rank;
    bool is_empty = !type.size;
    for (uint64_t i = 0, count, stride; i < rank; i++) {
        if (!ms_space_read_pointer(space, shape + i * PY_WORD, &count) ||
            !ms_space_read_pointer(space, strides + i * PY_WORD, &stride) || count > INT64_MAX)
            return false;
        out->axes.items[i] = (ms_axis){0, count, (int64_t)stride};
        is_empty |= !count;
    }
    if (!is_empty)
        ms_swallowed_note_error(element_of(python, space, &type, 0, &out->element));
    return is_empty || out->element;
}

void ms_py_ndarray_value_type(ms_value_type *value)
{
    static const ms_value_ops ops = {.read_shape = read_shape};
    *value = (ms_value_type){.kind = MS_VALUE_SEQUENCE,
                             .storage = MS_STORAGE_SHAPED,
                             .has_row_across_runs = true,
                             .ops = &ops};
}

void ms_py_format_ndarray(ms_text *out, ms_python *python, ms_space *space, uint64_t object)
{
    uint64_t rank = ms_py_number(space, object + NP_ARRAY_RANK, 4);
    uint64_t shape = ms_py_word(space, object + NP_ARRAY_SHAPE);
    char name[NAME_SIZE] = "?";
    dtype type;
    if (read_dtype(python, space, ms_py_word(space, object + NP_ARRAY_DTYPE), &type))
        name_dtype(&type, name);
    ms_text_add(out, "ndarray((");
    for (uint64_t i = 0; i < ms_min(rank, NP_RANK_LIMIT); i++)
        ms_text_format(out, "%s%" PRIu64, i ? ", " : "", ms_word_in(space, shape, i));
    ms_text_format(out, "%s), %s)", rank == 1 ? "," : "", name);
}

/* A scalar's class says what it holds only by the abstract class that it derives from. */
static char kind_of_scalar(ms_python *python, ms_space *space, const ms_py_class *class)
{
    static const char *const bases[] = {"signedinteger", "unsignedinteger", "floating",
                                        "complexfloating", "bool_"};
    uint64_t base = ms_py_word(space, class->address + PY_TYPE_BASE);
    for (size_t i = 0; i < MS_COUNT(bases); i++) {
        uint64_t found = ms_py_module_attribute(python, space, NUMPY_TYPES, bases[i]);
        if (found && (found == base || found == class->address))
            return "iufcb"[i];
    }
    return 'V';
}

/* Its class gives only its size with padding, so the exact one comes from the name. */
static uint64_t size_of_scalar(ms_python *python, ms_space *space, const ms_py_class *class,
                               char kind)
{
    char name[NAME_SIZE];
    for (uint64_t size = 1; kind != 'b' && size <= MS_SCALAR_LIMIT; size *= 2) {
        name_dtype(&(dtype){.size = size, .kind = kind}, name);
        if (ms_py_module_attribute(python, space, NUMPY_TYPES, name) == class->address)
            return size;
    }
    return kind == 'b';
}

bool ms_py_numpy_scalar(ms_python *python, ms_space *space, ms_py_class *class, uint64_t object,
                        ms_part *out)
{
    if (class->kind == MS_PY_NUMPY_SCALAR && !class->knows_number) {
        dtype type = {.kind = kind_of_scalar(python, space, class)};
        type.size = type.kind == 'V' ? 0 : size_of_scalar(python, space, class, type.kind);
        if (type.size && PY_OBJECT_SIZE + type.size <= class->basic_size)
            ms_swallowed_note_error(element_of(python, space, &type, 0, &class->number));
        class->knows_number = true;
    }
    *out = (ms_part){class->number, object + PY_OBJECT_SIZE};
    return class->number;
}
