#include "core/heap/owners.h"

#include "core/base/hash.h"
#include "core/heap/internal.h"
#include "core/heap/list_ends.h"
#include "core/snapshot/local_names.h"
#include "core/value/text.h"

enum {
    DEPTH_LIMIT = 10, /* edges; what lies deeper shares one route */
    /* A path that is back at a type within so many edges is going through one structure. Further
     * apart, it may be one within another, so it takes a second return. */
    CYCLE_LIMIT = 3,
    RECENT_TURNS = 256,
    SHORT_TEXT_LIMIT = 256, /* bytes; a longer array of char may well be an arena */
    HEADER_LIMIT = 32,      /* bytes that may come before the elements of a block */
};

typedef struct route {
    struct route *parent;   /* null for a root */
    ms_record record;       /* of the first node that took it */
    uint64_t source_base;   /* where that node's parent is */
    const ms_type *pointee; /* the struct that its pointer declares, or null */
    unsigned depth;
    const char *name; /* once it has been asked for */
} route;

/* One edge out of a route. It has no padding, since it is a hash key. */
typedef struct {
    const route *from;
    uint64_t offset;
    uint32_t edge, layout;
} turn_key;

typedef struct {
    turn_key key;
    route *to;
    UT_hash_handle hh;
} turn;

struct ms_owners {
    ms_graph *graph;
    ms_arena arena;
    route **routes; /* by node; null until it is known */
    turn *turns, *recent[RECENT_TURNS];
    ms_node_ids climbed;
    const ms_type *character;
    ms_list_ends list_ends;
    bool is_joining; /* the turn that is being taken stands for another into the same list */
};

ms_error *ms_owners_create(ms_graph *graph, ms_owners **out)
{
    MS_AUTO(ms_owners_drop) ms_owners *owners = calloc(1, sizeof *owners);
    if (!owners || !(owners->routes = calloc(graph->records.count, sizeof(route *))))
        return &ms_no_memory;
    owners->graph = graph;
    owners->list_ends.graph = graph;
    MS_TRY(ms_types_builtin(ms_module_set_types(graph->snapshot->module_set), "char",
                            graph->snapshot->host.platform, &owners->character));
    *out = MS_TAKE(owners);
    return NULL;
}

void ms_owners_free(ms_owners *owners)
{
    HASH_CLEAR(hh, owners->turns);
    ms_arena_free(&owners->arena);
    ms_array_free(&owners->climbed);
    ms_list_ends_free(&owners->list_ends);
    free(owners->routes);
    free(owners);
}

uint64_t ms_type_first_offset(const ms_type *type, uint64_t offset, const ms_type **leaf)
{
    uint64_t first = offset;
    ms_part part = {type}, inner;
    for (; part.type->kind != MS_TYPE_UNION && ms_part_child_at(&part, offset, &inner);
         part = inner)
        if (part.type->kind == MS_TYPE_ARRAY)
            first -= inner.address - part.address;
    *leaf = part.type;
    return first;
}

static bool is_alike(const route *a, const route *b)
{
    if (ms_record_is_array(&a->record) != ms_record_is_array(&b->record))
        return false;
    /* Objects of several classes may follow each other in one list. */
    return a->record.layout == b->record.layout ||
           (a->pointee && b->pointee && a->record.edge == b->record.edge &&
            strcmp(a->pointee->canonical->name, b->pointee->canonical->name) == 0);
}

static bool has_struct(const ms_graph *graph, const ms_record *record)
{
    return record->edge != MS_EDGE_VIA && record->edge != MS_EDGE_STORAGE &&
           ms_record_layout(graph, record)->type->kind == MS_TYPE_STRUCT;
}

/* The route above `next` that it comes back to, or null. */
static route *find_return(const ms_graph *graph, const route *next)
{
    route *far = NULL;
    if (!has_struct(graph, &next->record) ||
        ms_type_is_of_runtime(ms_record_layout(graph, &next->record)->type))
        return NULL;
    for (route *above = next->parent; above->parent; above = above->parent) {
        if (!is_alike(above, next))
            continue;
        if (next->depth - above->depth <= CYCLE_LIMIT)
            return above;
        if (far)
            return far;
        far = above;
    }
    return NULL;
}

static ms_error *keep_route(ms_owners *owners, const route *made, route **out)
{
    *out = ms_arena_copy(&owners->arena, made, sizeof *made);
    return *out ? NULL : &ms_no_memory;
}

static ms_error *take_turn(ms_owners *owners, route *from, const ms_record *record, route **out);

/* A list that is held at both ends has one owner. `out` stays null if that is this pointer. */
static ms_error *join_other_end(ms_owners *owners, route *from, const ms_record *record,
                                route **out)
{
    ms_record best = *record;
    MS_TRY(ms_list_ends_choose(&owners->list_ends, &best));
    if (best.parent == record->parent && best.offset == record->offset)
        return NULL;
    if (best.parent != record->parent) {
        route **root = &owners->routes[best.parent];
        if (!*root)
            MS_TRY(keep_route(owners, &(route){NULL, owners->graph->records.items[best.parent]},
                              root));
        from = *root;
    }
    owners->is_joining = true;
    ms_error *error = take_turn(owners, from, &best, out);
    owners->is_joining = false;
    return error;
}

static ms_error *make_route(ms_owners *owners, route *from, const ms_record *record,
                            const ms_type *site, route **out)
{
    const ms_graph *graph = owners->graph;
    const ms_type *pointee = site->kind == MS_TYPE_POINTER ? ms_type_pointee(site) : NULL;
    route made = {from, *record, ms_record_base(&graph->records.items[record->parent]),
                  pointee && pointee->kind == MS_TYPE_STRUCT ? pointee : NULL, from->depth + 1};
    route *earlier = find_return(graph, &made);
    if (!earlier) {
        *out = NULL;
        if (made.pointee && !owners->is_joining)
            MS_TRY(join_other_end(owners, from, record, out));
        return *out ? NULL : keep_route(owners, &made, out);
    }
    if (earlier->record.layout == record->layout) {
        *out = earlier;
        return NULL;
    }
    /* As if the pointer of the earlier route had led to this class. */
    ms_record instead = earlier->record;
    instead.layout = record->layout;
    instead.address = record->address;
    return take_turn(owners, earlier->parent, &instead, out);
}

static ms_error *take_turn(ms_owners *owners, route *from, const ms_record *record, route **out)
{
    if (from->depth > DEPTH_LIMIT) {
        *out = from;
        return NULL;
    }
    const ms_record *parent = &owners->graph->records.items[record->parent];
    const ms_type *type = ms_record_layout(owners->graph, parent)->type, *site;
    uint64_t offset = ms_record_is_array(parent) ? record->offset % type->size : record->offset;
    turn_key key = {from, ms_type_first_offset(type, offset, &site), record->edge, record->layout};
    /* Each attribute is an owner. A name is one object, however many have it as a key. */
    uint64_t name;
    if (record->edge == MS_EDGE_SLOT && site->value_type && site->value_type->has_named_keys &&
        ms_memory_read_pointer(&owners->graph->snapshot->host,
                               owners->graph->slot_keys.items[record->count], &name))
        key.offset = name;
    turn **recent =
        &owners->recent[((uintptr_t)from / sizeof *from + key.offset + key.layout) % RECENT_TURNS];
    turn *known = *recent;
    if (!known || memcmp(&known->key, &key, sizeof key) != 0)
        HASH_FIND(hh, owners->turns, &key, sizeof key, known);
    if (!known) {
        if (!(known = ms_arena_alloc(&owners->arena, sizeof *known)))
            return &ms_no_memory;
        known->key = key;
        MS_TRY(make_route(owners, from, record, site, &known->to));
        HASH_ADD(hh, owners->turns, key, sizeof key, known);
        MS_TRY(ms_hash_check(&known->hh));
    }
    *recent = known;
    *out = known->to;
    return NULL;
}

static ms_error *route_of(ms_owners *owners, ms_node_id id, route **out)
{
    const ms_record *records = owners->graph->records.items;
    route **routes = owners->routes;
    owners->climbed.count = 0;
    for (ms_node_id at = id; at && !routes[at]; at = records[at].parent)
        MS_TRY(MS_APPEND(&owners->climbed, at));
    while (owners->climbed.count) {
        ms_node_id at = owners->climbed.items[--owners->climbed.count];
        MS_TRY(records[at].parent
                   ? take_turn(owners, routes[records[at].parent], &records[at], &routes[at])
                   : keep_route(owners, &(route){NULL, records[at]}, &routes[at]));
    }
    *out = routes[id];
    return NULL;
}

/* A local has one name, whichever frame is selected. */
static ms_error *qualify_local(ms_owners *owners, ms_record *record)
{
    ms_graph *graph = owners->graph;
    ms_root root = graph->roots.items[record->ordinal];
    if (!root.local || !root.frame->function)
        return NULL;
    const char *name = ms_local_name(root.frame, root.local, &owners->arena);
    root.label =
        name ? ms_arena_format(&owners->arena, "%s::%s", root.frame->function, name) : NULL;
    record->ordinal = (uint32_t)graph->roots.count;
    return root.label ? MS_APPEND(&graph->roots, root) : &ms_no_memory;
}

/* Appends nodes to the graph that follow the route without any detour. The last lies at `base`,
 * where it has the bytes that the next step was once taken from. */
static ms_error *lay_route(ms_owners *owners, const route *way, uint64_t base)
{
    ms_graph *graph = owners->graph;
    ms_record record = way->record;
    record.address += base - ms_record_base(&record);
    if (way->parent) {
        MS_TRY(lay_route(owners, way->parent, way->source_base));
        record.parent = (ms_node_id)graph->records.count - 1;
    } else {
        MS_TRY(qualify_local(owners, &record));
    }
    if (record.edge == MS_EDGE_POINTER) {
        record.ordinal = record.parent;
        record.count = 1;
    }
    return MS_APPEND(&graph->records, record);
}

static ms_error *name_route(ms_owners *owners, route *way)
{
    if (way->name)
        return NULL;
    ms_graph *graph = owners->graph;
    size_t records = graph->records.count, roots = graph->roots.count;
    const route *named = way->depth > DEPTH_LIMIT ? way->parent : way;
    MS_AUTO(ms_text_free) ms_text name = {0};
    ms_object object;
    ms_error *error = lay_route(owners, named, ms_record_base(&named->record));
    ms_node_id id = (ms_node_id)graph->records.count - 1;
    if (!error)
        error = named->parent && named->record.edge != MS_EDGE_ENTRY &&
                        named->record.edge != MS_EDGE_SLOT
                    ? ms_graph_source(graph, id, MS_PATH_OWNER, &name, &object)
                    : ms_graph_object(graph, id, MS_PATH_OWNER, &name, &object);
    graph->records.count = records;
    graph->roots.count = roots;
    MS_TRY(error);
    way->name =
        ms_arena_format(&owners->arena, "%s%s", ms_text_string(&name), named == way ? "" : "...");
    return way->name ? NULL : &ms_no_memory;
}

/* A pointer into a block gives it a type only if its object is most of the block. */
static void take_type(const ms_owners *owners, ms_node_id id, const ms_block *block,
                      ms_block_owner *out)
{
    ms_graph *graph = owners->graph;
    const ms_record *record = &graph->records.items[id];
    if (record->edge == MS_EDGE_STORAGE) {
        const ms_type *container = ms_graph_container(graph, id);
        const ms_value_type *value =
            container ? ms_value_type_of(container, graph->snapshot->host.platform) : NULL;
        if (!value)
            return;
        bool is_text = ms_value_is(value, MS_VALUE_TEXT);
        out->type = is_text && ms_value_character_size(value) == 1 ? owners->character
                    : is_text || ms_value_is_vector(value)         ? value->element
                                                                   : NULL;
        out->is_array = out->type;
        return;
    }
    if (record->edge == MS_EDGE_VIA)
        return;
    const ms_type *type = ms_record_layout(graph, record)->type;
    bool is_array = ms_record_is_array(record) || type->is_char;
    if (record->edge == MS_EDGE_SHAPED && type->axes) {
        type = ms_type_shaped_element(type);
        is_array = true;
    }
    if (record->address - block->range.start > (is_array ? HEADER_LIMIT : 0) &&
        2 * ms_range_size(ms_record_range(graph, record)) < ms_range_size(block->range))
        return;
    out->type = type;
    out->is_array = is_array;
    out->is_node = record->edge == MS_EDGE_ENTRY && !ms_record_is_whole_node(record);
    out->is_guess = record->is_disputed || (record->is_guess && !ms_record_has_length(record));
}

ms_error *ms_owners_find(ms_owners *owners, const ms_block *block, ms_block_owner *out)
{
    ms_graph *graph = owners->graph;
    ms_heap_owner found = ms_graph_find(graph, block->range.start);
    ms_node_id id = found.node ? found.node : found.via;
    *out = (ms_block_owner){0};
    if (!id)
        return NULL;
    route *way;
    MS_TRY(route_of(owners, id, &way));
    MS_TRY(name_route(owners, way));
    ms_node node;
    MS_TRY(ms_graph_node(graph, id, &node));
    out->owner = way->name;
    out->is_in_container = node.in_container;
    out->is_steady = ms_range_size(node.old) && node.old.start == node.start;
    take_type(owners, id, block, out);
    return NULL;
}

bool ms_is_past_object(const ms_graph *graph, const ms_block *block, uint64_t address)
{
    ms_node_id first = ms_graph_find(graph, block->range.start).node;
    const ms_record *record = &graph->records.items[first];
    if (!first || record->is_disputed || record->edge == MS_EDGE_VIA)
        return false;
    /* A plain struct may be the start of a larger one. */
    return (record->edge != MS_EDGE_STORAGE && ms_record_layout(graph, record)->type->is_char &&
            ms_range_size(block->range) <= SHORT_TEXT_LIMIT) ||
           (record->is_certain && !ms_graph_find(graph, address).node);
}

ms_error *ms_owners_name_word(ms_owners *owners, uint64_t address, const char **out)
{
    ms_graph *graph = owners->graph;
    ms_node_id id = ms_graph_find(graph, address).node;
    const ms_record *holder = &graph->records.items[id];
    *out = NULL;
    if (!id || holder->edge == MS_EDGE_STORAGE || address < ms_record_base(holder))
        return NULL;
    ms_record word = ms_record_from(graph, &(ms_pointer_site){id, address}, MS_EDGE_VIA, 0,
                                    ms_record_layout(graph, holder));
    route *way;
    MS_TRY(route_of(owners, id, &way));
    MS_TRY(take_turn(owners, way, &word, &way));
    MS_TRY(name_route(owners, way));
    *out = way->name;
    return NULL;
}
