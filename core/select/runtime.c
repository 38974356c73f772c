#include "core/select/runtime.h"

#include "core/select/operand.h"

bool ms_objects_have_runtime(const ms_objects *objects)
{
    MS_EACH (object, objects)
        if (ms_object_is_of_runtime(object))
            return true;
    return false;
}

ms_error *ms_ranges_remove_runtime_objects(ms_ranges *set, const ms_objects *objects)
{
    MS_EACH (object, objects)
        if (ms_object_is_of_runtime(object))
            MS_TRY(ms_ranges_subtract(set, &(ms_ranges){&object->range, 1, 1}));
    return NULL;
}

ms_error *ms_operand_runtime_variable(const ms_operators *ops, const char *name,
                                      ms_operand *operand, bool *found)
{
    ms_space *memory = ops->scope->memory;
    ms_runtime_variable variable = {0};
    if (memory)
        MS_TRY(ms_runtime_lookup(memory, name, ops->arena, &variable));
    if (!(*found = variable.address))
        return NULL;
    const ms_type *type = ms_runtime_of(memory)->reference;
    *operand = (ms_operand){.object = {.range = {variable.address, variable.address + type->size},
                                       .name = ms_arena_string(ops->arena, variable.name),
                                       .type = type},
                            .has_address = true};
    return operand->object.name ? NULL : &ms_no_memory;
}

static void become(ms_operand *operand, const ms_part *part)
{
    operand->object.type = part->type;
    operand->object.range = ms_part_range(part);
}

static ms_error *enter(const ms_operators *ops, ms_operand *operand)
{
    ms_runtime_object object;
    if (!ms_type_is_runtime_reference(operand->object.type))
        return NULL;
    if (!operand->has_address ||
        !ms_runtime_follow(ops->scope->memory, operand->object.range.start, &object))
        return ms_operand_complain(ops, operand, MS_ERROR_OTHER,
                                   "is unbound, or its memory is damaged or not saved");
    if (object.part.type) {
        become(operand, &object.part);
        return NULL;
    }
    const char *note = ms_runtime_note(ops->scope->memory);
    return ms_error_wrap(ms_fail("%s", note ? note : "only an extension's C code knows its layout"),
                         "cannot look into '%s'", operand->object.name);
}

ms_error *ms_operand_to_runtime_body(const ms_operators *ops, ms_operand *operand)
{
    if (!ms_type_is_runtime_reference(operand->object.type))
        return NULL;
    MS_TRY(enter(ops, operand));
    ms_part object = ms_object_part(&operand->object), body;
    ms_member attributes;
    if (ms_runtime_body(&object, &body) &&
        (body.type->kind == MS_TYPE_ARRAY || body.type->value_type))
        become(operand, &body);
    else if (ms_type_find_member(object.type, ms_runtime_of(ops->scope->memory)->attributes,
                                 &attributes))
        become(operand, &(ms_part){attributes.type, object.address + attributes.offset});
    else
        return ms_operand_complain(ops, operand, MS_ERROR_OTHER, "has no elements");
    return NULL;
}

ms_error *ms_operand_check_runtime_index(const ms_operators *ops, const ms_operand *operand,
                                         uint64_t *index)
{
    const ms_type *type = operand->object.type;
    ms_cursor cursor;
    if (!ms_type_is_of_runtime(type))
        return NULL;
    bool is_open = ms_cursor_open(&cursor, ms_operand_value_type(ops, operand), ops->scope->memory,
                                  operand->object.range.start);
    if (!is_open && type->kind != MS_TYPE_ARRAY)
        return NULL;
    uint64_t size = is_open ? cursor.size : type->count;
    *index += (int64_t)*index < 0 ? size : 0;
    return *index < size
               ? NULL
               : ms_operand_complain(ops, operand, MS_ERROR_OTHER, "has no element at that index");
}

ms_error *ms_operand_attribute(const ms_operators *ops, ms_operand *operand, const char *name)
{
    const ms_value_type *attributes = ms_operand_value_type(ops, operand);
    if (attributes && attributes->has_named_keys)
        return ms_error_wrap(ms_operand_lookup(ops, operand, attributes, name),
                             "no such attribute");
    MS_TRY(enter(ops, operand));
    const ms_runtime *runtime = ms_runtime_of(ops->scope->memory);
    ms_part object = ms_object_part(&operand->object);
    ms_member member;
    if (runtime && ms_type_find_member(object.type, runtime->attributes, &member) &&
        strcmp(name, runtime->attributes) != 0) {
        ms_operand entry = *operand;
        become(&entry, &(ms_part){member.type, object.address + member.offset});
        ms_error *error = ms_operand_lookup(ops, &entry, member.type->value_type, name);
        *operand = error ? *operand : entry;
        if (!error || error->code != MS_ERROR_NOT_FOUND)
            return error;
        ms_error_free(error);
    }
    if (ms_type_find_member(object.type, name, &member))
        return ms_operand_step(
            ops, operand,
            &(ms_part){member.type, object.address + member.offset,
                       .step = {MS_STEP_MEMBER, name, .language = object.type->language}});
    const char *problem = ms_arena_format(
        ops->arena, "has no attribute '%s' of its own; properties and methods are not run", name);
    return problem ? ms_operand_complain(ops, operand, MS_ERROR_OTHER, problem) : &ms_no_memory;
}

/* A bare name was the main module's when it was resolved, but here a nearer one may hide that. */
static ms_error *spell_again(ms_space *space, const ms_object *object, ms_arena *arena,
                             ms_text *out)
{
    const ms_runtime *runtime = ms_runtime_of(space);
    const char *first =
        ms_arena_format(arena, "%.*s", (int)strcspn(object->name, ".["), object->name);
    ms_runtime_variable variable;
    MS_TRY(first ? ms_runtime_lookup(space, first, arena, &variable) : &ms_no_memory);
    if (runtime && ms_is_identifier(first) &&
        !(variable.address && strcmp(variable.name, first) == 0))
        ms_text_format(out, "%s.", runtime->main_scope);
    ms_object_format(out, object);
    return ms_text_check(out);
}

ms_error *ms_object_find_again(const ms_snapshot *snapshot, const ms_object *object,
                               ms_arena *arena, ms_object *out)
{
    ms_memory_space memory = ms_memory_as_space(&snapshot->host);
    MS_AUTO(ms_selection_free) ms_selection scratch = {0};
    MS_AUTO(ms_text_free) ms_text word = {0};
    ms_resolved resolved;
    MS_TRY(spell_again(&memory.space, object, &scratch.arena, &word));
    ms_error *error =
        ms_resolve(&(ms_scope){snapshot, &memory.space}, word.data, &scratch, &resolved);
    if (error && error->code == MS_ERROR_NO_MEMORY)
        return error;
    bool is_found = !error && resolved.has_address && ms_object_is_of_runtime(&resolved.object);
    ms_error_free(error);
    *out = is_found ? resolved.object : (ms_object){0};
    return !is_found || (out->name = ms_arena_string(arena, out->name)) ? NULL : &ms_no_memory;
}

ms_error *ms_object_name_holder(const ms_runtime *runtime, const ms_object *object, ms_arena *arena,
                                const char **out)
{
    const char *name = object->name;
    size_t length = strlen(name);
    const char *step = strrchr(name, length && name[length - 1] == ']' ? '[' : '.');
    *out = step                     ? ms_arena_format(arena, "%.*s", (int)(step - name), name)
           : ms_is_identifier(name) ? runtime->main_scope
                                    : NULL;
    return step && !*out ? &ms_no_memory : NULL;
}
