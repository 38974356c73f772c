/*
 * Which node owns which bytes. Most blocks hold one object, which the block's own entry records.
 * All other nodes are "loose": hashed while the walk goes on, and then sorted. Where they overlap,
 * an object wins over its parts, and a guess gets only what nothing else claims. Nodes whose types
 * disagree are disputed; where each of two would be the whole block, the second is kept as a rival.
 */
#include "core/heap/internal.h"

ms_range ms_record_range(const ms_graph *graph, const ms_record *record)
{
    uint64_t size = ms_record_layout(graph, record)->type->size;
    if (ms_record_is_array(record) && __builtin_mul_overflow(size, (uint64_t)record->count, &size))
        size = 0;
    if (record->edge == MS_EDGE_ENTRY)
        size += record->count;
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

/* A claim with other evidence is another node, so that the first need not be the best. */
static bool is_same(const ms_record *a, const ms_record *b)
{
    return a->address == b->address && a->layout == b->layout && a->length_kind == b->length_kind &&
           a->is_barred == b->is_barred &&
           (a->edge == b->edge || (a->edge <= MS_EDGE_REFERENCE && b->edge <= MS_EDGE_REFERENCE));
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

static bool have_same_name(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0;
}

/* Whether an `inner` can be `offset` into a `type`, as far as the two types tell. */
static bool can_hold(const ms_type *type, uint64_t offset, const ms_type *inner)
{
    if (inner->kind != MS_TYPE_STRUCT)
        return true;
    ms_part part = {type};
    do {
        const ms_type *outer = part.type;
        bool starts_there = part.address == offset;
        if (starts_there && have_same_name(outer->canonical->name, inner->canonical->name))
            return true;
        if (outer->kind == MS_TYPE_ARRAY && outer->element->size)
            continue;
        if (outer->kind != MS_TYPE_STRUCT)
            return outer->size == 1 || outer->kind >= MS_TYPE_UNION;
        /* C's way of inheriting: the same first members. */
        if (outer->has_unplaced_bases ||
            (starts_there && outer->member_count && inner->member_count &&
             outer->size != inner->size &&
             have_same_name(outer->members[0].name, inner->members[0].name)))
            return true;
    } while (ms_part_child_at(&part, offset, &part));
    return false;
}

static bool agrees(const ms_graph *graph, const ms_span *outer, const ms_span *inner)
{
    const ms_record *record = &graph->records.items[outer->node];
    const ms_type *type = ms_record_layout(graph, record)->type;
    const ms_type *part = ms_record_layout(graph, &graph->records.items[inner->node])->type;
    uint64_t start = ms_record_base(record);
    return inner->range.start >= start && inner->range.end <= outer->range.end &&
           can_hold(type, (inner->range.start - start) % type->size, part);
}

/* How much a node is believed where it overlaps another. */
typedef enum {
    SCALAR,
    STRUCT,
    FILLING_STRUCT, /* it is all that its block has room for */
    CONTAINED,      /* a container vouches for it */
    GIVEN,          /* the user does */
} priority;

static priority priority_of(const ms_graph *graph, const ms_span *span)
{
    const ms_record *record = &graph->records.items[span->node];
    if (record->edge == MS_EDGE_ROOT)
        return GIVEN;
    if (record->edge >= MS_EDGE_ELEMENTS)
        return CONTAINED;
    if (record->is_guess && !ms_record_has_length(record))
        return SCALAR;
    if (!ms_type_is_record(ms_record_layout(graph, record)->type) && record->edge != MS_EDGE_TAIL)
        return SCALAR;
    const ms_block *block = ms_blocks_find(graph->blocks, span->range.start);
    bool fills = block && block->range.start == span->range.start &&
                 ms_block_fits(graph->blocks, block, ms_range_size(span->range));
    return fills ? FILLING_STRUCT : STRUCT;
}

/* What speaks for a node, between two of one priority that cannot both be right. */
static unsigned support_of(ms_graph *graph, const ms_span *span)
{
    const ms_record *record = &graph->records.items[span->node];
    bool has_sound_pointers =
        ms_graph_looks_like(graph, ms_record_layout(graph, record), record->address, true);
    return 2U * has_sound_pointers + record->is_shared;
}

/* A node that lost is wrong for all we know, and so is whatever it points at. */
static void reject(ms_graph *graph, const ms_span *span)
{
    ms_record *record = &graph->records.items[span->node];
    record->is_disputed = record->is_barred = true;
}

/* Leaves the likelier of two such nodes in `last`. Its name is only a guess. */
static void settle_tie(ms_graph *graph, ms_span *last, const ms_span *next, priority both)
{
    unsigned for_last = support_of(graph, last), for_next = support_of(graph, next);
    bool next_wins = for_next != for_last ? for_next > for_last : next->node < last->node;
    ms_span winner = next_wins ? *next : *last, loser = next_wins ? *last : *next;
    reject(graph, &loser);
    graph->records.items[winner.node].is_disputed = true;
    graph->records.items[winner.node].is_barred |= for_last == for_next;
    /* Pointers into a pool go stale all the time, so only whole blocks are worth a remark. */
    if (both == FILLING_STRUCT && !winner.rival)
        winner.rival = loser.node;
    *last = winner;
}

/*
 * `next` starts inside `last`. Cuts `last` short and returns true if both are to be kept; otherwise
 * leaves the better of the two in `last`.
 */
static bool resolve_overlap(ms_graph *graph, ms_span *last, const ms_span *next)
{
    const ms_record *record = &graph->records.items[next->node];
    priority of_last = priority_of(graph, last), of_next = priority_of(graph, next);
    bool is_tail = record->edge == MS_EDGE_TAIL &&
                   graph->records.items[record->parent].address == last->range.start;
    bool is_carved = of_next > of_last && (of_next >= CONTAINED || of_last == SCALAR);
    if (is_tail || is_carved) {
        last->range.end = next->range.start;
        return true;
    }
    if (of_last == GIVEN || of_next == SCALAR || of_next >= CONTAINED || agrees(graph, last, next))
        return false;
    if (of_last < CONTAINED && agrees(graph, next, last)) {
        *last = *next;
    } else if (of_next == of_last) {
        settle_tie(graph, last, next, of_last);
    } else {
        reject(graph, of_next > of_last ? last : next);
        *last = of_next > of_last ? *next : *last;
    }
    return false;
}

static int compare_spans(const void *a, const void *b)
{
    int order = ms_range_compare(a, b);
    return order ? order : MS_ORDER(((const ms_span *)a)->node, ((const ms_span *)b)->node);
}

typedef MS_ARRAY(ms_span) spans;

static uint64_t element_size(const ms_graph *graph, const ms_span *span)
{
    return ms_record_layout(graph, &graph->records.items[span->node])->type->size;
}

/* The nodes that own their bytes outright, and the arrays that get the rest, by their evidence. */
typedef struct {
    spans objects;
    spans arrays[MS_LENGTH_KINDS];
} claims;

static void free_claims(claims *all)
{
    ms_array_free(&all->objects);
    for (size_t i = 0; i < MS_COUNT(all->arrays); i++)
        ms_array_free(&all->arrays[i]);
}

/* A scalar array names only the bytes that no struct does, and a guess only those that are left. */
static ms_error *add_claim(const ms_graph *graph, claims *all, ms_node_id id)
{
    const ms_record *record = &graph->records.items[id];
    ms_span known = {ms_record_range(graph, record), id}, guessed = known;
    if (!ms_record_has_length(record))
        return MS_APPEND(&all->objects, known);
    known.range.end = guessed.range.start =
        ms_min(known.range.end, ms_record_known_end(graph, record));
    bool is_scalar = priority_of(graph, &known) == SCALAR;
    const ms_block *block = ms_blocks_find(graph->blocks, record->address);
    /* That is a pointer to the first member of a struct, unless the struct lies in a buffer. */
    if (is_scalar && element_size(graph, &known) > 1 && block &&
        graph->uses[block - graph->blocks->all.items].has_record)
        return NULL;
    if (is_scalar && record->length_kind == MS_LENGTH_BLOCK)
        guessed.range.start = known.range.start;
    else
        MS_TRY(MS_APPEND(is_scalar ? &all->arrays[record->length_kind] : &all->objects, known));
    return ms_range_size(guessed.range) ? MS_APPEND(&all->arrays[MS_LENGTH_BLOCK], guessed) : NULL;
}

/* Of arrays that start together, prefers any element type to char, and then the shorter path. */
static void drop_overlapping_arrays(const ms_graph *graph, spans *arrays)
{
    size_t kept = 0;
    MS_SORT(arrays, compare_spans);
    MS_EACH (next, arrays) {
        ms_span *last = kept ? &arrays->items[kept - 1] : NULL;
        if (!last || last->range.end <= next->range.start) {
            arrays->items[kept++] = *next;
            continue;
        }
        bool is_bytes = element_size(graph, next) == 1, was_bytes = element_size(graph, last) == 1;
        if (last->range.start == next->range.start &&
            (was_bytes != is_bytes ? was_bytes : next->node < last->node))
            *last = *next;
    }
    arrays->count = kept;
}

/* Whether a pointer to one scalar only points at an element of an array, which names it better. */
static bool is_element(const ms_graph *graph, const claims *all, const ms_span *scalar)
{
    const ms_type *type = ms_record_layout(graph, &graph->records.items[scalar->node])->type;
    for (ms_length_kind kind = 0; kind < MS_LENGTH_KINDS; kind++) {
        const ms_span *array = MS_FIND(&all->arrays[kind], scalar->range.start);
        if (!array)
            continue;
        const ms_type *element = ms_record_layout(graph, &graph->records.items[array->node])->type;
        element = ms_type_innermost(element);
        return element->kind == type->kind && element->size == type->size;
    }
    return false;
}

/* Gives the arrays what no span has yet. */
static ms_error *fill_gaps(ms_graph *graph, const spans *arrays)
{
    size_t next = 0, count = graph->spans.count;
    MS_EACH (array, arrays) {
        for (uint64_t at = array->range.start; at < array->range.end;) {
            while (next < count && graph->spans.items[next].range.end <= at)
                next++;
            ms_range taken =
                next < count ? graph->spans.items[next].range : (ms_range){UINT64_MAX, UINT64_MAX};
            ms_span gap = {{at, ms_min(taken.start, array->range.end)}, array->node};
            if (gap.range.start < gap.range.end)
                MS_TRY(MS_APPEND(&graph->spans, gap));
            at = taken.end;
        }
    }
    if (graph->spans.count > count)
        MS_SORT(&graph->spans, compare_spans);
    return NULL;
}

/* Makes one span of the known and the guessed part of an array. */
static void join_spans(ms_graph *graph)
{
    size_t kept = 0;
    MS_EACH (next, &graph->spans) {
        ms_span *last = kept ? &graph->spans.items[kept - 1] : NULL;
        if (last && last->node == next->node && last->range.end == next->range.start)
            last->range.end = next->range.end;
        else
            graph->spans.items[kept++] = *next;
    }
    graph->spans.count = kept;
}

ms_error *ms_graph_resolve_overlaps(ms_graph *graph)
{
    MS_AUTO(free_claims) claims all = {0};
    spans *objects = &all.objects;
    MS_TRY(MS_RESERVE(objects, graph->loose.count));
    for (size_t i = 0; i < graph->loose.capacity; i++)
        if (graph->loose.slots[i])
            MS_TRY(add_claim(graph, &all, graph->loose.slots[i]));
    free(MS_TAKE(graph->loose.slots));
    graph->loose.count = graph->loose.capacity = 0;
    MS_SORT(objects, compare_spans);
    for (size_t i = 0; i < MS_COUNT(all.arrays); i++)
        drop_overlapping_arrays(graph, &all.arrays[i]);
    MS_TRY(ms_work_poll(graph->work));
    size_t kept = 0;
    MS_EACH (next, objects) {
        if (priority_of(graph, next) == SCALAR && is_element(graph, &all, next))
            continue;
        if (!kept || objects->items[kept - 1].range.end <= next->range.start ||
            resolve_overlap(graph, &objects->items[kept - 1], next))
            objects->items[kept++] = *next;
    }
    objects->count = kept;
    MS_EACH (owner, objects)
        if (ms_range_size(owner->range))
            MS_TRY(MS_APPEND(&graph->spans, *owner));
    for (size_t i = 0; i < MS_COUNT(all.arrays); i++)
        MS_TRY(fill_gaps(graph, &all.arrays[i]));
    join_spans(graph);
    return NULL;
}

ms_heap_owner ms_graph_find(const ms_graph *graph, uint64_t address)
{
    ms_heap_owner owner = {.holds = MS_ALL_ADDRESSES};
    const ms_block *block = ms_blocks_find(graph->blocks, address);
    if (block) {
        ms_block_use use = graph->uses[block - graph->blocks->all.items];
        owner = (ms_heap_owner){.holds = block->range, .via = use.via};
        if (!use.first)
            return owner;
        if (!use.is_shared) {
            ms_range range = ms_record_range(graph, &graph->records.items[use.first]);
            struct {
                ms_range *items;
                size_t count;
            } only = {&range, range.start < range.end};
            owner.node = MS_FIND_NARROWING(&only, address, &owner.holds) ? use.first : 0;
            return owner;
        }
    } else {
        owner.holds.start = address;
        ms_blocks_use(graph->blocks, address, &owner.holds.end);
    }
    const ms_span *span = MS_FIND_NARROWING(&graph->spans, address, &owner.holds);
    if (span) {
        owner.node = span->node;
        owner.rival = span->rival;
    }
    return owner;
}
