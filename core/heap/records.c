/*
 * Adding nodes, each only once. Most blocks hold one object, which the block's own entry records.
 * All other nodes are "loose": hashed while the walk goes on, and sorted out by overlaps.c.
 */
#include "core/heap/internal.h"

ms_range ms_record_range(const ms_graph *graph, const ms_record *record)
{
    uint64_t size = ms_record_layout(graph, record)->type->size;
    if (ms_record_is_array(record) && __builtin_mul_overflow(size, (uint64_t)record->count, &size))
        size = 0;
    if (record->edge == MS_EDGE_ENTRY)
        size += ms_record_head(record) + (record->count >> MS_HEAD_BITS);
    if (record->edge == MS_EDGE_STORAGE)
        size = record->count;
    if (record->edge == MS_EDGE_VIA)
        size = 0;
    return (ms_range){record->address, record->address + size};
}

uint64_t ms_record_known_end(const ms_graph *graph, const ms_record *record)
{
    if (!record->is_guess)
        return UINT64_MAX;
    uint64_t count = ms_record_has_length(record) ? record->ordinal : 0;
    return record->address + count * ms_record_layout(graph, record)->type->size;
}

static bool is_plain_object(const ms_record *record)
{
    return record->edge <= MS_EDGE_REFERENCE || ms_record_is_whole_node(record);
}

/* A claim with other evidence is another node, so that the first need not be the best. */
static bool is_same(const ms_record *a, const ms_record *b)
{
    if (a->address != b->address || a->layout != b->layout || a->is_barred != b->is_barred)
        return false;
    return (is_plain_object(a) && is_plain_object(b)) ||
           (a->edge == b->edge && a->length_kind == b->length_kind &&
            a->is_described == b->is_described);
}

static ms_node_id *find_slot(const ms_graph *graph, const ms_record *record)
{
    size_t mask = graph->loose.capacity - 1;
    uint64_t hash = (record->address + ((uint64_t)record->layout << 48)) * 0x9e3779b97f4a7c15U;
    for (size_t i = hash >> 32;; i++) {
        ms_node_id *slot = &graph->loose.slots[i & mask];
        if (!*slot || is_same(&graph->records.items[*slot], record))
            return slot;
    }
}

static ms_error *make_room(ms_graph *graph)
{
    size_t capacity = graph->loose.capacity;
    if ((graph->loose.count + 2) * 2 <= capacity)
        return NULL;
    ms_node_id *slots = calloc(ms_max(capacity * 2, 1024), sizeof *slots);
    if (!slots)
        return &ms_no_memory;
    MS_AUTO_FREE ms_node_id *old = graph->loose.slots;
    graph->loose.slots = slots;
    graph->loose.capacity = ms_max(capacity * 2, 1024);
    for (size_t i = 0; i < capacity; i++)
        if (old[i])
            *find_slot(graph, &graph->records.items[old[i]]) = old[i];
    return NULL;
}

static ms_error *append(ms_graph *graph, const ms_record *record, ms_node_id *out)
{
    if (graph->records.count >> MS_NODE_BITS)
        return ms_fail("the heap has too many objects to name; narrow the diff, or use --raw");
    *out = (ms_node_id)graph->records.count;
    return MS_APPEND(&graph->records, *record);
}

static ms_error *add_loose(ms_graph *graph, const ms_record *record, ms_block_use *use,
                           ms_node_id *out)
{
    MS_TRY(make_room(graph));
    if (use && !use->is_shared) {
        use->is_shared = true;
        *find_slot(graph, &graph->records.items[use->first]) = use->first;
        graph->loose.count++;
    }
    ms_node_id *slot = find_slot(graph, record);
    if (*slot) {
        graph->records.items[*slot].is_shared = true;
        return NULL;
    }
    MS_TRY(append(graph, record, out));
    *slot = *out;
    graph->loose.count++;
    return NULL;
}

/* A pointer into the middle of a block, such as a cursor, says little about whose block it is.
 * Of two that are level, the later is better only if it suggests an array. */
static bool is_better_via(const ms_graph *graph, const ms_record *record, const ms_block_use *use)
{
    const ms_record *best = &graph->records.items[use->via];
    return !use->via || record->address < best->address ||
           (record->address == best->address && best->edge == MS_EDGE_VIA && record->may_repeat);
}

static ms_error *add_to_block(ms_graph *graph, const ms_record *record, const ms_block *block,
                              ms_block_use *use, ms_node_id *out)
{
    ms_record *first = use->first ? &graph->records.items[use->first] : NULL;
    if (first && record->edge == MS_EDGE_VIA)
        return is_better_via(graph, record, use) ? append(graph, record, out) : NULL;
    if (first && is_same(first, record)) {
        first->is_shared = true;
        return NULL;
    }
    if (record->edge != MS_EDGE_VIA && record->address == block->range.start)
        use->has_record |= ms_type_is_record(ms_record_layout(graph, record)->type);
    if (first && first->edge != MS_EDGE_VIA)
        return add_loose(graph, record, use, out);
    MS_TRY(append(graph, record, out));
    use->first = *out;
    return NULL;
}

ms_error *ms_graph_add(ms_graph *graph, const ms_record *record, const ms_block *block,
                       ms_node_id *out)
{
    *out = 0;
    if (!block)
        return add_loose(graph, record, NULL, out);
    ms_block_use *use = &graph->uses[block - graph->blocks->all.items];
    MS_TRY(add_to_block(graph, record, block, use, out));
    if (*out && is_better_via(graph, record, use))
        use->via = *out;
    return NULL;
}
