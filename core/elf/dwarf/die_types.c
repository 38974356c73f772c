/* The memo of built types, and the types that derive from another: typedefs, pointers, arrays. */
#include "core/elf/dwarf/die_types.h"

#include "core/elf/dwarf/definitions.h"
#include "core/elf/dwarf/die_rust.h"
#include "core/elf/dwarf/fortran.h"
#include "core/types/cxx_strings.h"

typedef struct ms_built_type {
    const void *key;
    const ms_type *type; /* null while it is being built */
    unsigned height;
    UT_hash_handle hh;
} ms_built_type;

void ms_dwarf_forget_types(ms_dwarf *dwarf)
{
    HASH_CLEAR(hh, dwarf->built_types);
}

static ms_error *void_type(ms_dwarf *dwarf, const ms_type **out)
{
    return ms_types_builtin(dwarf->types, "void", dwarf->module->platform, out);
}

static ms_error *build_part(ms_type_builder *builder, Dwarf_Die *die, const ms_type **out);

static const ms_type *resolve_link(void *context, uint64_t key)
{
    const ms_type *type = NULL;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): ms_builder_link made the key. */
    ms_error_free(
        build_part(&(ms_type_builder){.dwarf = context}, (Dwarf_Die *)(uintptr_t)key, &type));
    return type;
}

ms_error *ms_builder_link(ms_type_builder *builder, Dwarf_Die *die, ms_type_link *out)
{
    Dwarf_Die *copy = ms_arena_copy(builder->dwarf->arena, die, sizeof *die);
    *out = (ms_type_link){resolve_link, builder->dwarf, (uintptr_t)copy};
    return copy ? NULL : &ms_no_memory;
}

static const ms_type *resolve_type(void *context, uint64_t key)
{
    const ms_type *type = NULL;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): ms_builder_link made the key. */
    ms_error_free(ms_dwarf_type(context, (Dwarf_Die *)(uintptr_t)key, &type));
    return type;
}

ms_error *ms_builder_link_type(ms_type_builder *builder, Dwarf_Die *type, ms_type_link *out)
{
    MS_TRY(ms_builder_link(builder, type, out));
    out->resolve = resolve_type;
    return NULL;
}

static const ms_type *resolve_complete_object(void *context, uint64_t key)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): ms_builder_link made the key. */
    Dwarf_Die *class = (Dwarf_Die *)(uintptr_t)key;
    const ms_type *type = NULL;
    ms_error *error = ms_dwarf_type(context, class, &type);
    if (!error)
        error = ms_place_virtual_bases(&(ms_type_builder){.dwarf = context}, class, &type);
    type = error ? NULL : type;
    ms_error_free(error);
    return type;
}

ms_error *ms_builder_link_complete_object(ms_type_builder *builder)
{
    MS_TRY(ms_builder_link(builder, builder->die, &builder->type.complete_object));
    builder->type.complete_object.resolve = resolve_complete_object;
    return NULL;
}

static bool read_bound(Dwarf_Attribute *bound, const ms_bound_reader *bounds, uint64_t *out)
{
    return dwarf_formudata(bound, out) == 0 ||
           (bounds && bounds->read(bounds->context, bound, out));
}

/* False if the count is only known at run time. */
static bool count_elements(Dwarf_Die *range, int language, const ms_bound_reader *bounds,
                           uint64_t *out)
{
    Dwarf_Attribute bound;
    *out = 0;
    if (dwarf_attr_integrate(range, DW_AT_count, &bound))
        return read_bound(&bound, bounds, out);
    if (!dwarf_attr_integrate(range, DW_AT_upper_bound, &bound))
        return true;
    Dwarf_Sword usual = 0;
    dwarf_default_lower_bound(language, &usual);
    uint64_t upper, lower = (uint64_t)usual;
    if (!read_bound(&bound, bounds, &upper) ||
        (dwarf_attr_integrate(range, DW_AT_lower_bound, &bound) &&
         !read_bound(&bound, bounds, &lower)))
        return false;
    /* On 32-bit targets, GCC gives an array of no elements this upper bound. */
    *out = upper == UINT32_MAX && dwarf_whatform(&bound) == DW_FORM_data4 ? 0 : upper - lower + 1;
    return true;
}

static bool has_stride(Dwarf_Die *die)
{
    return dwarf_hasattr(die, DW_AT_byte_stride) || dwarf_hasattr(die, DW_AT_bit_stride);
}

static bool is_column_major(Dwarf_Die *array, int language)
{
    uint64_t order;
    if (ms_die_number(array, DW_AT_ordering, &order))
        return order == DW_ORD_col_major;
    return ms_language_from_dwarf(language) == MS_LANGUAGE_FORTRAN;
}

void ms_die_array_shape(ms_dwarf *dwarf, Dwarf_Die *array, const ms_bound_reader *bounds,
                        ms_array_shape *out)
{
    *out = (ms_array_shape){.is_irregular =
                                has_stride(array) || dwarf_hasattr(array, DW_AT_data_location)};
    int language = ms_die_language(dwarf, array);
    Dwarf_Die range;
    MS_EACH_CHILD(&range, array)
    {
        if (dwarf_tag(&range) != DW_TAG_subrange_type || has_stride(&range) ||
            out->rank == MS_DWARF_RANK_LIMIT)
            out->is_irregular = true;
        else if (!count_elements(&range, language, bounds, &out->counts[out->rank++]))
            out->is_variable = true;
    }
    out->rank += !out->rank;
    for (size_t i = 0; i < out->rank / 2 && is_column_major(array, language); i++) {
        uint64_t count = out->counts[i];
        out->counts[i] = out->counts[out->rank - 1 - i];
        out->counts[out->rank - 1 - i] = count;
    }
}

/* Null if no such array can exist. */
static ms_error *apply_shape(ms_dwarf *dwarf, const ms_array_shape *shape, const ms_type **type)
{
    if (shape->is_irregular || (*type)->is_opaque || (*type)->kind == MS_TYPE_VOID)
        *type = NULL;
    for (size_t i = shape->rank; *type && i-- > 0;) {
        uint64_t size;
        if (__builtin_mul_overflow((*type)->size, shape->counts[i], &size) || size > INT64_MAX)
            *type = NULL;
        else
            MS_TRY(ms_types_array_of(dwarf->types, *type, shape->counts[i], type));
    }
    return NULL;
}

/* Leaves `out` null if the array has no layout that we can describe. */
static ms_error *build_array(ms_type_builder *b, const ms_type **out)
{
    const ms_type *type;
    MS_TRY(ms_builder_part(b, b->die, &type));
    /* A vector's lanes are numbers, never text. */
    if (type->is_char && dwarf_hasattr(b->die, DW_AT_GNU_vector))
        MS_TRY(ms_types_builtin(b->dwarf->types, type->is_signed ? "signed char" : "unsigned char",
                                b->dwarf->module->platform, &type));
    ms_array_shape shape;
    ms_die_array_shape(b->dwarf, b->die, NULL, &shape);
    b->height += (unsigned)shape.rank - 1;
    b->type.is_opaque = type->is_opaque;
    uint64_t size = b->type.size;
    /* A vector of three elements is as large as one of four. */
    if (shape.rank == 1 && type->size && size / type->size == 4 && shape.counts[0] == 3)
        shape.counts[0] = 4;
    MS_TRY(apply_shape(b->dwarf, &shape, &type));
    if (type && b->height > MS_TYPE_DEPTH_LIMIT)
        b->type.size = type->size;
    else if (type && (!size || size == type->size))
        *out = type;
    return NULL;
}

static ms_error *build_pointer(ms_type_builder *b, int tag)
{
    uint64_t pointer_size = b->dwarf->module->platform.pointer_size;
    b->type.size = b->type.size ? b->type.size : pointer_size;
    if (b->type.size > sizeof(uint64_t))
        return NULL;
    b->type.kind = MS_TYPE_POINTER;
    b->type.is_reference = tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type;
    return ms_builder_link(b, b->die, &b->type.pointee);
}

/* An offset for a data member; an address and an adjustment for a function. */
static void build_member_pointer(ms_type_builder *b)
{
    Dwarf_Die target;
    bool is_function = ms_die_type(b->die, &target) && ms_die_peel(&target, true) &&
                       dwarf_tag(&target) == DW_TAG_subroutine_type;
    b->type.size = (uint64_t)b->dwarf->module->platform.pointer_size << is_function;
    b->type.kind = is_function ? MS_TYPE_BYTES : MS_TYPE_INT;
    b->type.is_signed = !is_function;
}

static ms_error *build_typedef(ms_type_builder *b)
{
    const ms_type *target;
    MS_TRY(ms_builder_part(b, b->die, &target));
    b->height--;
    const char *name = b->type.name;
    b->type = *target;
    b->type.name = name;
    return NULL;
}

static ms_error *fill_in(ms_type_builder *b)
{
    int tag = dwarf_tag(b->die);
    switch (tag) {
    case DW_TAG_base_type:
        return ms_build_base_type(b);
    case DW_TAG_enumeration_type:
        return ms_build_enum(b);
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
        return ms_build_record(b);
    case DW_TAG_typedef:
        return build_typedef(b);
    case DW_TAG_unspecified_type:
        return strstr(b->type.name, "nullptr") ? build_pointer(b, tag) : NULL;
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        return build_pointer(b, tag);
    case DW_TAG_ptr_to_member_type:
        build_member_pointer(b);
        return NULL;
    case DW_TAG_subroutine_type:
        b->type.kind = MS_TYPE_FUNCTION;
        return NULL;
    default:
        return NULL;
    }
}

/* Without `descend`, gives the size and the name alone. */
static ms_error *make(ms_type_builder *b, bool descend, const ms_type **out)
{
    *out = NULL;
    b->type.kind = MS_TYPE_BYTES;
    ms_die_number(b->die, DW_AT_byte_size, &b->type.size);
    if (descend)
        MS_TRY(ms_build_fortran_type(b, out));
    if (descend && !*out && dwarf_tag(b->die) == DW_TAG_array_type)
        MS_TRY(build_array(b, out));
    if (*out)
        return NULL;

    MS_AUTO(ms_text_free) ms_text name = {0};
    ms_die_add_type_name(b->dwarf, b->die, &name);
    MS_TRY(ms_keep_text(ms_types_arena(b->dwarf->types), &name, &b->type.name));
    if (descend)
        MS_TRY(fill_in(b));
    else
        b->type.is_opaque = !b->type.size;
    if (b->height > MS_TYPE_DEPTH_LIMIT)
        b->type = (ms_type){.kind = MS_TYPE_BYTES, .name = b->type.name, .size = b->type.size};
    if (b->type.kind == MS_TYPE_BYTES)
        b->height = 0;
    b->type.language = ms_language_from_dwarf(ms_die_language(b->dwarf, b->die));
    b->type.scope = b->dwarf->module->contents->scope;
    MS_TRY(ms_types_add(b->dwarf->types, &b->type, out));
    return b->type.language == MS_LANGUAGE_RUST ? ms_rust_add_short_name(b->dwarf->types, out)
                                                : NULL;
}

static ms_error *build(ms_dwarf *dwarf, Dwarf_Die die, unsigned level, const ms_type **out,
                       unsigned *height);

static ms_error *build_declared(ms_type_builder *b, const ms_type **out)
{
    ms_dwarf *dwarf = b->dwarf;
    ms_declaration declaration = {dwarf, *b->die};
    Dwarf_Die definition;
    MS_TRY(ms_declaration_find_own(&declaration, &definition));
    if (definition.addr)
        return build(dwarf, definition, b->level + 1, out, &b->height);
    MS_AUTO(ms_text_free) ms_text name = {0};
    ms_die_add_type_name(dwarf, b->die, &name);
    MS_TRY(ms_text_check(&name));
    MS_TRY(ms_types_cxx_string(dwarf->types, ms_text_string(&name), dwarf->module->platform, out));
    if (*out) {
        b->height = 3; /* the string, its union and the array in that */
        return NULL;
    }
    b->type.declaration = ms_arena_copy(dwarf->arena, &declaration, sizeof declaration);
    return b->type.declaration ? make(b, true, out) : &ms_no_memory;
}

/*
 * Clang rounds the size of a small atomic struct up to a power of two, and DWARF does not say so.
 * The limit is 16 bytes on 64-bit processors, and 4 or more on others.
 */
static ms_error *build_atomic(ms_type_builder *b, const ms_type **out)
{
    MS_TRY(build_part(b, b->die, out));
    b->height--;
    ms_type padded = **out;
    if (!ms_type_is_record(&padded) || padded.size > 16 || !(padded.size & (padded.size - 1)) ||
        !strstr(ms_die_producer(b->dwarf, b->die), "clang"))
        return NULL;
    padded.canonical = NULL;
    while (padded.size & (padded.size - 1))
        padded.size++;
    if (padded.size > 4 && b->dwarf->module->platform.pointer_size < 8)
        padded = (ms_type){.kind = MS_TYPE_BYTES, .name = padded.name, .is_opaque = true};
    return ms_types_add(b->dwarf->types, &padded, out);
}

/* Steps through qualifiers, but stops at _Atomic. False on reaching void. */
static bool peel_to_atomic(Dwarf_Die *die)
{
    Dwarf_Die plain = *die;
    if (!ms_die_peel(&plain, false))
        return false;
    while (die->addr != plain.addr && dwarf_tag(die) != DW_TAG_atomic_type)
        ms_die_type(die, die);
    return true;
}

static ms_error *build(ms_dwarf *dwarf, Dwarf_Die die, unsigned level, const ms_type **out,
                       unsigned *height)
{
    *height = 0;
    if (!peel_to_atomic(&die))
        return void_type(dwarf, out);
    ms_type_builder b = {.dwarf = dwarf, .die = &die, .level = level};
    ms_built_type *built;
    HASH_FIND_PTR(dwarf->built_types, &die.addr, built);
    if (built ? !built->type : level > 2 * MS_TYPE_DEPTH_LIMIT)
        return make(&b, false, out); /* it contains itself, or lies too deep */
    if (!built) {
        if (!(built = ms_arena_alloc(dwarf->arena, sizeof *built)))
            return &ms_no_memory;
        built->key = die.addr;
        HASH_ADD_PTR(dwarf->built_types, key, built);
        MS_TRY(ms_hash_check(&built->hh));
        const ms_type *type = NULL;
        bool is_declared =
            dwarf_hasattr(&die, DW_AT_declaration) || ms_die_is_rust_stub(dwarf, &die);
        ms_error *error = is_declared                             ? build_declared(&b, &type)
                          : dwarf_tag(&die) == DW_TAG_atomic_type ? build_atomic(&b, &type)
                                                                  : make(&b, true, &type);
        /* Types are permanent, so discard one that was built after a swallowed error. */
        if (error || (error = ms_swallowed_check())) {
            HASH_DEL(dwarf->built_types, built);
            return error;
        }
        built->type = type;
        built->height = b.height;
    }
    *out = built->type;
    *height = built->height;
    return NULL;
}

static ms_error *build_part(ms_type_builder *builder, Dwarf_Die *die, const ms_type **out)
{
    Dwarf_Die type;
    unsigned height = 0;
    MS_TRY(ms_die_type(die, &type) ? build(builder->dwarf, type, builder->level + 1, out, &height)
                                   : void_type(builder->dwarf, out));
    builder->height = (unsigned)ms_max(builder->height, height + 1);
    return NULL;
}

/* Replaces an opaque class by the definition that another module has. */
static ms_error *build_foreign(ms_type_builder *builder, const ms_type **type)
{
    ms_dwarf *owner;
    Dwarf_Die definition;
    unsigned height = 0;
    MS_TRY(ms_declaration_find_foreign((*type)->declaration,
                                       &builder->dwarf->module->contents->companions,
                                       MS_SEARCH_CLASS, &owner, &definition));
    if (owner)
        MS_TRY(build(owner, definition, builder->level + 1, type, &height));
    builder->height = (unsigned)ms_max(builder->height, height + 1);
    return NULL;
}

/* A variable, member or element is a complete object. A base, or a pointer's target, may not be. */
ms_error *ms_builder_part(ms_type_builder *builder, Dwarf_Die *die, const ms_type **out)
{
    MS_TRY(build_part(builder, die, out));
    int tag = dwarf_tag(die);
    bool is_complete = tag == DW_TAG_variable || tag == DW_TAG_formal_parameter ||
                       tag == DW_TAG_member || tag == DW_TAG_array_type;
    if ((is_complete || tag == DW_TAG_inheritance) && (*out)->is_opaque && (*out)->declaration)
        return build_foreign(builder, out);
    return is_complete && (*out)->has_unplaced_bases ? ms_place_virtual_bases(builder, die, out)
                                                     : NULL;
}

ms_error *ms_dwarf_type_of(ms_dwarf *dwarf, Dwarf_Die *die, const ms_type **out)
{
    return ms_builder_part(&(ms_type_builder){.dwarf = dwarf}, die, out);
}

ms_error *ms_dwarf_type(ms_dwarf *dwarf, Dwarf_Die *type, const ms_type **out)
{
    unsigned height;
    return build(dwarf, *type, 0, out, &height);
}

/* The shape of `die`'s type, through arrays of arrays. `die` moves on to the innermost array. */
static void find_whole_shape(ms_dwarf *dwarf, Dwarf_Die *die, const ms_bound_reader *bounds,
                             ms_array_shape *out)
{
    *out = (ms_array_shape){0};
    Dwarf_Die type;
    while (!out->is_irregular && ms_die_type(die, &type) && ms_die_peel(&type, true) &&
           dwarf_tag(&type) == DW_TAG_array_type) {
        ms_array_shape inner;
        ms_die_array_shape(dwarf, &type, bounds, &inner);
        out->is_variable |= inner.is_variable;
        out->is_irregular = inner.is_irregular || out->rank + inner.rank > MS_DWARF_RANK_LIMIT;
        for (size_t i = 0; i < inner.rank && !out->is_irregular; i++)
            out->counts[out->rank++] = inner.counts[i];
        *die = type;
    }
}

/* Moves from a variable to its type, if that is a pointer. */
static bool step_to_pointer(Dwarf_Die *die)
{
    Dwarf_Die type;
    if (!ms_die_type(die, &type) || !ms_die_peel(&type, true) ||
        dwarf_tag(&type) != DW_TAG_pointer_type)
        return false;
    *die = type;
    return true;
}

bool ms_die_has_variable_length(ms_dwarf *dwarf, Dwarf_Die *variable)
{
    if (ms_die_is_fortran(dwarf, variable))
        return ms_fortran_has_variable_shape(variable);
    Dwarf_Die die = *variable;
    step_to_pointer(&die);
    ms_array_shape shape;
    find_whole_shape(dwarf, &die, NULL, &shape);
    return shape.is_variable;
}

ms_error *ms_dwarf_variable_length_type(ms_dwarf *dwarf, Dwarf_Die *variable,
                                        const ms_bound_reader *bounds, const ms_type **out)
{
    Dwarf_Die die = *variable;
    bool is_pointer = step_to_pointer(&die);
    ms_array_shape shape;
    find_whole_shape(dwarf, &die, bounds, &shape);
    *out = NULL;
    if (shape.is_variable)
        return NULL;
    MS_TRY(ms_dwarf_type_of(dwarf, &die, out));
    MS_TRY(apply_shape(dwarf, &shape, out));
    return *out && is_pointer
               ? ms_types_pointer_to(dwarf->types, *out, dwarf->module->platform, out)
               : NULL;
}
