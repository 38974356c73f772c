#include "core/heap/list_ends.h"

#include "core/heap/owners.h"

enum {
    MEMBER_REACH = 1024, /* bytes of an object in which pointers are looked for */
    LINK_LIMIT = 8,
    RIVAL_LIMIT = 32,
    STEPS_PER_NODE = 16,
};

/* A pointer that may lead into the list. */
typedef struct {
    ms_node_id parent;
    uint64_t offset, address, value;
} rival;

typedef struct {
    ms_list_ends *ends;
    const char *name; /* of the struct that the links point at */
    rival rivals[RIVAL_LIMIT];
    size_t count;
    const rival *best;
    bool is_best_at_end;
} search;

void ms_list_ends_free(ms_list_ends *ends)
{
    ms_array_free(&ends->variables);
}

static bool take_step(ms_list_ends *ends)
{
    return ends->steps++ < (uint64_t)STEPS_PER_NODE * ends->graph->records.count + MEMBER_REACH;
}

/* The name of the struct that the part at `offset` points at. Null for one of an array. */
static const char *pointee_at(const ms_type *type, uint64_t offset)
{
    const ms_type *leaf;
    if (ms_type_first_offset(type, offset, &leaf) != offset || leaf->kind != MS_TYPE_POINTER)
        return NULL;
    const ms_type *pointee = ms_type_pointee(leaf);
    return pointee && pointee->kind == MS_TYPE_STRUCT ? pointee->canonical->name : NULL;
}

static bool is_link(const search *s, const ms_type *type, uint64_t offset)
{
    const char *name = pointee_at(type, offset);
    return name && strcmp(name, s->name) == 0;
}

static const ms_type *type_of(const ms_graph *graph, ms_node_id id)
{
    return ms_record_layout(graph, &graph->records.items[id])->type;
}

static void add_rival(search *s, ms_node_id parent, uint64_t offset)
{
    const ms_graph *graph = s->ends->graph;
    rival found = {parent, offset, ms_record_base(&graph->records.items[parent]) + offset};
    if (s->count < RIVAL_LIMIT &&
        ms_memory_read_pointer(&graph->snapshot->host, found.address, &found.value) && found.value)
        s->rivals[s->count++] = found;
}

static ms_error *add_variables(search *s, const ms_record *own)
{
    ms_list_ends *ends = s->ends;
    const ms_graph *graph = ends->graph;
    const ms_record *records = graph->records.items;
    for (ms_node_id id = 1; !ends->has_variables && id < graph->records.count; id++)
        if (records[id].edge == MS_EDGE_ROOT && type_of(graph, id)->kind == MS_TYPE_POINTER &&
            pointee_at(type_of(graph, id), 0))
            MS_TRY(MS_APPEND(&ends->variables, id));
    ends->has_variables = true;
    const ms_frame *frame = graph->roots.items[own->ordinal].frame;
    MS_EACH (id, &ends->variables)
        if (graph->roots.items[records[*id].ordinal].frame == frame &&
            is_link(s, type_of(graph, *id), 0))
            add_rival(s, *id, 0);
    return NULL;
}

/* Where the link at `forth` leads, if the one at `back` leads from there to `node`; or 0. */
static uint64_t follow(const ms_memory *memory, uint64_t node, uint64_t forth, uint64_t back)
{
    uint64_t next, returned;
    return ms_memory_read_pointer(memory, node + forth, &next) && next &&
                   ms_memory_read_pointer(memory, next + back, &returned) && returned == node
               ? next
               : 0;
}

static void offer(search *s, uint64_t node, bool is_end)
{
    for (const rival *each = s->rivals; each < s->rivals + s->count; each++) {
        if (each->value == node &&
            (!s->best ||
             (is_end != s->is_best_at_end ? is_end : each->address < s->best->address))) {
            s->best = each;
            s->is_best_at_end = is_end;
        }
    }
}

static ms_error *walk(search *s, uint64_t start, uint64_t forth, uint64_t back)
{
    const ms_graph *graph = s->ends->graph;
    const ms_memory *memory = &graph->snapshot->host;
    if (!follow(memory, start, forth, back) && !follow(memory, start, back, forth))
        return NULL;
    for (uint64_t node = start, next; node && take_step(s->ends); node = next == start ? 0 : next) {
        MS_TRY(ms_work_poll(graph->work));
        next = follow(memory, node, forth, back);
        offer(s, node, !next);
    }
    return NULL;
}

ms_error *ms_list_ends_choose(ms_list_ends *ends, ms_record *record)
{
    const ms_graph *graph = ends->graph;
    const ms_record *parent = &graph->records.items[record->parent];
    const ms_type *holder = type_of(graph, record->parent);
    const ms_type *node = ms_record_layout(graph, record)->type;
    uint64_t word = graph->snapshot->host.platform.pointer_size, links[LINK_LIMIT];
    if (record->edge != MS_EDGE_POINTER || !holder->size)
        return NULL;
    uint64_t own = ms_record_is_array(parent) ? record->offset % holder->size : record->offset;
    search s = {ends, pointee_at(holder, own)};
    size_t count = 0;
    for (uint64_t at = 0; s.name && at < ms_min(node->size, MEMBER_REACH); at += word)
        if (count < LINK_LIMIT && is_link(&s, node, at))
            links[count++] = at;
    if (count < 2)
        return NULL;
    if (holder->kind != MS_TYPE_POINTER) {
        for (uint64_t at = 0; at < ms_min(holder->size, MEMBER_REACH); at += word)
            if (is_link(&s, holder, at))
                add_rival(&s, record->parent, record->offset - own + at);
    } else if (parent->edge == MS_EDGE_ROOT) {
        MS_TRY(add_variables(&s, parent));
    }
    for (size_t forth = 0; s.count > 1 && forth < count; forth++)
        for (size_t back = 0; back < count; back++)
            if (forth != back)
                MS_TRY(walk(&s, record->address, links[forth], links[back]));
    if (s.best) {
        record->parent = s.best->parent;
        record->offset = s.best->offset;
    }
    return NULL;
}
