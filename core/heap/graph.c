#include "core/heap/internal.h"
#include "core/types/scalar.h"

ms_error *ms_graph_create_with(const ms_blocks *blocks, ms_address_map *address_map,
                               const ms_objects *roots, const ms_graph_old_side *old,
                               ms_graph_options options, ms_work *work, ms_graph **out)
{
    MS_AUTO(ms_graph_drop) ms_graph *graph = calloc(1, sizeof *graph);
    if (!graph)
        return &ms_no_memory;
    *graph = (ms_graph){.blocks = blocks,
                        .snapshot = blocks->snapshot,
                        .address_map = address_map,
                        .work = work,
                        .memory = ms_memory_as_space(&blocks->snapshot->host),
                        .layouts.snapshot = blocks->snapshot,
                        .old = old,

                        .options = options,
                        .uses = calloc(blocks->all.count + 1, sizeof *graph->uses)};
    if (!graph->uses)
        return &ms_no_memory;
    graph->runtime = ms_runtime_of(&graph->memory.space);
    if (old)
        graph->old_memory = ms_memory_as_space(&old->blocks->snapshot->host);
    /* Untouched room costs nothing, and saves moving the records as they grow. */
    MS_TRY(MS_RESERVE(&graph->records, blocks->all.count + 1024));
    MS_TRY(MS_APPEND(&graph->records, (ms_record){0}));
    unsigned word = blocks->snapshot->host.platform.pointer_size;
    if (word == 4 || word == 8)
        MS_TRY(ms_graph_walk(graph, roots));
    *out = MS_TAKE(graph);
    return NULL;
}

ms_error *ms_graph_create(const ms_blocks *blocks, ms_address_map *address_map,
                          const ms_objects *roots, const ms_graph_old_side *old, ms_work *work,
                          ms_graph **out)
{
    return ms_graph_create_with(blocks, address_map, roots, old, (ms_graph_options){0}, work, out);
}

bool ms_graph_is_whole(const ms_graph *graph)
{
    return !graph->idle.has_any;
}

void ms_graph_free(ms_graph *graph)
{
    ms_layouts_free(&graph->layouts);
    ms_arena_free(&graph->arena);
    ms_array_free(&graph->records);
    ms_array_free(&graph->roots);
    ms_array_free(&graph->dangling);
    ms_array_free(&graph->slot_keys);
    ms_array_free(&graph->holders.dead);
    ms_array_free(&graph->holders.were_dead);
    ms_array_free(&graph->spans);
    ms_array_free(&graph->moves);
    ms_array_free(&graph->faults);
    ms_array_free(&graph->pool_owners);
    ms_array_free(&graph->keys);
    free(graph->idle.pages);
    free(graph->uses);
    free(graph->loose.slots);
    free(graph);
}

static ms_node_kind kind_of(ms_edge edge)
{
    switch (edge) {
    case MS_EDGE_ROOT:
        return MS_NODE_ROOT;
    case MS_EDGE_STORAGE:
        return MS_NODE_STORAGE;
    case MS_EDGE_VIA:
        return MS_NODE_VIA;
    case MS_EDGE_DANGLING:
        return MS_NODE_DANGLING;
    default:
        return MS_NODE_OBJECT;
    }
}

static uint64_t source_of(const ms_graph *graph, const ms_record *record)
{
    return record->parent ? ms_record_base(&graph->records.items[record->parent]) + record->offset
                          : 0;
}

/* How many elements it has; 0 if it is no array. */
static uint64_t count_of(const ms_graph *graph, const ms_record *record)
{
    const ms_type *type = ms_record_layout(graph, record)->type;
    if (record->edge == MS_EDGE_DANGLING && ms_type_is_scalar(type))
        return record->count / type->size;
    return ms_record_is_array(record) ? record->count : 0;
}

/* The record counts their bytes, and only the container knows how many bits those hold. */
static ms_error *type_bits(ms_graph *graph, ms_node_id id, ms_node *node)
{
    const ms_type *container = ms_graph_container(graph, id);
    ms_space *space = &graph->memory.space;
    ms_cursor cursor;
    ms_part bits;
    if (!container ||
        !ms_cursor_open(&cursor, ms_value_type_of(container, space->platform), space, node->source))
        return NULL;
    MS_TRY(ms_cursor_bits(&cursor, &bits));
    node->type = bits.type;
    return NULL;
}

ms_error *ms_graph_node(ms_graph *graph, ms_node_id id, ms_node *out)
{
    const ms_record *record = &graph->records.items[id];
    *out = (ms_node){
        .kind = kind_of(record->edge),
        .range = {ms_record_base(record), ms_record_range(graph, record).end},
        .start = record->address,
        .end = ms_record_range(graph, record).end,
        .source = source_of(graph, record),
        .in_container = record->edge >= MS_EDGE_ELEMENTS && record->edge != MS_EDGE_USE_COUNT &&
                        !ms_record_is_whole_node(record),
        .known_end = record->is_disputed ? 0 : ms_record_known_end(graph, record),
        .old = ms_graph_old_range(graph, id),
        .old_source = ms_graph_old_address(graph, record->parent, source_of(graph, record)),
        .may_repeat = record->may_repeat,
        .is_derived = record->is_derived,
        .is_tail = record->edge == MS_EDGE_TAIL,
        .is_described = record->is_described,
        .is_certain = record->is_certain};
    if (out->kind == MS_NODE_STORAGE || out->kind == MS_NODE_VIA)
        return NULL;
    out->type = ms_record_layout(graph, record)->type;
    uint64_t count = count_of(graph, record);
    if (out->type->bit && record->edge == MS_EDGE_ELEMENTS)
        MS_TRY(type_bits(graph, id, out));
    else if (count)
        MS_TRY(ms_types_array_of(ms_module_set_types(graph->snapshot->module_set), out->type, count,
                                 &out->type));
    out->range.end = out->range.start + out->type->size;
    return NULL;
}

ms_node_id ms_graph_find_dangling(const ms_graph *graph, uint64_t address)
{
    MS_EACH (id, &graph->dangling) {
        const ms_record *record = &graph->records.items[*id];
        uint64_t size = ms_record_layout(graph, record)->type->size;
        if (address - record->address < size * ms_max(count_of(graph, record), 1))
            return *id;
    }
    return 0;
}

typedef struct {
    ms_error *(*take)(void *context, ms_graph_pointer pointer);
    void *context;
} pointer_taker;

static ms_error *give_pointer(ms_graph *graph, void *context, const ms_pointer_site *site,
                              uint64_t value)
{
    const pointer_taker *taker = context;
    return taker->take(taker->context, (ms_graph_pointer){site->node, site->address, value,
                                                          ms_site_marks_end(graph, site)});
}

ms_error *ms_graph_each_pointer(ms_graph *graph,
                                ms_error *(*take)(void *context, ms_graph_pointer pointer),
                                void *context)
{
    ms_scanner scanner = {.pointer = give_pointer, .context = &(pointer_taker){take, context}};
    for (ms_node_id id = 1; id < graph->records.count; id++) {
        MS_TRY(ms_work_poll(graph->work));
        MS_TRY(ms_graph_scan(graph, id, &scanner));
    }
    return NULL;
}

ms_error *ms_graph_name_pointer(ms_graph *graph, ms_graph_pointer pointer, ms_path_style style,
                                ms_text *name, ms_object *out)
{
    uint64_t offset = pointer.address - ms_record_base(&graph->records.items[pointer.node]);
    return ms_graph_site(graph, pointer.node, offset, style, name, out);
}

const ms_graph_faults *ms_graph_faults_of(const ms_graph *graph)
{
    return &graph->faults;
}

const ms_graph_pool_owners *ms_graph_pool_owners_of(const ms_graph *graph)
{
    return &graph->pool_owners;
}
