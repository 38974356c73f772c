/* The roots and the references of a language with a runtime: see core/value/runtime.h. */
#include <xxhash.h>

#include "core/heap/internal.h"
#include "core/heap/origin.h"

bool ms_graph_is_of_runtime(const ms_graph *graph, ms_node_id id)
{
    return id < graph->first_of_c;
}

bool ms_graph_is_runtime_block(const ms_graph *graph, const ms_block *block)
{
    ms_node_id id =
        graph->runtime && block ? graph->uses[block - graph->blocks->all.items].first : 0;
    const ms_record *first = &graph->records.items[id];
    return id && id < graph->first_of_c && first->edge != MS_EDGE_VIA &&
           first->edge != MS_EDGE_SHAPED && first->is_certain;
}

/* An object is named once: a dict may also be where another object keeps its attributes. */
static bool is_claimed(const ms_graph *graph, const ms_block *block)
{
    ms_node_id first = block ? graph->uses[block - graph->blocks->all.items].first : 0;
    const ms_record *record = &graph->records.items[first];
    return first && record->edge != MS_EDGE_VIA &&
           !(record->edge == MS_EDGE_ROOT && graph->roots.items[record->ordinal].given);
}

/* A scalar that took the place of another is one change of value, whatever their types are. */
static ms_range find_old(ms_graph *graph, const ms_runtime_object *new, uint64_t old_value)
{
    ms_space *space = &graph->old_memory.space;
    ms_runtime *runtime = old_value ? ms_runtime_of(space) : NULL;
    ms_runtime_object old;
    if (!runtime || !runtime->ops->object(runtime, space, old_value, &old) || !old.part.type)
        return (ms_range){0};
    bool takes_place =
        graph->old->is_same_process && old.part.address == new->part.address &&old.nature ==
                                           MS_OBJECT_SCALAR &&new->nature == MS_OBJECT_SCALAR;
    ms_range room = ms_graph_old_room(graph, old.part.address);
    if (takes_place && ms_range_size(room))
        return ms_part_range(&new->part);
    return old.part.type == new->part.type ? room : (ms_range){0};
}

/* A module goes by its own name, and not by that of one that imports it. */
static bool has_own_root(ms_graph *graph, uint64_t module)
{
    const ms_runtime_variables *variables;
    uint64_t target;
    ms_swallowed_note_error(
        graph->runtime->ops->variables(graph->runtime, &graph->memory.space, &variables));
    MS_EACH (variable, variables)
        if (variable->is_scope &&
            ms_memory_read_pointer(&graph->snapshot->host, variable->address, &target) &&
            target == module)
            return true;
    return false;
}

ms_error *ms_graph_follow_reference(ms_graph *graph, const ms_pointer_site *site, uint64_t value,
                                    uint64_t old_value, const ms_target_room *room)
{
    const ms_block *block = room->block;
    ms_runtime_object object;
    ms_layout *layout = site->layout;
    ms_node_id id;
    if (!graph->runtime || (block && ms_block_is_free(block)) || is_claimed(graph, block))
        return NULL;
    bool is_typed =
        graph->runtime->ops->object(graph->runtime, &graph->memory.space, value, &object) &&
        object.part.type && ms_part_range(&object.part).end <= value + room->size &&
        (!block || object.part.address >= block->range.start);
    if (is_typed && object.nature == MS_OBJECT_MODULE &&
        graph->records.items[site->node].edge != MS_EDGE_ROOT && has_own_root(graph, value))
        return NULL;
    if (is_typed)
        MS_TRY(ms_layout_of(&graph->layouts, object.part.type, &layout));
    else if (!block)
        return NULL;
    ms_record record = ms_record_from(graph, site, is_typed ? MS_EDGE_REFERENCE : MS_EDGE_VIA,
                                      is_typed ? object.part.address : value, layout);
    record.is_certain = is_typed && !object.is_foreign;
    MS_TRY(ms_graph_add(graph, &record, block, &id));
    return ms_graph_set_old(graph, id,
                            is_typed ? find_old(graph, &object, old_value)
                                     : ms_graph_old_room(graph, old_value));
}

static ms_error *find_old_variable(ms_graph *graph, ms_root *root)
{
    ms_space *space = &graph->old_memory.space;
    ms_runtime *runtime = graph->old ? ms_runtime_of(space) : NULL;
    ms_runtime_variable old = {0};
    if (runtime)
        MS_TRY(runtime->ops->lookup(runtime, space, root->variable->name, &graph->arena, &old));
    if (old.address)
        root->old = (ms_variable){
            runtime->reference, {old.address, old.address + runtime->reference->size}, true};
    return NULL;
}

ms_error *ms_graph_add_runtime_roots(ms_graph *graph, bool late)
{
    const ms_runtime_variables *variables;
    MS_TRY(graph->runtime->ops->variables(graph->runtime, &graph->memory.space, &variables));
    MS_EACH (variable, variables) {
        ms_root root = {.variable = variable};
        bool is_late =
            variable->is_remote || (graph->options.is_by_lifetime && !variable->is_scope);
        if (is_late != late)
            continue;
        MS_TRY(find_old_variable(graph, &root));
        MS_TRY(ms_graph_add_root(graph, root, graph->runtime->reference, variable->address));
    }
    return NULL;
}

bool ms_graph_needs_libraries(ms_graph *graph)
{
    const ms_delta *delta = graph->options.delta;
    if (!delta || !graph->old || graph->options.is_by_lifetime)
        return true;
    for (ms_range rest = MS_ALL_ADDRESSES;
         (rest.start = ms_delta_next((ms_delta *)delta, rest)) < rest.end;) {
        uint64_t address = rest.start;
        const ms_block *block = ms_blocks_find(graph->blocks, address);
        if (!block || block->state != MS_BLOCK_USED) {
            size_t next = MS_SEEK(&graph->blocks->all, address) + (block != NULL);
            rest.start = next < graph->blocks->all.count
                             ? graph->blocks->all.items[next].range.start
                             : rest.end;
            continue;
        }
        ms_range holds = block->range;
        ms_runtime_change change = {&graph->old_memory.space, &graph->memory.space, address, holds};
        if (!graph->uses[block - graph->blocks->all.items].first &&
            !graph->runtime->ops->is_noise(graph->runtime, &change, &holds))
            return true;
        rest.start = holds.end;
    }
    return false;
}

static ms_error *look_up(ms_graph *graph, const char *name, ms_runtime_variable *out)
{
    return ms_runtime_lookup(&graph->memory.space, name, &graph->arena, out);
}

/* Whether a bare name meant the same on the old side. `is_missing` is the answer if it meant
 * nothing. */
static ms_error *meant_the_same(ms_graph *graph, const char *bare, const ms_runtime_variable *now,
                                bool is_missing, bool *out)
{
    ms_runtime_variable old = {0};
    if (graph->old)
        MS_TRY(ms_runtime_lookup(&graph->old_memory.space, bare, &graph->arena, &old));
    *out = !graph->old || (old.address ? strcmp(old.name, now->name) == 0 : is_missing);
    return NULL;
}

ms_error *ms_graph_name_runtime_root(ms_graph *graph, ms_root *root)
{
    const ms_runtime_variable *own = root->variable;
    const ms_memory *memory = &graph->snapshot->host;
    ms_runtime_variable found = {0};
    uint64_t targets[2] = {0, 1};
    if (own->bare && (own->is_scope || (own->is_innermost && !graph->options.is_by_lifetime)))
        MS_TRY(look_up(graph, own->bare, &found));
    if (found.address && own->is_scope) {
        ms_memory_read_pointer(memory, found.address, &targets[0]);
        ms_memory_read_pointer(memory, own->address, &targets[1]);
    }
    bool is_bare = found.address == own->address || targets[0] == targets[1];
    if (is_bare)
        MS_TRY(meant_the_same(graph, own->bare, &found, !root->old.has_address, &is_bare));
    root->label = root->name = is_bare ? own->bare : own->name;
    return NULL;
}

ms_error *ms_graph_drop_scope(ms_graph *graph, const ms_root *root, ms_path *path,
                              const char **name)
{
    size_t count = 1 + (path->steps.count && path->steps.items->kind == MS_STEP_ENTRIES);
    if (!root->variable || !root->variable->is_scope || path->steps.count < count)
        return NULL;
    const ms_step *first = &path->steps.items[count - 1];
    if (first->kind != (count > 1 ? MS_STEP_MEMBER : MS_STEP_TEXT_KEY))
        return NULL;
    uint64_t hash = XXH3_64bits(first->name, strlen(first->name));
    ms_runtime_variable *known = &graph->recent_names[hash % MS_COUNT(graph->recent_names)];
    if (!known->bare || strcmp(known->bare, first->name) != 0) {
        const char *copy = ms_arena_string(&graph->arena, first->name);
        MS_TRY(copy ? look_up(graph, copy, known) : &ms_no_memory);
        known->bare = copy;
        bool is_same = false;
        if (known->scope)
            MS_TRY(meant_the_same(graph, copy, known,
                                  strcmp(known->scope, graph->runtime->main_scope) == 0, &is_same));
        known->scope = is_same ? known->scope : NULL;
    }
    if (!known->scope || strcmp(known->scope, root->variable->name) != 0)
        return NULL;
    *name = known->bare;
    path->steps.count -= count;
    memmove(path->steps.items, first + 1, path->steps.count * sizeof *first);
    return NULL;
}
