/*
 * The variables of running frames, and the modules. A local is `function::name`. Where a function
 * has several calls under way, they count from the oldest, as `function#2::name`, so that a name
 * stays the same while further calls come and go.
 */
#include "core/value/cpython/internal.h"

enum {
    FRAME_LIMIT = 1 << 17,
    LOCAL_LIMIT = 1 << 16,
    VARIABLE_LIMIT = 1 << 20,
};

typedef struct {
    uint64_t address, code;
    const char *function;
    uint32_t order;   /* newer threads first, and in each the innermost frame */
    uint32_t number;  /* among its namesakes, from 1 */
    bool is_selected; /* its thread is */
    bool is_innermost;
} frame;
typedef MS_ARRAY(frame) frame_list;

uint64_t ms_py_local_count(ms_python *python, ms_space *space, uint64_t code)
{
    uint64_t names = ms_py_word(space, code + PY_CODE_LOCAL_NAMES);
    uint64_t count = ms_py_word(space, names + PY_OBJECT_LENGTH);
    bool fits = ms_py_is(python, space, code, MS_PY_CODE) &&
                ms_py_is(python, space, names, MS_PY_TUPLE) && count <= LOCAL_LIMIT;
    return fits ? count : 0;
}

const char *ms_py_local_name(ms_python *python, ms_space *space, uint64_t code, uint64_t index)
{
    uint64_t names = ms_py_word(space, code + PY_CODE_LOCAL_NAMES);
    const char *name =
        ms_py_string_copy(python, space, ms_word_in(space, names + PY_VARIABLE_SIZE, index));
    return name && ms_is_identifier(name) ? name : NULL;
}

/* "<lambda>" loses its brackets, which a WHAT could not have. */
static const char *name_function(ms_python *python, ms_space *space, uint64_t code)
{
    char *name = (char *)ms_py_string_copy(python, space, ms_py_word(space, code + PY_CODE_NAME));
    if (name && *name == '<') {
        name[strcspn(name, ">")] = '\0';
        name++;
    }
    return name && ms_is_identifier(name) ? name : "function";
}

static ms_error *add_frames(ms_python *python, ms_space *space, uint64_t thread, frame_list *out)
{
    const ms_snapshot *snapshot = python->runtime.snapshot;
    const ms_thread *selected = ms_snapshot_thread(snapshot, snapshot->thread);
    bool is_selected = selected && selected->id.tid == ms_py_word(space, thread + PY_THREAD_ID);
    for (ms_py_walk walk = {0};
         out->count < FRAME_LIMIT && ms_py_next_frame(python, space, thread, &walk);) {
        uint64_t code = ms_py_word(space, walk.at + PY_FRAME_CODE);
        MS_TRY(MS_APPEND(out, (frame){walk.at, code, name_function(python, space, code),
                                      (uint32_t)out->count, .is_selected = is_selected}));
    }
    return NULL;
}

/* A chunk starts with the one before it and its own size. */
static ms_error *add_chunks(ms_python *python, ms_space *space, uint64_t thread)
{
    uint64_t landmark = 0, at = ms_py_word(space, thread + PY_THREAD_CHUNK);
    for (uint64_t i = 0; at && python->chunks.count < FRAME_LIMIT && !ms_is_cycle(&landmark, i, at);
         i++, at = ms_py_word(space, at))
        MS_TRY(MS_APPEND(&python->chunks, (ms_range){at, at + 1}));
    return MS_APPEND(&python->chunks, (ms_range){thread, thread + 1});
}

static int compare_namesakes(const void *left, const void *right)
{
    const frame *a = left, *b = right;
    int order = strcmp(a->function, b->function);
    return order ? order : MS_ORDER(b->order, a->order);
}

static int compare_nearness(const void *left, const void *right)
{
    const frame *a = left, *b = right;
    return a->is_selected != b->is_selected ? MS_ORDER(b->is_selected, a->is_selected)
                                            : MS_ORDER(a->order, b->order);
}

static ms_error *find_frames(ms_python *python, ms_space *space, frame_list *out)
{
    for (ms_py_walk thread = {0}; ms_py_next_thread(python, space, &thread);) {
        MS_TRY(add_frames(python, space, thread.at, out));
        MS_TRY(add_chunks(python, space, thread.at));
    }
    MS_SORT(&python->chunks, ms_range_compare);
    MS_DROP_OVERLAPS(&python->chunks);
    MS_SORT(out, compare_namesakes);
    MS_EACH (next, out)
        next->number = next > out->items && strcmp(next[-1].function, next->function) == 0
                           ? next[-1].number + 1
                           : 1;
    MS_SORT(out, compare_nearness);
    return NULL;
}

static ms_error *add_of_frame(ms_python *python, const frame *owner, ms_runtime_variable variable)
{
    variable.name = owner->number > 1
                        ? ms_arena_format(&python->arena, "%s#%u::%s", owner->function,
                                          owner->number, variable.bare)
                        : ms_arena_format(&python->arena, "%s::%s", owner->function, variable.bare);
    return variable.name ? MS_APPEND(&python->variables, variable) : &ms_no_memory;
}

static ms_error *add_locals(ms_python *python, ms_space *space, const frame *owner)
{
    uint64_t kinds = ms_py_word(space, owner->code + PY_CODE_LOCAL_KINDS) + PY_BYTES_DATA;
    uint64_t count = ms_py_local_count(python, space, owner->code);
    for (uint64_t i = 0; i < count && python->variables.count < VARIABLE_LIMIT; i++) {
        ms_runtime_variable local = {owner->address + PY_FRAME_LOCALS + i * PY_WORD,
                                     .bare = ms_py_local_name(python, space, owner->code, i),
                                     .is_local = true, .is_innermost = owner->is_innermost};
        /* What a closure shares is in a cell. */
        uint64_t value = ms_py_word(space, local.address);
        if (ms_py_number(space, kinds + i, 1) & PY_LOCAL_IS_CELL &&
            ms_py_is(python, space, value, MS_PY_CELL))
            local.address = value + PY_OBJECT_SIZE;
        if (local.bare)
            MS_TRY(add_of_frame(python, owner, local));
    }
    return NULL;
}

static ms_error *find_modules(ms_python *python, ms_space *space, ms_runtime_variables *out)
{
    ms_py_table table;
    ms_py_entry entry;
    if (!ms_py_is(python, space, python->modules, MS_PY_DICT) ||
        !ms_py_table_of_dict(space, python->modules, &table))
        return NULL;
    for (uint64_t i = 0; out->count < LOCAL_LIMIT && ms_py_table_next(space, &table, &i, &entry);) {
        const char *name = ms_py_string_copy(python, space, ms_py_word(space, entry.key));
        if (!name || strpbrk(name, "\"'[]\\% ") ||
            !ms_py_is(python, space, ms_py_word(space, entry.value), MS_PY_MODULE))
            continue;
        ms_runtime_variable module = {
            entry.value, ms_arena_format(&python->arena, "sys.modules[\"%s\"]", name),
            ms_is_identifier(name) ? name : NULL, .is_scope = true, .is_remote = true};
        if (strcmp(name, python->runtime.main_scope) == 0)
            module.name = name;
        MS_TRY(module.name ? MS_APPEND(out, module) : &ms_no_memory);
    }
    return NULL;
}

static uint64_t dict_of(ms_python *python, ms_space *space, const ms_runtime_variable *scope)
{
    uint64_t object = ms_py_word(space, scope->address);
    return ms_py_is(python, space, object, MS_PY_MODULE)
               ? ms_py_word(space, object + PY_MODULE_DICT)
               : object;
}

static ms_error *take_module(ms_python *python, ms_runtime_variable *module)
{
    bool is_new = module->is_remote;
    module->is_remote = false;
    return is_new ? MS_APPEND(&python->variables, *module) : NULL;
}

/* Code that exec() runs, and the body of a class, have dicts that belong to no module. */
static ms_error *add_scopes(ms_python *python, ms_space *space, const frame *owner,
                            ms_runtime_variables *modules, uint64_t *last_globals)
{
    uint64_t globals = ms_py_word(space, owner->address + PY_FRAME_GLOBALS);
    uint64_t names = ms_py_word(space, owner->address + PY_FRAME_NAMESPACE);
    if (names != globals && ms_py_is(python, space, names, MS_PY_DICT) &&
        !(ms_py_number(space, owner->code + PY_CODE_FLAGS, 4) & PY_CODE_HAS_FAST_LOCALS))
        MS_TRY(add_of_frame(python, owner,
                            (ms_runtime_variable){owner->address + PY_FRAME_NAMESPACE,
                                                  .bare = "__locals__", .is_scope = true}));
    if (globals == *last_globals)
        return NULL;
    *last_globals = globals;
    MS_EACH (module, modules)
        if (dict_of(python, space, module) == globals)
            return take_module(python, module);
    return add_of_frame(python, owner,
                        (ms_runtime_variable){owner->address + PY_FRAME_GLOBALS,
                                              .bare = "__globals__", .is_scope = true});
}

static int compare_names(const void *left, const void *right)
{
    const ms_runtime_variable *const *a = left, *const *b = right;
    return strcmp((*a)->name, (*b)->name);
}

static ms_error *find_variables(ms_python *python, ms_space *space)
{
    MS_AUTO(ms_array_free) frame_list frames = {0};
    MS_AUTO(ms_array_free) ms_runtime_variables modules = {0};
    uint64_t last_globals = 0;
    python->variables.count = python->by_name.count = python->chunks.count = 0;
    MS_TRY(find_frames(python, space, &frames));
    MS_TRY(find_modules(python, space, &modules));
    MS_EACH (next, &frames) {
        next->is_innermost = next == frames.items;
        MS_TRY(add_locals(python, space, next));
        MS_TRY(add_scopes(python, space, next, &modules, &last_globals));
        if (next->is_innermost)
            python->innermost_count = python->variables.count;
    }
    MS_EACH (module, &modules)
        if (module->name == module->bare)
            MS_TRY(take_module(python, module));
    python->near_count = python->variables.count;
    MS_EACH (module, &modules)
        if (module->is_remote)
            MS_TRY(MS_APPEND(&python->variables, *module));
    MS_EACH (variable, &python->variables)
        MS_TRY(MS_APPEND(&python->by_name, variable));
    MS_SORT(&python->by_name, compare_names);
    return NULL;
}

ms_error *ms_py_variables(ms_runtime *runtime, ms_space *space, const ms_runtime_variables **out)
{
    ms_python *python = (ms_python *)runtime;
    uint64_t swallowed_errors = ms_swallowed_count();
    *out = &python->variables;
    if (!python->has_variables)
        MS_TRY(find_variables(python, space));
    python->has_variables = ms_swallowed_count() == swallowed_errors;
    return NULL;
}

static bool is_main(const ms_python *python, const ms_runtime_variable *variable)
{
    return strcmp(variable->name, python->runtime.main_scope) == 0;
}

static ms_error *look_in(ms_python *python, ms_space *space, const ms_runtime_variable *variable,
                         const char *name, ms_arena *arena, ms_runtime_variable *out)
{
    if (variable->is_local && strcmp(variable->bare, name) == 0)
        *out = *variable;
    if (!variable->is_scope)
        return NULL;
    uint64_t dict = dict_of(python, space, variable);
    uint64_t address = ms_py_dict_find(python, space, dict, name);
    if (!address)
        return NULL;
    *out = (ms_runtime_variable){address, name, name, variable->name};
    if (!is_main(python, variable))
        out->name = ms_arena_format(
            arena, dict == ms_py_word(space, variable->address) ? "%s[\"%s\"]" : "%s.%s",
            variable->name, name);
    return out->name ? NULL : &ms_no_memory;
}

/* A bare name is the running frame's, or else the main module's, a caller's, or a module. */
ms_error *ms_py_lookup(ms_runtime *runtime, ms_space *space, const char *name, ms_arena *arena,
                       ms_runtime_variable *out)
{
    ms_python *python = (ms_python *)runtime;
    const ms_runtime_variables *all;
    MS_TRY(ms_py_variables(runtime, space, &all));
    const ms_runtime_variable *wanted = &(ms_runtime_variable){.name = name};
    const ms_runtime_variable **found =
        all->count
            ? bsearch(&wanted, python->by_name.items, all->count, sizeof *found, compare_names)
            : NULL;
    *out = found ? **found : (ms_runtime_variable){0};
    if (found || !ms_is_identifier(name))
        return NULL;
    for (size_t i = 0; !out->address && i < python->innermost_count; i++)
        MS_TRY(look_in(python, space, &all->items[i], name, arena, out));
    for (int wants_main = 1; wants_main >= 0; wants_main--)
        for (size_t i = python->innermost_count; !out->address && i < python->near_count; i++)
            if (is_main(python, &all->items[i]) == wants_main)
                MS_TRY(look_in(python, space, &all->items[i], name, arena, out));
    for (size_t i = 0; !out->address && i < all->count; i++)
        if (all->items[i].is_scope && all->items[i].bare && strcmp(all->items[i].bare, name) == 0)
            *out = all->items[i];
    /* Every other module is named through this one. */
    if (out->address && strcmp(name, "sys") == 0 &&
        ms_py_is(python, space, ms_py_word(space, out->address), MS_PY_MODULE))
        out->name = name;
    return NULL;
}
