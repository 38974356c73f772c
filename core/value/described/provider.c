/* Descriptions as a value provider: a type with rules is a wrapper around its described copy. */
#include "core/value/described/compiled.h"

static const ms_type *apply(ms_binding *bindings, const ms_type *type, const char *variable)
{
    const ms_type *described = NULL;
    if (bindings)
        ms_swallowed_note_error(ms_apply_rules(bindings, type, variable, NULL, &described));
    return described;
}

static bool recognise(const ms_type *type, ms_platform platform, ms_arena *arena,
                      ms_value_type *out)
{
    (void)platform;
    (void)arena;
    /* Only a tag or a typedef can be a subject. */
    if (!type->scope || (!ms_type_is_record(type) && type->canonical == ms_type_declared(type)))
        return false;
    *out = (ms_value_type){MS_VALUE_WRAPPER, .is_described = true,
                           .element = apply(ms_bindings_of(type->table, type->scope), type, NULL)};
    return out->element;
}

const ms_value_provider ms_described_provider = {.recognise = recognise};

const ms_type *ms_described_variable(ms_module *module, const char *name, const ms_type *type)
{
    ms_binding *bindings = type ? ms_bindings_of(type->table, ms_module_type_scope(module)) : NULL;
    if (!bindings)
        return type;
    for (const ms_variable_type *known = bindings->variables; known; known = known->next)
        if (known->declared == type && strcmp(known->name, name) == 0)
            return known->described;
    ms_arena *arena = ms_types_arena(type->table);
    ms_variable_type added = {name, type, apply(bindings, type, name), bindings->variables};
    if (!added.described)
        return type;
    added.name = ms_arena_string(arena, name);
    const ms_variable_type *kept = added.name ? ms_arena_copy(arena, &added, sizeof added) : NULL;
    bindings->variables = kept ? kept : bindings->variables;
    return added.described;
}
