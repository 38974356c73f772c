/*
 * Eigen's dense matrices and arrays, and the maps and references that view them: `m(1,2)`. Their
 * template arguments are taken by place, since versions name them differently.
 */
#include "core/value/fields.h"
#include "core/value/shaped.h"

enum {
    DYNAMIC = -1,
    ROW_MAJOR = 1, /* among the options */
};

/* A matrix's integer template arguments. */
enum {
    ROWS,
    COLUMNS,
    OPTIONS,
    ARGUMENT_COUNT = 5,
};

/* A number that is in the type, or else in a word of the value. */
typedef struct {
    int64_t constant;
    uint64_t offset;
} number;

typedef struct {
    const ms_type *scalar;
    uint64_t data; /* where the pointer to the elements is, or the elements themselves */
    uint64_t room; /* how many of them lie there; 0 for a pointer */
    number counts[2];
    number inner, outer; /* a view's strides in elements; a constant 0 leaves no gaps */
    bool is_row_major, is_view;
} matrix;

static bool read_number(const number *wanted, ms_space *space, uint64_t address, int64_t *out)
{
    uint64_t word;
    *out = wanted->constant;
    if (*out != DYNAMIC)
        return true;
    if (!space || !ms_space_read_pointer(space, address + wanted->offset, &word))
        return false;
    *out = ms_sign_extend(word, 8U * space->platform.pointer_size);
    return true;
}

/* What its type makes a row or a column has one subscript. `space` is null if all is in the type.
 */
static bool read_axes(const matrix *m, ms_space *space, uint64_t address, ms_axes *out)
{
    int64_t counts[2], strides[2], *inner = &strides[m->is_row_major];
    int64_t *outer = &strides[!m->is_row_major];
    if (!read_number(&m->counts[ROWS], space, address, &counts[ROWS]) ||
        !read_number(&m->counts[COLUMNS], space, address, &counts[COLUMNS]) ||
        !read_number(&m->inner, space, address, inner) ||
        !read_number(&m->outer, space, address, outer) || counts[ROWS] < 0 || counts[COLUMNS] < 0)
        return false;
    *inner = m->inner.constant ? *inner : 1;
    if (!m->outer.constant && __builtin_mul_overflow(*inner, counts[m->is_row_major], outer))
        return false;
    bool is_vector = m->counts[!m->is_row_major].constant == 1;
    out->style = MS_SUBSCRIPTS_PARENTHESES;
    for (int i = ROWS; i <= COLUMNS; i++) {
        if (is_vector && i != m->is_row_major)
            continue;
        if (__builtin_mul_overflow(strides[i], m->scalar->size, &strides[i]))
            return false;
        out->items[out->rank++] = (ms_axis){0, (uint64_t)counts[i], strides[i]};
    }
    return true;
}

static bool read_shape(const ms_value_type *value, ms_space *space, uint64_t address,
                       ms_shape_reading *out)
{
    const matrix *m = value->details;
    out->element = m->scalar;
    out->is_view = m->is_view;
    return ms_space_read_pointer(space, address + m->data, &out->address) &&
           read_axes(m, space, address, &out->axes);
}

/* Null unless the elements fit in the matrix's own bytes. */
static const ms_type *inside_type(const matrix *m, ms_space *space, uint64_t address, uint64_t *tag)
{
    ms_axes axes = {0};
    const ms_type *type = NULL;
    if (!read_axes(m, space, address, &axes))
        return NULL;
    uint64_t first = axes.items[0].count, second = axes.rank > 1 ? axes.items[1].count : 1;
    if (first > m->room || second > m->room || first * second > m->room)
        return NULL;
    *tag = first * (m->room + 1) + second;
    ms_swallowed_note_error(ms_types_shaped(m->scalar->table, m->scalar, &axes, &type));
    return type;
}

/* One whose size varies up to a fixed limit has an alternative for each shape. */
static bool read_bounded(const ms_value_type *value, ms_space *space, uint64_t address,
                         ms_contents *out)
{
    const matrix *m = value->details;
    out->part = (ms_part){inside_type(m, space, address, &out->tag), address + m->data};
    return out->part.type != NULL;
}

static bool find_number(const ms_type *type, const char *path, uint64_t word, number *out)
{
    return out->constant != DYNAMIC || ms_field_find_word(type, path, word, &out->offset);
}

/* Clang may only declare the matrix that a view is of. Its name then ends in all of them. */
static bool find_arguments(const ms_type *plain, int64_t out[ARGUMENT_COUNT])
{
    const char *name = plain->canonical->name, *at = name + strlen(name);
    for (int i = ARGUMENT_COUNT; i-- > 0;) {
        char *end;
        if (plain->constant_count == ARGUMENT_COUNT) {
            out[i] = (int64_t)plain->constants[i].value;
        } else if (!(at = memrchr(name, ',', (size_t)(at - name)))) {
            return false;
        } else {
            out[i] = strtoll(at + 1, &end, 10);
            if (end == at + 1 || (*end != ',' && *end != '>'))
                return false;
        }
    }
    return true;
}

/* `plain` is the Matrix or Array itself, or the one that a view is of. */
static bool take_arguments(const ms_type *plain, matrix *out)
{
    int64_t arguments[ARGUMENT_COUNT];
    if (!plain ||
        !(ms_starts_with(plain->canonical->name, "Eigen::Matrix<") ||
          ms_starts_with(plain->canonical->name, "Eigen::Array<")) ||
        !find_arguments(plain, arguments))
        return false;
    out->counts[ROWS].constant = arguments[ROWS];
    out->counts[COLUMNS].constant = arguments[COLUMNS];
    out->is_row_major = arguments[OPTIONS] & ROW_MAJOR;
    return out->scalar && out->scalar->size;
}

static bool find_owner(const ms_type *type, uint64_t word, matrix *out)
{
    out->scalar = ms_type_argument(type, 0);
    if (!take_arguments(type, out) ||
        !find_number(type, "m_storage.m_rows", word, &out->counts[ROWS]) ||
        !find_number(type, "m_storage.m_cols", word, &out->counts[COLUMNS]))
        return false;
    if (ms_field_find_word(type, "m_storage.m_data", word, &out->data))
        return true;
    const ms_type *array = ms_field_find(type, "m_storage.m_data.array", &out->data);
    out->room = array ? array->size / out->scalar->size : 0;
    return out->room && out->room < UINT32_MAX;
}

/* `holder` leads to a variable_if_dynamic, whose one constant is the number or DYNAMIC. */
static bool find_stride(const ms_type *type, const char *holder, uint64_t word, number *out)
{
    uint64_t offset;
    const ms_type *variable = ms_field_find(type, holder, &offset);
    if (!variable || variable->constant_count != 1)
        return false;
    out->constant = (int64_t)variable->constants->value;
    bool is_found = find_number(variable, "m_value", word, out);
    out->offset += offset;
    return is_found;
}

static bool find_view(const ms_type *type, uint64_t word, matrix *out)
{
    const ms_type *data = ms_field_find_word(type, "m_data", word, &out->data);
    const ms_type *scalar = data && data->kind == MS_TYPE_POINTER ? ms_type_pointee(data) : NULL;
    out->scalar = scalar ? scalar->canonical : NULL;
    out->is_view = true;
    return take_arguments(ms_type_argument(type, 0), out) &&
           find_number(type, "m_rows.m_value", word, &out->counts[ROWS]) &&
           find_number(type, "m_cols.m_value", word, &out->counts[COLUMNS]) &&
           find_stride(type, "m_stride.m_inner", word, &out->inner) &&
           find_stride(type, "m_stride.m_outer", word, &out->outer);
}

static bool recognise(const ms_type *type, ms_platform platform, ms_arena *arena,
                      ms_value_type *out)
{
    static const ms_value_ops shaped = {.read_shape = read_shape};
    static const ms_value_ops bounded = {.contents = read_bounded};
    const char *name = type->canonical->name;
    matrix m = {0};
    uint64_t tag;
    if (type->kind != MS_TYPE_STRUCT || !ms_starts_with(name, "Eigen::"))
        return false;
    bool is_view = ms_starts_with(name, "Eigen::Map<") || ms_starts_with(name, "Eigen::Ref<");
    if (!(is_view ? find_view : find_owner)(type, platform.pointer_size, &m))
        return false;
    if (!m.room)
        *out = (ms_value_type){MS_VALUE_SEQUENCE, MS_STORAGE_SHAPED, m.scalar,
                               .has_shape_inside = true, .ops = &shaped};
    else if (m.counts[ROWS].constant == DYNAMIC || m.counts[COLUMNS].constant == DYNAMIC)
        *out = (ms_value_type){MS_VALUE_VARIANT, .ops = &bounded};
    else
        *out = (ms_value_type){MS_VALUE_WRAPPER, .element = inside_type(&m, NULL, 0, &tag),
                               .element_offset = m.data};
    return (out->ops || out->element) && ms_value_keep_details(out, arena, &m, sizeof m);
}

const ms_value_provider ms_eigen_provider = {recognise};
