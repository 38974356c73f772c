#include "core/value/runtime.h"

#include "core/snapshot/names.h"
#include "core/value/cpython/cpython.h"
#include "core/value/shaped.h"

/* A copy of a snapshot shares the original's runtime, which is one of its read caches. */
static ms_runtime *find(ms_space *space)
{
    ms_snapshot *snapshot = space->layout ? (ms_snapshot *)space->layout->host.layout : NULL;
    if (!snapshot || snapshot->has_no_runtime)
        return NULL;
    if (!snapshot->runtime) {
        snapshot->runtime = ms_cpython_open(snapshot, space, &snapshot->has_no_runtime);
        snapshot->free_runtime = snapshot->runtime ? snapshot->runtime->destroy : NULL;
    }
    return snapshot->runtime;
}

ms_runtime *ms_runtime_of(ms_space *space)
{
    ms_runtime *runtime = find(space);
    return runtime && runtime->ops ? runtime : NULL;
}

const char *ms_runtime_note(ms_space *space)
{
    const ms_runtime *runtime = find(space);
    return runtime ? runtime->note : NULL;
}

bool ms_runtime_body(const ms_part *object, ms_part *out)
{
    for (uint32_t i = 0; object->type && i < object->type->member_count; i++) {
        if (!object->type->members[i].name) {
            *out = ms_part_child(object, i);
            return true;
        }
    }
    return false;
}

bool ms_runtime_is_own_member(ms_space *space, const char *name)
{
    const ms_runtime *runtime = ms_runtime_of(space);
    return runtime && strcmp(name, runtime->attributes) == 0;
}

bool ms_runtime_follow(ms_space *space, uint64_t address, ms_runtime_object *out)
{
    ms_runtime *runtime = ms_runtime_of(space);
    uint64_t pointer;
    return runtime && ms_space_read_pointer(space, address, &pointer) &&
           runtime->ops->object(runtime, space, pointer, out);
}

bool ms_runtime_holds(ms_space *space, uint64_t pointer, uint64_t address)
{
    ms_runtime *runtime = ms_runtime_of(space);
    ms_runtime_object object;
    if (!runtime || !runtime->ops->object(runtime, space, pointer, &object) || !object.part.type)
        return false;
    for (uint32_t i = 0; i < object.part.type->member_count; i++) {
        ms_part member = ms_part_child(&object.part, i);
        const ms_value_type *value = ms_value_type_of(member.type, space->platform);
        ms_cursor cursor;
        ms_range storage;
        if (!value || ms_value_is_shaped(value))
            continue;
        if (!ms_cursor_start(&cursor, value, space, member.address))
            return true;
        for (unsigned k = 0; ms_cursor_storage(&cursor, k, &storage); k++)
            if (ms_range_has(storage, address))
                return true;
    }
    return ms_range_has(ms_part_range(&object.part), address);
}

static ms_runtime *runtime_for(ms_space *space, const ms_type *type)
{
    return ms_type_is_of_runtime(type) && type->kind != MS_TYPE_ARRAY ? ms_runtime_of(space) : NULL;
}

bool ms_runtime_format(ms_space *space, const ms_part *part, size_t width, ms_text *out)
{
    ms_runtime *runtime = runtime_for(space, part->type);
    if (runtime)
        runtime->ops->format(runtime, space, part, width, out);
    return runtime;
}

bool ms_runtime_number(ms_space *space, const ms_part *part, ms_part *out)
{
    ms_runtime *runtime = runtime_for(space, part->type);
    return runtime && runtime->ops->number(runtime, space, part, out);
}

bool ms_runtime_literal(ms_space *space, uint64_t reference, ms_text *out)
{
    ms_runtime *runtime = ms_runtime_of(space);
    bool is_literal = runtime && runtime->ops->literal(runtime, space, reference, out);
    if (out->failed)
        ms_swallowed_note_no_memory();
    return is_literal && !out->failed;
}

static ms_error *is_taken(const ms_snapshot *snapshot, const char *name, bool *out)
{
    ms_variable local;
    ms_error *error = ms_find_local(ms_snapshot_selected_frame(snapshot), name, &local);
    *out = !error;
    ms_error_free(error);
    const ms_loaded_module *executable = ms_snapshot_executable(snapshot);
    MS_AUTO(ms_array_free) ms_symbol_list symbols = {0};
    if (executable)
        MS_TRY(ms_module_lookup(executable->module, name, &symbols));
    MS_EACH (symbol, &symbols) {
        const ms_type *type = NULL;
        if ((*symbol)->kind != MS_SYMBOL_FUNCTION && strcmp((*symbol)->name, name) == 0)
            MS_TRY(ms_module_symbol_type(executable->module, *symbol, &type));
        *out |= type != NULL;
    }
    return NULL;
}

ms_error *ms_runtime_lookup(ms_space *space, const char *name, ms_arena *arena,
                            ms_runtime_variable *out)
{
    ms_runtime *runtime = ms_runtime_of(space);
    bool is_of_c = false;
    *out = (ms_runtime_variable){0};
    if (runtime)
        MS_TRY(runtime->ops->lookup(runtime, space, name, arena, out));
    if (out->address)
        MS_TRY(is_taken(space->layout, name, &is_of_c));
    if (is_of_c)
        *out = (ms_runtime_variable){0};
    return NULL;
}
