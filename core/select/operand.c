#include "core/select/operand.h"

#include <inttypes.h>

#include "core/snapshot/local_names.h"
#include "core/snapshot/names.h"
#include "core/snapshot/namesakes.h"
#include "core/types/scalar.h"
#include "core/value/described/rules.h"
#include "core/value/runtime.h"
#include "core/value/shaped.h"
#include "core/value/vtables.h"

static ms_types *types_of(const ms_operators *ops)
{
    return ms_module_set_types(ops->scope->layout->module_set);
}

static const char *keep_text(const ms_operators *ops, const ms_text *text)
{
    return text->failed ? NULL : ms_arena_string(ops->arena, ms_text_string(text));
}

const char *ms_operand_format(const ms_operators *ops, const ms_operand *operand)
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    ms_object_format(&text, &operand->object);
    return keep_text(ops, &text);
}

const char *ms_operand_format_closed(const ms_operators *ops, const ms_operand *operand,
                                     bool *is_parenthesized)
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    bool needed = ms_path_format_operand(&text, &(ms_path){&operand->object});
    if (is_parenthesized)
        *is_parenthesized = needed;
    return keep_text(ops, &text);
}

ms_error *ms_operand_complain(const ms_operators *ops, const ms_operand *operand,
                              ms_error_code code, const char *problem)
{
    const char *name = ms_operand_format(ops, operand);
    const ms_type *type = operand->object.type;
    if (!name)
        return &ms_no_memory;
    return ms_fail_as(code, "'%s' (%s) %s", name, type ? type->name : "no debug info", problem);
}

/* Makes it an object at `address`. A null name is taken for a failed allocation. */
static ms_error *place(ms_operand *operand, ms_object object, uint64_t address)
{
    if (!object.name)
        return &ms_no_memory;
    if (object.type->size > UINT64_MAX - address)
        return ms_fail("'%s' would wrap around the end of the address space", object.name);
    object.range = (ms_range){address, address + object.type->size};
    *operand = (ms_operand){.object = object, .has_address = true};
    return NULL;
}

ms_error *ms_operand_step(const ms_operators *ops, ms_operand *operand, const ms_part *part)
{
    MS_AUTO(ms_path_free) ms_path path = {&operand->object};
    MS_AUTO(ms_text_free) ms_text name = {0};
    ms_path_push(&path, part->step);
    bool is_parenthesized = ms_path_format_operand(&name, &path);
    return place(operand,
                 (ms_object){.name = keep_text(ops, &name),
                             .type = part->type,
                             .is_parenthesized = is_parenthesized},
                 part->address);
}

ms_error *ms_operand_value(const ms_operators *ops, const ms_operand *operand, uint64_t *out)
{
    const ms_member *bitfield = operand->bitfield.bit_size ? &operand->bitfield : NULL;
    const ms_type *type = bitfield ? bitfield->type : operand->object.type;
    uint64_t address = operand->object.range.start + (bitfield ? bitfield->offset : 0);
    ms_space *memory = ops->scope->memory;
    *out = operand->has_address ? address : operand->value;
    if (!operand->has_address || (type && type->kind == MS_TYPE_ARRAY))
        return NULL;

    uint64_t size = bitfield ? ms_member_size(bitfield) : ms_range_size(operand->object.range);
    if (type ? !ms_type_is_scalar(type) || type->kind == MS_TYPE_FLOAT
             : size > sizeof *out || !size)
        return ms_operand_complain(ops, operand, MS_ERROR_SYNTAX,
                                   "is neither a pointer nor an integer");
    uint8_t bytes[MS_SCALAR_LIMIT];
    if (!ms_space_read(memory, address, bytes, size))
        return ms_operand_complain(ops, operand, MS_ERROR_OTHER,
                                   "is in memory that is unreadable or not saved");
    ms_scalar scalar = {type, bytes, operand->bitfield.bit_offset, operand->bitfield.bit_size,
                        memory->platform};
    *out = type ? ms_scalar_integer(&scalar) : ms_decode_unsigned(memory->platform, bytes, size);
    return NULL;
}

/* Where a pointer or an array leads, and to what. `type` is null if nothing says. */
static ms_error *follow(const ms_operators *ops, const ms_operand *operand, uint64_t *address,
                        const ms_type **type)
{
    const ms_type *own = operand->object.type;
    if (own && own->kind == MS_TYPE_ARRAY && own->element->has_gaps)
        return ms_operand_complain(ops, operand, MS_ERROR_OTHER,
                                   "has gaps between its elements; give its own subscripts");
    MS_TRY(ms_operand_value(ops, operand, address));
    *type = !own                           ? NULL
            : own->kind == MS_TYPE_ARRAY   ? own->element
            : own->kind == MS_TYPE_POINTER ? ms_type_pointee(own)
                                           : NULL;
    if (!*address && own && own->kind == MS_TYPE_POINTER && operand->has_address)
        return ms_operand_complain(ops, operand, MS_ERROR_OTHER, "is a null pointer");
    if (own && own->rules && operand->has_address && own->kind == MS_TYPE_POINTER &&
        !ms_described_read_pointer(own, ops->scope->memory, operand->object.range.start, address))
        return ms_operand_complain(ops, operand, MS_ERROR_OTHER, "cannot be followed by its rule");
    if (*type && (*type)->is_opaque)
        *type = ms_described_downcast(*type, ops->scope->memory, *address);
    if (*type)
        MS_TRY(ms_complete_type(ops->scope->layout, *type, type));
    if (*type && !(*type)->size)
        *type = NULL;
    return NULL;
}

static ms_error *follow_typed(const ms_operators *ops, const ms_operand *operand, uint64_t *address,
                              const ms_type **type)
{
    const ms_type *own = operand->object.type;
    if (own && own->kind != MS_TYPE_POINTER && own->kind != MS_TYPE_ARRAY)
        return ms_operand_complain(ops, operand,
                                   ms_type_is_record(own) ? MS_ERROR_SYNTAX : MS_ERROR_OTHER,
                                   "is neither a pointer nor an array");
    MS_TRY(follow(ops, operand, address, type));
    const ms_value_type *value = ms_operand_value_type(ops, operand);
    if (!*type && own && (ms_described_has_count(own) || ms_value_is(value, MS_VALUE_TEXT)))
        MS_TRY(ms_types_builtin(types_of(ops), value ? "char" : "u8", ops->scope->memory->platform,
                                type));
    if (!*type)
        return ms_operand_complain(
            ops, operand, MS_ERROR_OTHER,
            "points at nothing of a known size; cast it, or give a count as in p@64");
    return NULL;
}

/* A reference stands for what it refers to, under the same name. */
static ms_error *look_through_reference(const ms_operators *ops, ms_operand *operand)
{
    if (!operand->object.type || !operand->object.type->is_reference)
        return NULL;
    uint64_t address;
    const ms_type *type;
    MS_TRY(follow_typed(ops, operand, &address, &type));
    MS_TRY(ms_find_dynamic_type(ops->scope->layout, ops->scope->memory, &address, &type));
    ms_object object = operand->object;
    object.type = type;
    return place(operand, object, address);
}

static void take_variable(const ms_variable *variable, const char *name, ms_operand *operand)
{
    *operand =
        (ms_operand){.object = {.range = variable->range, .name = name, .type = variable->type},
                     .has_address = variable->has_address,
                     .value = variable->value};
}

/* In a method, a bare name may be a member of `this`, which hides any global. */
static bool is_own_member(const ms_operators *ops, const char *name, ms_operand *self)
{
    const ms_frame *frame = ms_snapshot_selected_frame(ops->scope->layout);
    ms_variable variable;
    ms_error *error = ms_find_local(frame, name, &variable);
    bool is_local = !error || error->code != MS_ERROR_NOT_FOUND;
    ms_error_free(error);
    if (is_local || (error = ms_find_local(frame, "this", &variable))) {
        if (!is_local)
            ms_error_free(error);
        return false;
    }
    const ms_type *class = ms_type_pointee(variable.type);
    ms_member member;
    take_variable(&variable, "this", self);
    return class && ms_type_find_member(class, name, &member);
}

static ms_error *note_library(const ms_operators *ops, const char *name,
                              const ms_loaded_module *library)
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    ms_text_format(&text, "'%s' is taken from the library ", name);
    ms_format_module_name(&text, ops->scope->layout, library);
    const char *note = keep_text(ops, &text);
    return note ? MS_APPEND(&ops->selection->notes, note) : &ms_no_memory;
}

static ms_error *explain_miss(const ms_operators *ops, ms_error *error)
{
    const char *note = error && error->code == MS_ERROR_NOT_FOUND && ops->scope->memory
                           ? ms_runtime_note(ops->scope->memory)
                           : NULL;
    if (!note || ms_runtime_of(ops->scope->memory))
        return error;
    ms_error *longer = ms_fail_as(error->code, "%s; %s", error->message, note);
    ms_error_free(error);
    return longer;
}

ms_error *ms_operand_variable(const ms_operators *ops, const char *name, ms_operand *operand)
{
    if (is_own_member(ops, name, operand)) {
        MS_TRY(ms_operand_dereference(ops, operand));
        return ms_operand_member(ops, operand, name);
    }
    bool is_found;
    MS_TRY(ms_operand_runtime_variable(ops, name, operand, &is_found));
    if (is_found)
        return NULL;
    ms_error *no_slice = ms_local_named(ms_snapshot_selected_frame(ops->scope->layout), name)
                             ? &ms_stop
                             : ms_operand_split_slice(ops, name, operand);
    if (!no_slice || no_slice->code == MS_ERROR_NO_MEMORY)
        return no_slice;
    ms_error_free(no_slice);
    ms_variable variable;
    MS_TRY(explain_miss(ops, ms_find_variable(ops->scope->layout, name, &variable)));
    if (variable.unasked_library)
        MS_TRY(note_library(ops, name, variable.unasked_library));
    take_variable(&variable, name, operand);
    if (variable.symbol)
        operand->object.type =
            ms_described_variable(variable.module, variable.symbol, variable.type);
    return look_through_reference(ops, operand);
}

ms_error *ms_operand_member(const ms_operators *ops, ms_operand *operand, const char *name)
{
    const ms_type *type = operand->object.type;
    if (ms_type_is_of_runtime(type) && type->kind != MS_TYPE_ARRAY)
        return ms_operand_attribute(ops, operand, name);
    if (ms_operand_implies_steps(operand))
        return ms_operand_implied_member(ops, operand, name);
    if (type && ms_notation_of(type->language)->ignores_case) {
        MS_TRY(ms_operand_before_component(ops, operand, &name));
        type = operand->object.type;
    }
    if (type && !ms_type_is_record(type))
        ms_operand_settle(ops, operand);
    if (type && operand->object.type->kind == MS_TYPE_POINTER)
        MS_TRY(ms_operand_dereference(ops, operand));
    type = operand->object.type;
    ms_part half;
    if (ms_operand_find_complex_part(operand, name, &half))
        return ms_operand_step(ops, operand, &half);
    if (!type || !ms_type_is_record(type) || operand->bitfield.bit_size)
        return ms_operand_complain(ops, operand, MS_ERROR_OTHER, "has no members");
    if (!operand->has_address)
        return ms_operand_complain(ops, operand, MS_ERROR_OTHER,
                                   "is in registers here, so it has no memory");
    ms_member member;
    ms_part part = ms_object_part(&operand->object);
    bool is_own = ms_operand_find_member(ops, operand, name, &member) ||
                  ms_operand_find_inherited(operand, name, &member);
    if (!is_own && ms_operand_to_entries(ops, operand, name)) {
        part = ms_object_part(&operand->object);
        part.step = (ms_step){MS_STEP_MEMBER, name};
        MS_TRY(ms_operand_step(ops, operand, &part));
        operand->is_entries = true;
        return NULL;
    }
    /* Contents that go by their holder's name lend it their members too. */
    if (!is_own && ms_value_look_through(&part, ops->scope->memory, NULL, &part) &&
        part.step.kind == MS_STEP_NONE && ms_type_is_record(part.type)) {
        MS_TRY(ms_operand_step(ops, operand, &part));
        return ms_operand_member(ops, operand, name);
    }
    if (!is_own)
        return ms_fail_as(type->has_unplaced_bases ? MS_ERROR_SYNTAX : MS_ERROR_OTHER,
                          "'%s' has no member named '%s'", type->name, name);
    if (member.bit_size) {
        operand->bitfield = member;
        return NULL;
    }
    part = (ms_part){member.type, operand->object.range.start + member.offset,
                     .step = {MS_STEP_MEMBER, name, .language = type->language}};
    MS_TRY(ms_operand_step(ops, operand, &part));
    return look_through_reference(ops, operand);
}

ms_error *ms_operand_index(const ms_operators *ops, ms_operand *operand, uint64_t index)
{
    ms_operand_to_base(ops, operand);
    MS_TRY(ms_operand_check_runtime_index(ops, operand, &index));
    const ms_type *holder = operand->object.type;
    if (holder && holder->kind != MS_TYPE_POINTER)
        MS_TRY(ms_operand_open_shaped(ops, operand));
    /* As with a pointer, the one value that it holds is its element 0. */
    if (operand->object.type != holder && operand->object.type->kind != MS_TYPE_ARRAY && !index)
        return NULL;
    bool has_entries = ms_operand_to_entries(ops, operand, NULL);
    ms_operand_settle(ops, operand);
    const ms_value_type *value = ms_operand_value_type(ops, operand);
    if (ms_value_is_container(value) && !ms_value_is_shaped(value) &&
        (has_entries || !value->is_described))
        return ms_operand_element(ops, operand, value, index);
    ms_operand_unwrap(ops, operand);
    const ms_type *own = operand->object.type, *element;
    uint64_t address;
    if (own && own->bit && !operand->bitfield.bit_size)
        return ms_operand_bit(ops, operand, index);
    MS_TRY(follow_typed(ops, operand, &address, &element));
    /* An array of one at the end of a struct is the old way to write a flexible member. */
    if (own && own->kind == MS_TYPE_ARRAY && own->count > 1 && index >= own->count)
        return ms_operand_complain(ops, operand, MS_ERROR_OTHER, "has no element at that index");
    const char *array = ms_operand_format_closed(ops, operand, NULL);
    if (!array)
        return &ms_no_memory;
    if (own && own->has_gaps)
        return ms_operand_complain(ops, operand, MS_ERROR_OTHER,
                                   "has gaps between its elements; give its own subscripts");
    ms_part part = {element, address + index * element->size, .step = {MS_STEP_INDEX, NULL, index}};
    MS_TRY(ms_operand_step(ops, operand, &part));
    operand->indexed_name = (int64_t)index >= 0 ? array : NULL;
    operand->index = index;
    return NULL;
}

ms_error *ms_operand_dereference(const ms_operators *ops, ms_operand *operand)
{
    return ms_operand_implies_steps(operand) ? ms_operand_star(ops, operand)
                                             : ms_operand_follow(ops, operand);
}

ms_error *ms_operand_follow(const ms_operators *ops, ms_operand *operand)
{
    ms_operand_to_base(ops, operand);
    const ms_type *declared = operand->object.type;
    ms_operand_settle(ops, operand);
    const ms_value_type *value = ms_operand_value_type(ops, operand);
    if (ms_value_is(value, MS_VALUE_VARIANT) && !value->is_described)
        return ms_operand_contents(ops, operand, value);
    ms_operand_unwrap(ops, operand);
    uint64_t address;
    const ms_type *type;
    MS_TRY(follow_typed(ops, operand, &address, &type));
    MS_TRY(ms_find_dynamic_type(ops->scope->layout, ops->scope->memory, &address, &type));
    ms_object target = {.type = type, .form = MS_NAME_OF_POINTER};
    target.is_implied = ms_pointer_tenure(operand->object.type);
    if (!ms_described_has_count(operand->object.type))
        target.type = ms_described_downcast(type, ops->scope->memory, address);
    bool is_retyped =
        declared->kind == MS_TYPE_POINTER && ms_described_is_retyped(operand->object.type);
    target.name = ms_operand_format_closed(ops, operand, &target.is_parenthesized);
    MS_TRY(place(operand, target, address));
    operand->declared = is_retyped && type == target.type ? ms_type_pointee(declared) : type;
    return NULL;
}

/* `name` is a cast or an address-of, in parentheses. */
static ms_error *become_value(ms_operand *operand, const char *name, const ms_type *type,
                              uint64_t value)
{
    *operand = (ms_operand){.object = {.name = name, .type = type, .is_parenthesized = true},
                            .value = value};
    return name ? NULL : &ms_no_memory;
}

ms_error *ms_operand_address(const ms_operators *ops, ms_operand *operand)
{
    if (!operand->has_address || operand->bitfield.bit_size)
        return ms_operand_complain(ops, operand, MS_ERROR_OTHER, "has no address");
    ms_platform platform = ops->scope->memory->platform;
    const ms_type *type = operand->object.type;
    if (!type)
        MS_TRY(ms_types_builtin(types_of(ops), "void", platform, &type));
    MS_TRY(ms_types_pointer_to(types_of(ops), type, platform, &type));
    const char *name = ms_operand_format(ops, operand);
    return become_value(operand, name ? ms_arena_format(ops->arena, "(&%s)", name) : NULL, type,
                        operand->object.range.start);
}

ms_error *ms_operand_cast(const ms_operators *ops, ms_operand *operand, const ms_type *type)
{
    if (type->kind != MS_TYPE_POINTER && type->kind != MS_TYPE_INT)
        return ms_fail("cannot cast to '%s'; cast a pointer, as in *(%s *)&x", type->name,
                       type->name);
    uint64_t value;
    ms_operand_unwrap(ops, operand);
    MS_TRY(ms_operand_value(ops, operand, &value));
    if (type->size < sizeof value)
        value &= (UINT64_C(1) << (8 * type->size)) - 1;
    const char *name = ms_operand_format(ops, operand);
    return become_value(operand,
                        name ? ms_arena_format(ops->arena, "((%s)%s)", type->name, name) : NULL,
                        type, value);
}

/* `p@n` where p has no pointee: n of the -t type, or n plain bytes. */
static ms_error *repeat_untyped(const ms_operators *ops, ms_operand *operand, uint64_t address,
                                uint64_t count)
{
    uint64_t size;
    if (__builtin_mul_overflow(count, ops->element ? ops->element->size : 1, &size) ||
        size > UINT64_MAX - address)
        return ms_fail("%" PRIu64 " elements would wrap around the end of the address space",
                       count);
    ms_object bytes = {{address, address + size}, .form = MS_NAME_OF_POINTER};
    bytes.name = ms_operand_format_closed(ops, operand, &bytes.is_parenthesized);
    *operand = (ms_operand){bytes, .has_address = true};
    return bytes.name ? NULL : &ms_no_memory;
}

ms_error *ms_operand_repeat(const ms_operators *ops, ms_operand *operand, uint64_t count,
                            bool starred)
{
    if ((int64_t)count <= 0)
        return ms_fail("the count after @ is %" PRId64 "; it must be 1 or more", (int64_t)count);
    if (!starred && !operand->indexed_name)
        ms_operand_unwrap(ops, operand);
    if (operand->object.type && operand->object.type->has_gaps)
        return ms_operand_complain(ops, operand, MS_ERROR_OTHER,
                                   "has gaps between its elements, which @ cannot count");
    const ms_operand first = *operand;
    const ms_type *type = first.object.type, *array;
    uint64_t address = first.object.range.start;
    const char *name = first.object.name;
    bool is_slice = false;
    bool is_pointer = type && type->kind == MS_TYPE_POINTER && !ms_type_is_runtime_reference(type);
    if (starred && first.object.form == MS_NAME_OF_POINTER) {
        /* `*p@n` is `p@n`. */
    } else if (!type || !first.has_address || is_pointer ||
               (type->kind == MS_TYPE_ARRAY && !first.indexed_name)) {
        MS_TRY(follow(ops, &first, &address, &type));
        if (!type)
            return repeat_untyped(ops, operand, address, count);
        name = ms_operand_format_closed(ops, &first, NULL);
    } else if (first.adjacent && count > first.adjacent) {
        return ms_fail("its container has only %" PRIu64 " in a row from there", first.adjacent);
    } else if (first.indexed_name) {
        name = first.indexed_name;
        is_slice = true;
    } else {
        MS_TRY(ms_operand_address(ops, operand));
        name = operand->object.name;
    }
    MS_TRY(ms_types_array_of(types_of(ops), type, count, &array));
    ms_object elements = {.name = name,
                          .type = array,
                          .form = MS_NAME_OF_ELEMENTS,
                          .first_index = is_slice ? first.index : 0,
                          .is_slice = is_slice};
    return place(operand, elements, address);
}
