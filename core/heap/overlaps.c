/*
 * Which node owns which bytes. An object wins over its parts, and a guess gets only what nothing
 * else claims. Nodes whose types disagree are disputed; where each of two would be the whole block,
 * the second is kept as a rival.
 */
#include "core/heap/internal.h"
#include "core/types/axes.h"
#include "core/types/scalar.h"

static bool have_same_name(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0;
}

static const char *tag_of(const ms_type *type)
{
    return ms_type_declared(type)->canonical->name;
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
        if (starts_there && have_same_name(tag_of(outer), tag_of(inner)))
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
    DESCRIBED,      /* a description says what the pointer to it is */
    CONTAINED,      /* a container vouches for it */
    GIVEN,          /* the user does */
} priority;

static priority priority_of(const ms_graph *graph, const ms_span *span)
{
    const ms_record *record = &graph->records.items[span->node];
    if (record->edge == MS_EDGE_ROOT)
        return GIVEN;
    if (ms_record_is_borrowed(record))
        return SCALAR;
    if (record->edge >= MS_EDGE_SHAPED && !ms_record_is_whole_node(record))
        return CONTAINED;
    if (record->is_guess && !ms_record_has_length(record))
        return SCALAR;
    if (!ms_type_is_record(ms_record_layout(graph, record)->type) && record->edge != MS_EDGE_TAIL)
        return SCALAR;
    if (record->is_described)
        return DESCRIBED;
    const ms_block *block = ms_blocks_find(graph->blocks, span->range.start);
    bool fills = block && block->range.start == span->range.start &&
                 ms_block_fits(graph->blocks, block, ms_range_size(span->range));
    return fills ? FILLING_STRUCT : STRUCT;
}

/* What speaks for a node, between two of one priority that cannot both be right. */
enum {
    SHARED = 1, /* several pointers agree on it */
    SOUND = 2,  /* its own pointers could all be pointers */
};

static unsigned support_of(ms_graph *graph, const ms_span *span)
{
    const ms_record *record = &graph->records.items[span->node];
    bool has_sound_pointers =
        ms_graph_looks_like(graph, ms_record_layout(graph, record), record->address, true);
    return (has_sound_pointers ? SOUND : 0) | (record->is_shared ? SHARED : 0);
}

/* A node that lost is wrong for all we know, and so is whatever it points at. */
static void reject(ms_graph *graph, const ms_span *span)
{
    ms_record *record = &graph->records.items[span->node];
    record->is_disputed = record->is_barred = true;
}

/*
 * Leaves the likelier of two such nodes in `last`. Its name is only a guess, unless it lies in a
 * pool and is both sound and shared, against one lone pointer.
 */
static void settle_tie(ms_graph *graph, ms_span *last, const ms_span *next, priority both)
{
    unsigned for_last = support_of(graph, last), for_next = support_of(graph, next);
    bool next_wins = for_next != for_last ? for_next > for_last : next->node < last->node;
    ms_span winner = next_wins ? *next : *last, loser = next_wins ? *last : *next;
    reject(graph, &loser);
    bool is_clear = both != FILLING_STRUCT && ms_max(for_last, for_next) == (SOUND | SHARED) &&
                    !(ms_min(for_last, for_next) & SHARED);
    graph->records.items[winner.node].is_disputed |= !is_clear;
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
    const ms_record *record = &graph->records.items[span->node];
    return record->edge == MS_EDGE_STORAGE ? 1 : ms_record_layout(graph, record)->type->size;
}

/* The nodes that own their bytes outright, and the arrays that get the rest, by their evidence. */
typedef struct {
    spans objects;
    spans under_records; /* scalars that start a block, as a struct does too */
    spans described;     /* scalars and storage, which come before all other arrays */
    spans surrounding;   /* the storage around a container's elements */
    spans borrowed;
    spans arrays[MS_LENGTH_KINDS];
} claims;

static void free_claims(claims *all)
{
    ms_array_free(&all->objects);
    ms_array_free(&all->under_records);
    ms_array_free(&all->described);
    ms_array_free(&all->surrounding);
    ms_array_free(&all->borrowed);
    for (size_t i = 0; i < MS_COUNT(all->arrays); i++)
        ms_array_free(&all->arrays[i]);
}

/* A scalar array names only the bytes that no struct does, and a guess only those that are left. */
static ms_error *add_claim(const ms_graph *graph, claims *all, ms_node_id id)
{
    const ms_record *record = &graph->records.items[id];
    ms_span known = {ms_record_range(graph, record), id}, guessed = known;
    if (record->is_described &&
        (record->edge == MS_EDGE_STORAGE ||
         (record->edge == MS_EDGE_ARRAY && priority_of(graph, &known) == SCALAR)))
        return MS_APPEND(&all->described, known);
    if (ms_record_is_borrowed(record))
        return MS_APPEND(&all->borrowed, known);
    if (record->edge == MS_EDGE_STORAGE && record->length_kind == MS_STORAGE_SURROUNDS)
        return MS_APPEND(&all->surrounding, known);
    if (!ms_record_has_length(record))
        return MS_APPEND(&all->objects, known);
    known.range.end = guessed.range.start =
        ms_min(known.range.end, ms_record_known_end(graph, record));
    bool is_scalar = priority_of(graph, &known) == SCALAR;
    const ms_block *block = ms_blocks_find(graph->blocks, record->address);
    if (is_scalar && block && graph->uses[block - graph->blocks->all.items].has_record) {
        MS_TRY(MS_APPEND(&all->under_records, known));
        /* That is a pointer to the first member of a struct, unless the struct lies in a buffer. */
        if (element_size(graph, &known) > 1)
            return NULL;
    }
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
        bool is_shorter_view = next->range.end < last->range.end &&
                               ms_record_is_borrowed(&graph->records.items[next->node]);
        if (last->range.start == next->range.start && !is_shorter_view &&
            (was_bytes != is_bytes ? was_bytes : next->node < last->node))
            *last = *next;
    }
    arrays->count = kept;
}

/* Whether a pointer to one scalar only points at an element of an array, which names it better. */
static bool is_element(const ms_graph *graph, const claims *all, const ms_span *scalar)
{
    const ms_type *type = ms_record_layout(graph, &graph->records.items[scalar->node])->type;
    if (MS_FIND(&all->described, scalar->range.start) ||
        MS_FIND(&all->borrowed, scalar->range.start))
        return true;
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

static bool starts_with(const ms_type *type, const ms_type *scalar)
{
    ms_part part = {type};
    while (part.type->kind != MS_TYPE_UNION && ms_part_child_at(&part, 0, &part))
        continue;
    return !ms_type_is_scalar(part.type) ||
           (part.type->kind == scalar->kind && part.type->size == scalar->size);
}

/* A struct that fills its block may be a stale pointer's, if text or other numbers start there. */
static void dispute_by_scalars(ms_graph *graph, const spans *scalars)
{
    MS_EACH (scalar, scalars) {
        const ms_span *owner = MS_FIND(&graph->spans, scalar->range.start);
        if (!owner || priority_of(graph, owner) != FILLING_STRUCT)
            continue;
        ms_record *record = &graph->records.items[owner->node];
        const ms_layout *layout = ms_record_layout(graph, record);
        const ms_type *element =
            ms_type_innermost(ms_record_layout(graph, &graph->records.items[scalar->node])->type);
        /* Unsigned bytes are a view of anything. */
        if ((element->size == 1 && !element->is_char) || starts_with(layout->type, element))
            continue;
        record->is_disputed = true;
        record->is_barred |= !ms_graph_looks_like(graph, layout, record->address, true);
    }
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
    drop_overlapping_arrays(graph, &all.described);
    drop_overlapping_arrays(graph, &all.surrounding);
    drop_overlapping_arrays(graph, &all.borrowed);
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
    dispute_by_scalars(graph, &all.under_records);
    MS_TRY(fill_gaps(graph, &all.described));
    MS_TRY(fill_gaps(graph, &all.surrounding));
    MS_TRY(fill_gaps(graph, &all.borrowed));
    for (size_t i = 0; i < MS_COUNT(all.arrays); i++)
        MS_TRY(fill_gaps(graph, &all.arrays[i]));
    join_spans(graph);
    return NULL;
}

static ms_heap_owner find_owner(const ms_graph *graph, uint64_t address)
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
        ms_blocks_use(graph->blocks, address, &owner.holds.end);
    }
    const ms_span *span = MS_FIND_NARROWING(&graph->spans, address, &owner.holds);
    if (span) {
        owner.node = span->node;
        owner.rival = span->rival;
    } else if (!block) {
        owner.holds.start = address;
    }
    return owner;
}

/* The gaps between an array's elements are not its own. */
ms_heap_owner ms_graph_find(const ms_graph *graph, uint64_t address)
{
    ms_heap_owner owner = find_owner(graph, address);
    const ms_record *record = &graph->records.items[owner.node];
    if (owner.node && !ms_type_narrow_to_run(ms_record_layout(graph, record)->type, record->address,
                                             address, &owner.holds))
        owner.node = owner.rival = 0;
    return owner;
}
