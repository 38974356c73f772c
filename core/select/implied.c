/*
 * The steps that a path in Rust leaves out: through cells, locks, a present Option, and any pointer
 * but a raw one. A name is looked for in what lies behind all of those, and only then among their
 * own private fields, the outermost first.
 */
#include <inttypes.h>

#include "core/select/operand.h"
#include "core/snapshot/local_names.h"
#include "core/snapshot/names.h"
#include "core/types/rust.h"

enum {
    LAYER_LIMIT = 64,
};

bool ms_operand_implies_steps(const ms_operand *operand)
{
    return operand->object.type && operand->object.type->language == MS_LANGUAGE_RUST &&
           !operand->bitfield.bit_size;
}

static void become(ms_operand *operand, const ms_part *part)
{
    operand->object.range = ms_part_range(part);
    operand->object.type = part->type;
    operand->indexed_name = NULL;
    operand->adjacent = 0;
}

static bool read_contents(const ms_operators *ops, const ms_operand *operand, ms_contents *out)
{
    const ms_value_type *value = ms_operand_value_type(ops, operand);
    *out = (ms_contents){0};
    return value && ms_value_contents(value, ops->scope->memory, operand->object.range.start, out);
}

/* To contents that have no step of their own. */
static bool unwrap(const ms_operators *ops, ms_operand *operand)
{
    ms_contents contents;
    if (!read_contents(ops, operand, &contents) || !contents.part.type || contents.part.step.kind)
        return false;
    become(operand, &contents.part);
    return true;
}

static ms_error *go_inside(const ms_operators *ops, ms_operand *operand, bool *has_moved)
{
    *has_moved = true;
    if (unwrap(ops, operand))
        return NULL;
    const ms_type *type = operand->object.type;
    const ms_type *target = ms_pointer_tenure(type) ? ms_type_pointee(type) : NULL;
    *has_moved = target && target->size;
    return *has_moved ? ms_operand_follow(ops, operand) : NULL;
}

ms_error *ms_operand_see_through(const ms_operators *ops, ms_operand *operand)
{
    bool has_moved = ms_operand_implies_steps(operand);
    for (unsigned i = 0; has_moved && i < LAYER_LIMIT; i++)
        MS_TRY(go_inside(ops, operand, &has_moved));
    return NULL;
}

static ms_error *complain_of_variant(const ms_operators *ops, const ms_operand *operand,
                                     const char *label)
{
    const char *problem = ms_arena_format(ops->arena, "is %s here", label);
    return problem ? ms_operand_complain(ops, operand, MS_ERROR_OTHER, problem) : &ms_no_memory;
}

ms_error *ms_operand_star(const ms_operators *ops, ms_operand *operand)
{
    ms_contents contents;
    while (unwrap(ops, operand))
        continue;
    if (ms_value_is_container(ms_operand_value_type(ops, operand)))
        return NULL;
    if (read_contents(ops, operand, &contents) && contents.label)
        return complain_of_variant(ops, operand, contents.label);
    bool is_shared = ms_pointer_tenure(operand->object.type) == MS_TENURE_SHARES;
    MS_TRY(ms_operand_follow(ops, operand));
    if (is_shared)
        unwrap(ops, operand);
    return NULL;
}

/* A tuple's fields also go by the compiler's names: "__1". */
static bool find_field(const ms_part *record, const char *name, ms_part *out)
{
    bool is_numbered = ms_starts_with(name, "__") && ms_type_is_tuple(record->type);
    ms_member member;
    name += is_numbered ? 2 : 0;
    if (!ms_type_is_record(record->type) || !ms_type_find_member(record->type, name, &member))
        return false;
    *out = (ms_part){member.type, record->address + member.offset,
                     .step = {MS_STEP_MEMBER, member.name, .language = MS_LANGUAGE_RUST}};
    return true;
}

/* An enum's members are its live variant, and that one's fields. */
static ms_error *take_from_enum(const ms_operators *ops, ms_operand *operand, const char *name,
                                bool *is_found)
{
    ms_part whole = ms_object_part(&operand->object), part;
    ms_contents contents;
    if (!ms_rust_variants(whole.type) || !read_contents(ops, operand, &contents))
        return NULL;
    if ((*is_found = find_field(&whole, name, &part))) {
        bool is_live = strcmp(name, contents.label) == 0 || strcmp(name, MS_RUST_TAG) == 0;
        return is_live ? ms_operand_step(ops, operand, &part)
                       : complain_of_variant(ops, operand, contents.label);
    }
    if (!(*is_found = contents.part.step.kind && find_field(&contents.part, name, &part)))
        return NULL;
    MS_TRY(ms_operand_step(ops, operand, &contents.part));
    return ms_operand_step(ops, operand, &part);
}

static ms_error *take_member(const ms_operators *ops, ms_operand *operand, const char *name,
                             bool may_be_private, bool *is_found)
{
    ms_part whole = ms_object_part(&operand->object), part;
    MS_TRY(take_from_enum(ops, operand, name, is_found));
    if (*is_found || !operand->has_address ||
        (ms_operand_value_type(ops, operand) && !may_be_private))
        return NULL;
    *is_found = find_field(&whole, name, &part);
    return *is_found ? ms_operand_step(ops, operand, &part) : NULL;
}

static bool is_raw_pointer(const ms_type *type)
{
    return type->kind == MS_TYPE_POINTER && !ms_pointer_tenure(type);
}

/* Leaves `operand` as deep as it got. A member is found behind one raw pointer too. */
static ms_error *search(const ms_operators *ops, ms_operand *operand, const char *name,
                        bool may_be_private, bool *is_found)
{
    bool has_moved = true, has_followed = false;
    for (unsigned i = 0; has_moved && i < LAYER_LIMIT; i++) {
        MS_TRY(take_member(ops, operand, name, may_be_private, is_found));
        if (*is_found)
            break;
        if (is_raw_pointer(operand->object.type) && !has_followed) {
            MS_TRY(ms_operand_follow(ops, operand));
            has_followed = true;
        } else {
            MS_TRY(go_inside(ops, operand, &has_moved));
        }
    }
    return NULL;
}

ms_error *ms_operand_implied_member(const ms_operators *ops, ms_operand *operand, const char *name)
{
    ms_operand inner = *operand, outer = *operand;
    bool is_found = false;
    ms_error *error = search(ops, &inner, name, false, &is_found);
    if (!is_found) {
        ms_error *second = search(ops, &outer, name, true, &is_found);
        ms_error_free(is_found ? error : second);
        error = is_found ? second : error;
        inner = is_found ? outer : inner;
    }
    *operand = inner;
    ms_contents contents;
    if (error || is_found)
        return error;
    if (!operand->has_address)
        return ms_operand_complain(ops, operand, MS_ERROR_OTHER,
                                   "is in registers here, so it has no memory");
    if (read_contents(ops, operand, &contents) && contents.label)
        return ms_error_wrap(complain_of_variant(ops, operand, contents.label),
                             "there is no member named '%s'", name);
    return ms_fail("'%s' has no member named '%s'", operand->object.type->name, name);
}

ms_error *ms_operand_state(const ms_operators *ops, ms_operand *operand, const char *method,
                           bool *is_found)
{
    bool has_moved = true;
    for (unsigned layer = 0; has_moved && layer < LAYER_LIMIT; layer++) {
        const ms_value_type *value = ms_operand_value_type(ops, operand);
        for (unsigned i = 0; value && i < value->state_count; i++) {
            ms_part state = value->states[i];
            state.address += operand->object.range.start;
            if ((*is_found = strcmp(state.step.name, method) == 0))
                return ms_operand_step(ops, operand, &state);
        }
        MS_TRY(go_inside(ops, operand, &has_moved));
    }
    return NULL;
}

static ms_error *read_piece(const ms_operators *ops, const char *name, const char *field,
                            ms_operand *out, uint64_t *value)
{
    ms_variable variable;
    const char *whole = ms_arena_format(ops->arena, "%s.%s", name, field);
    MS_TRY(whole ? ms_find_local(ms_snapshot_selected_frame(ops->scope->layout), whole, &variable)
                 : &ms_no_memory);
    *out = (ms_operand){{variable.range, .name = whole, .type = variable.type},
                        variable.has_address,
                        variable.value};
    return ms_operand_value(ops, out, value);
}

static bool ends_in_slice(const ms_type *type)
{
    const ms_type *last = type->member_count ? type->members[type->member_count - 1].type : NULL;
    return last && last->kind == MS_TYPE_ARRAY && !last->count;
}

ms_error *ms_operand_split_slice(const ms_operators *ops, const char *name, ms_operand *out)
{
    ms_operand pointer, length;
    uint64_t address, count;
    MS_TRY(read_piece(ops, name, "data_ptr", &pointer, &address));
    MS_TRY(read_piece(ops, name, "length", &length, &count));
    const ms_type *element = ms_type_pointee(pointer.object.type);
    /* The length may also be that of a struct's last member. */
    if (!ms_operand_implies_steps(&pointer) || !element || ends_in_slice(element))
        return ms_fail_as(MS_ERROR_NOT_FOUND, "'%s' is no slice", name);
    ms_part elements = {.address = address};
    MS_TRY(ms_types_array_of(element->table, element, count, &elements.type));
    *out = (ms_operand){.object.name = name};
    return ms_operand_step(ops, out, &elements);
}

ms_error *ms_select_parameter_target(const ms_scope *scope, const ms_resolved *resolved,
                                     ms_arena *arena, const char **word)
{
    const ms_type *type = resolved->object.type;
    const ms_local *local = ms_local_named(ms_snapshot_selected_frame(scope->layout), *word);
    if (!type || type->language != MS_LANGUAGE_RUST || !ms_rust_tenure(type, NULL) ||
        (resolved->has_address && !(local && local->is_parameter)))
        return NULL;
    MS_LEND_LAYOUT(scope->memory, scope->layout);
    const ms_value_type *value = ms_value_type_of(type, scope->memory->platform);
    ms_part target = ms_object_part(&resolved->object);
    ms_cursor cursor;
    if (!ms_value_is_container(value))
        *word = type->kind == MS_TYPE_POINTER ||
                        ms_value_look_through(&target, scope->memory, NULL, &target)
                    ? ms_arena_format(arena, "*%s", *word)
                    : *word;
    else if (ms_cursor_open(&cursor, value, scope->memory, target.address) && cursor.size)
        *word = ms_arena_format(arena, "%s[0]@%" PRIu64, *word, cursor.size);
    return *word ? NULL : &ms_no_memory;
}
