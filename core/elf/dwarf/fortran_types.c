/* Fortran's arrays, descriptors, CHARACTER and COMMON blocks as types. */
#include "core/elf/dwarf/fortran.h"
#include "core/types/descriptor.h"

bool ms_die_is_fortran(ms_dwarf *dwarf, Dwarf_Die *die)
{
    return ms_language_from_dwarf(ms_die_language(dwarf, die)) == MS_LANGUAGE_FORTRAN &&
           !strstr(ms_die_producer(dwarf, die), "flang");
}

static bool step_to_type(Dwarf_Die *die)
{
    return ms_die_type(die, die) && ms_die_peel(die, true);
}

/* `bounds` may be null. Leaves `out` alone if there is no such attribute. */
static bool read_bound(Dwarf_Die *die, unsigned name, const ms_bound_reader *bounds, int64_t *out)
{
    Dwarf_Attribute bound;
    uint64_t value;
    if (!dwarf_attr(die, name, &bound))
        return true;
    if (dwarf_formudata(&bound, &value) != 0 &&
        !(bounds && bounds->read(bounds->context, &bound, &value)))
        return false;
    *out = (int64_t)value;
    return true;
}

/* An upper bound that cannot be read leaves the axis open. */
static bool read_axis(Dwarf_Die *range, const ms_bound_reader *bounds, ms_axis *out)
{
    int64_t upper = 0, span;
    *out = (ms_axis){.first = 1};
    if (dwarf_tag(range) != DW_TAG_subrange_type || dwarf_hasattr(range, DW_AT_byte_stride) ||
        dwarf_hasattr(range, DW_AT_count) ||
        !read_bound(range, DW_AT_lower_bound, bounds, &out->first))
        return false;
    if (!dwarf_hasattr(range, DW_AT_upper_bound) ||
        !read_bound(range, DW_AT_upper_bound, bounds, &upper))
        out->cut = MS_AXIS_OPEN;
    else if (!__builtin_sub_overflow(upper, out->first, &span) && span >= 0)
        out->count = (uint64_t)span + 1;
    return true;
}

static ms_error *shape_array(ms_dwarf *dwarf, Dwarf_Die *array, const ms_bound_reader *bounds,
                             const ms_type *element, const ms_type **out)
{
    ms_axes axes = {MS_SUBSCRIPTS_PARENTHESES, MS_LANGUAGE_FORTRAN};
    Dwarf_Die range;
    *out = NULL;
    MS_EACH_CHILD(&range, array)
    {
        if (axes.rank == MS_AXIS_LIMIT ||
            (axes.rank && axes.items[axes.rank - 1].cut == MS_AXIS_OPEN) ||
            !read_axis(&range, bounds, &axes.items[axes.rank++]))
            return NULL;
    }
    if (!axes.rank || !element || !element->size)
        return NULL;
    ms_axes_pack(&axes, element->size, true);
    return ms_types_shaped(dwarf->types, element, &axes, out);
}

/* A length that varies is a variable, or else the bound of a range within the type. */
static ms_error *shape_text(ms_dwarf *dwarf, Dwarf_Die *string, const ms_bound_reader *bounds,
                            const ms_type **out)
{
    int64_t length = 0;
    Dwarf_Die holder;
    *out = NULL;
    if (ms_die_follow(string, DW_AT_string_length, &holder))
        read_bound(string, DW_AT_string_length, bounds, &length);
    else if (dwarf_child(string, &holder) == 0)
        read_bound(&holder, DW_AT_upper_bound, bounds, &length);
    else if (!dwarf_hasattr(string, DW_AT_string_length))
        read_bound(string, DW_AT_byte_size, bounds, &length);
    return length > 0
               ? ms_types_padded_text(dwarf->types, dwarf->module->platform, (uint64_t)length, out)
               : NULL;
}

typedef struct {
    ms_arena *arena;
    uint64_t word;
    uint64_t size; /* up to the last field that is read */
    bool is_understood, lacks_memory;
} compiler;

/* The object's address is only ever used to read one of its words. Returns how many ops that is. */
static size_t match_field(const Dwarf_Op *ops, size_t count, ms_formula_term *out)
{
    size_t adds = count > 1 && ops[1].atom == DW_OP_plus_uconst;
    if (ops->atom != DW_OP_push_object_address || count < adds + 2 ||
        ops[adds + 1].atom != DW_OP_deref || (adds && ops[1].number > UINT16_MAX))
        return 0;
    *out = (ms_formula_term){MS_FORMULA_FIELD, adds ? (int64_t)ops[1].number : 0};
    return adds + 2;
}

static bool translate(const Dwarf_Op *op, ms_formula_term *out)
{
    static const uint8_t operators[] = {[MS_FORMULA_ADD] = DW_OP_plus,
                                        [MS_FORMULA_SUBTRACT] = DW_OP_minus,
                                        [MS_FORMULA_MULTIPLY] = DW_OP_mul,
                                        [MS_FORMULA_DIFFER] = DW_OP_ne};
    const uint8_t *found =
        memchr(operators + MS_FORMULA_ADD, op->atom, sizeof operators - MS_FORMULA_ADD);
    bool is_literal = op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31;
    *out = found ? (ms_formula_term){(ms_formula_kind)(found - operators)}
                 : (ms_formula_term){MS_FORMULA_NUMBER,
                                     is_literal ? op->atom - DW_OP_lit0 : (int64_t)op->number};
    return found || is_literal || (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts);
}

/* A formula with no terms if there is no such attribute. */
static ms_formula compile(compiler *c, Dwarf_Die *die, unsigned name)
{
    ms_formula_term terms[MS_FORMULA_LIMIT];
    Dwarf_Attribute attribute;
    Dwarf_Op *ops = NULL;
    size_t count = 0, done = 0;
    unsigned made = 0;
    uint64_t constant;
    if (!dwarf_attr(die, name, &attribute))
        return (ms_formula){0};
    if (dwarf_formudata(&attribute, &constant) == 0)
        terms[made++] = (ms_formula_term){MS_FORMULA_NUMBER, (int64_t)constant};
    else if (dwarf_getlocation(&attribute, &ops, &count) != 0)
        count = 0;
    while (done < count && made + 2 <= MS_FORMULA_LIMIT) {
        size_t used = match_field(ops + done, count - done, &terms[made]);
        if (used) {
            c->size = ms_max(c->size, (uint64_t)terms[made].number + c->word);
        } else if (ops[done].atom == DW_OP_plus_uconst) {
            terms[made++] = (ms_formula_term){MS_FORMULA_NUMBER, (int64_t)ops[done].number};
            terms[made] = (ms_formula_term){MS_FORMULA_ADD};
        } else if (!translate(&ops[done], &terms[made])) {
            break;
        }
        done += ms_max(used, 1);
        made++;
    }
    c->is_understood &= made && done == count;
    ms_formula formula = {ms_arena_copy(c->arena, terms, made * sizeof *terms), made};
    c->lacks_memory |= made && !formula.terms;
    return formula;
}

static void compile_descriptor(compiler *c, Dwarf_Die *array, ms_descriptor *out,
                               ms_axis_formulas *axes)
{
    static const ms_formula_term one = {MS_FORMULA_NUMBER, 1};
    bool is_pointer = dwarf_hasattr(array, DW_AT_associated);
    out->kind = is_pointer                              ? MS_DESCRIBES_POINTER
                : dwarf_hasattr(array, DW_AT_allocated) ? MS_DESCRIBES_ALLOCATABLE
                                                        : MS_DESCRIBES_ARGUMENT;
    out->data = compile(c, array, DW_AT_data_location);
    out->presence = compile(c, array, is_pointer ? DW_AT_associated : DW_AT_allocated);
    Dwarf_Die range;
    MS_EACH_CHILD(&range, array)
    {
        c->is_understood &= dwarf_tag(&range) == DW_TAG_subrange_type &&
                            dwarf_hasattr(&range, DW_AT_upper_bound) && out->rank < MS_AXIS_LIMIT;
        if (!c->is_understood)
            return;
        ms_axis_formulas *axis = &axes[out->rank++];
        axis->lower = compile(c, &range, DW_AT_lower_bound);
        axis->lower = axis->lower.count ? axis->lower : (ms_formula){&one, 1};
        axis->upper = compile(c, &range, DW_AT_upper_bound);
        axis->stride = compile(c, &range, DW_AT_byte_stride);
    }
    c->is_understood &= out->rank && out->data.count == 1 && !c->lacks_memory &&
                        out->data.terms->kind == MS_FORMULA_FIELD && !out->data.terms->number &&
                        c->size > c->word && c->size % c->word == 0;
}

static void add_element_name(ms_dwarf *dwarf, Dwarf_Die element, ms_text *out)
{
    uint64_t length;
    if (!step_to_type(&element))
        ms_text_add(out, "class(*)");
    else if (dwarf_tag(&element) != DW_TAG_string_type)
        ms_die_add_type_name(dwarf, &element, out);
    else if (ms_die_number(&element, DW_AT_byte_size, &length))
        ms_text_format(out, "character(len=%llu)", (unsigned long long)length);
    else
        ms_text_add(out, "character(len=*)");
}

/* Its element is linked and not built, since a type may have an allocatable of its own kind. */
static ms_error *add_descriptor_members(ms_type_builder *b, const char *element_name, ms_type *type)
{
    ms_types *types = b->dwarf->types;
    ms_arena *arena = ms_types_arena(types);
    uint64_t word = b->dwarf->module->platform.pointer_size;
    ms_member members[] = {{"data"}, {"bounds", .offset = word}};
    ms_type data = {MS_TYPE_POINTER, .name = ms_arena_format(arena, "%s *", element_name),
                    .size = word};
    MS_TRY(ms_builder_link(b, b->die, &data.pointee));
    MS_TRY(ms_types_add(types, &data, &members[0].type));
    MS_TRY(ms_types_builtin(types, "long", b->dwarf->module->platform, &members[1].type));
    MS_TRY(ms_types_array_of(types, members[1].type, type->size / word - 1, &members[1].type));
    type->members = ms_arena_copy(arena, members, sizeof members);
    type->member_count = MS_COUNT(members);
    b->height = 2;
    return type->members ? NULL : &ms_no_memory;
}

static ms_error *build_descriptor(ms_type_builder *b, const ms_type **out)
{
    static const char *const attributes[] = {[MS_DESCRIBES_ALLOCATABLE] = ", allocatable",
                                             [MS_DESCRIBES_POINTER] = ", pointer",
                                             [MS_DESCRIBES_ARGUMENT] = ""};
    ms_arena *arena = ms_types_arena(b->dwarf->types);
    compiler c = {arena, b->dwarf->module->platform.pointer_size, .is_understood = true};
    ms_axis_formulas axes[MS_AXIS_LIMIT];
    ms_descriptor descriptor = {0};
    compile_descriptor(&c, b->die, &descriptor, axes);
    if (c.lacks_memory || !c.is_understood)
        return c.lacks_memory ? &ms_no_memory : NULL;
    ms_type type = {MS_TYPE_STRUCT, .size = c.size, .language = MS_LANGUAGE_FORTRAN,
                    .scope = b->dwarf->module->contents->scope};
    MS_AUTO(ms_text_free) ms_text name = {0};
    add_element_name(b->dwarf, *b->die, &name);
    MS_TRY(add_descriptor_members(b, ms_text_string(&name), &type));
    ms_text_format(&name, "%s (:", attributes[descriptor.kind]);
    for (unsigned i = 1; i < descriptor.rank; i++)
        ms_text_add(&name, ",:");
    ms_text_add(&name, ")");
    MS_TRY(ms_keep_text(arena, &name, &type.name));
    if (!(descriptor.axes = ms_arena_copy(arena, axes, descriptor.rank * sizeof *axes)) ||
        !(type.descriptor = ms_arena_copy(arena, &descriptor, sizeof descriptor)))
        return &ms_no_memory;
    return ms_types_add(b->dwarf->types, &type, out);
}

ms_error *ms_build_fortran_type(ms_type_builder *b, const ms_type **out)
{
    int tag = dwarf_tag(b->die);
    *out = NULL;
    if ((tag != DW_TAG_array_type && tag != DW_TAG_string_type) ||
        !ms_die_is_fortran(b->dwarf, b->die))
        return NULL;
    if (tag == DW_TAG_string_type) {
        b->height = 1;
        return shape_text(b->dwarf, b->die, NULL, out);
    }
    if (dwarf_hasattr(b->die, DW_AT_data_location))
        return build_descriptor(b, out);
    const ms_type *element;
    MS_TRY(ms_builder_part(b, b->die, &element));
    if (b->height + MS_AXIS_LIMIT <= MS_TYPE_DEPTH_LIMIT)
        MS_TRY(shape_array(b->dwarf, b->die, NULL, element, out));
    b->height += *out ? (*out)->axes->rank - 1 : 0;
    return NULL;
}

static bool is_variable(Dwarf_Die *die, unsigned name)
{
    return !read_bound(die, name, NULL, &(int64_t){0});
}

bool ms_fortran_has_variable_shape(Dwarf_Die *variable)
{
    Dwarf_Die type = *variable, range;
    if (!step_to_type(&type))
        return false;
    if (dwarf_tag(&type) == DW_TAG_array_type && !dwarf_hasattr(&type, DW_AT_data_location)) {
        MS_EACH_CHILD(&range, &type)
        {
            if (is_variable(&range, DW_AT_lower_bound) || is_variable(&range, DW_AT_upper_bound))
                return true;
        }
        if (!step_to_type(&type))
            return false;
    }
    return dwarf_tag(&type) == DW_TAG_string_type && dwarf_hasattr(&type, DW_AT_string_length);
}

ms_error *ms_fortran_variable_shape(ms_dwarf *dwarf, Dwarf_Die *variable,
                                    const ms_bound_reader *bounds, const ms_type **out)
{
    Dwarf_Die type = *variable;
    *out = NULL;
    if (!step_to_type(&type))
        return NULL;
    if (dwarf_tag(&type) == DW_TAG_string_type)
        return shape_text(dwarf, &type, bounds, out);
    Dwarf_Die inner = type;
    const ms_type *element;
    MS_TRY(step_to_type(&inner) && dwarf_tag(&inner) == DW_TAG_string_type
               ? shape_text(dwarf, &inner, bounds, &element)
               : ms_dwarf_type_of(dwarf, &type, &element));
    if (!dwarf_hasattr(&type, DW_AT_data_location))
        return shape_array(dwarf, &type, bounds, element, out);
    *out = element;
    return NULL;
}

bool ms_fortran_is_untyped_argument(Dwarf_Die *variable)
{
    Dwarf_Die type = *variable;
    return dwarf_tag(variable) == DW_TAG_formal_parameter && step_to_type(&type) &&
           dwarf_tag(&type) == DW_TAG_structure_type && dwarf_hasattr(&type, DW_AT_declaration) &&
           !dwarf_diename(&type);
}

bool ms_fortran_is_twin(Dwarf_Die *variable, Dwarf_Die *pointer)
{
    *pointer = *variable;
    if (dwarf_tag(variable) != DW_TAG_variable || dwarf_diename(variable) ||
        !step_to_type(pointer) || dwarf_tag(pointer) != DW_TAG_pointer_type)
        return false;
    Dwarf_Die array = *pointer;
    return step_to_type(&array) && dwarf_tag(&array) == DW_TAG_array_type;
}

/* Before DWARF 5, a length cannot refer to its variable, and so calls that variable's location. */
static bool find_holder(Dwarf_Die *string, Dwarf_Die *out)
{
    Dwarf_Attribute length;
    Dwarf_Op *ops;
    size_t count;
    return ms_die_follow(string, DW_AT_string_length, out) ||
           (dwarf_attr(string, DW_AT_string_length, &length) &&
            dwarf_getlocation(&length, &ops, &count) == 0 && count == 1 &&
            ops->atom == DW_OP_call4 && dwarf_getlocation_die(&length, ops, out) == 0);
}

bool ms_fortran_find_length(Dwarf_Die *variable, Dwarf_Attribute *out)
{
    Dwarf_Die type = *variable, holder;
    if (!step_to_type(&type) || dwarf_tag(&type) != DW_TAG_pointer_type || !step_to_type(&type) ||
        dwarf_tag(&type) != DW_TAG_string_type)
        return false;
    if (!find_holder(&type, &holder))
        return dwarf_attr(&type, DW_AT_string_length, out) != NULL;
    type = holder;
    return step_to_type(&type) && dwarf_tag(&type) == DW_TAG_base_type &&
           dwarf_attr(&holder, DW_AT_location, out);
}

ms_error *ms_fortran_type_static(ms_dwarf *dwarf, Dwarf_Die *variable, uint64_t address,
                                 const ms_type **type)
{
    Dwarf_Attribute attribute;
    if ((*type)->language != MS_LANGUAGE_FORTRAN || !ms_fortran_find_length(variable, &attribute))
        return NULL;
    ms_platform platform = dwarf->module->platform;
    ms_expression location = ms_expression_at(&attribute, 0);
    ms_dwarf_location length = ms_dwarf_evaluate(&(ms_dwarf_machine){platform}, &location);
    return length.is_static ? ms_types_deferred_character(dwarf->types, platform,
                                                          (int64_t)(length.where - address), type)
                            : NULL;
}

/* GNU Fortran keeps the length of `name` in `_name_length`. */
static bool is_length_of(const ms_member *length, const ms_member *text)
{
    return length->name && text->name && length->type->kind == MS_TYPE_INT &&
           text->type->kind == MS_TYPE_POINTER && length->type->size == text->type->size &&
           length->name[0] == '_' && ms_starts_with(length->name + 1, text->name) &&
           strcmp(length->name + 1 + strlen(text->name), "_length") == 0;
}

ms_error *ms_fortran_type_components(ms_dwarf *dwarf, ms_member *members, size_t count)
{
    for (const ms_member *length = members; length < members + count; length++) {
        for (ms_member *text = members; length->name && *length->name == '_' && text < length;
             text++) {
            const ms_type *pointee =
                is_length_of(length, text) ? ms_type_pointee(text->type) : NULL;
            /* Characters of a wider kind are described as an array. */
            if (pointee && pointee->kind == MS_TYPE_BYTES)
                MS_TRY(ms_types_deferred_character(dwarf->types, dwarf->module->platform,
                                                   (int64_t)(length->offset - text->offset),
                                                   &text->type));
        }
    }
    return NULL;
}

ms_error *ms_fortran_common_type(ms_dwarf *dwarf, Dwarf_Die *block, ms_range range,
                                 const ms_type **out)
{
    MS_AUTO(ms_array_free) MS_ARRAY(ms_member) members = {0};
    uint64_t end = range.start;
    Dwarf_Die child;
    MS_EACH_CHILD(&child, block)
    {
        Dwarf_Attribute attribute;
        ms_expression location =
            ms_expression_at(dwarf_attr(&child, DW_AT_location, &attribute), 0);
        ms_dwarf_location place =
            ms_dwarf_evaluate(&(ms_dwarf_machine){dwarf->module->platform}, &location);
        ms_member member = {dwarf_diename(&child), .offset = place.where - range.start};
        MS_TRY(ms_dwarf_type_of(dwarf, &child, &member.type));
        /* Those that EQUIVALENCE lays over earlier ones are left out. */
        if (!member.name || !place.is_static || place.where < end || place.where >= range.end ||
            !member.type->size || member.type->size > range.end - place.where)
            continue;
        end = place.where + member.type->size;
        MS_TRY(MS_APPEND(&members, member));
    }
    ms_arena *arena = ms_types_arena(dwarf->types);
    const char *name = dwarf_diename(block);
    /* Another routine may give it more members, so what is left over is not known to be padding. */
    ms_type type = {MS_TYPE_STRUCT,
                    .name = ms_arena_format(arena, "common /%s/",
                                            !name || strcmp(name, "__BLNK__") == 0 ? "" : name),
                    .size = ms_range_size(range),
                    .has_unplaced_bases = true,
                    .language = MS_LANGUAGE_FORTRAN,
                    .members =
                        ms_arena_copy(arena, members.items, members.count * sizeof(ms_member)),
                    .member_count = (uint32_t)members.count};
    return type.members ? ms_types_add(dwarf->types, &type, out) : &ms_no_memory;
}
