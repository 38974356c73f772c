#include "core/heap/collisions.h"

#include "core/heap/internal.h"
#include "core/types/scalar.h"
#include "core/value/locate.h"

enum {
    COLLISION_LIMIT = 4096,
    LARGEST_OBJECT = 1 << 14,
    NEIGHBOUR_LIMIT = 64, /* of the nodes that are looked at on either side of one */
    LARGEST_ALIGNMENT = 16,
    SHORTEST_TEXT = 2,
    SHORTEST_SPILL = 4,
    LONGEST_NAME = 256, /* a longer array of characters may be a pool itself */
    POLL_INTERVAL = 4096,
};

/* A node that lies near a dispute. */
typedef struct {
    ms_range range;
    ms_node_id id;
    const ms_type *type; /* of one element; null for an untyped target */
} claim;
typedef MS_ARRAY(claim) claims;

typedef struct {
    const claim *first, *second;
    bool is_proven;
} pair;
typedef MS_ARRAY(pair) pairs;

static const ms_record *record_of(const ms_graph *graph, const claim *own)
{
    return &graph->records.items[own->id];
}

static bool is_one_struct(const ms_graph *graph, const ms_record *record)
{
    const ms_type *type = ms_record_layout(graph, record)->type;
    return record->edge == MS_EDGE_POINTER && !record->is_guess && type->kind == MS_TYPE_STRUCT &&
           type->size <= LARGEST_OBJECT;
}

static bool is_characters(const ms_graph *graph, const ms_record *record)
{
    return (record->edge == MS_EDGE_POINTER || record->edge == MS_EDGE_ARRAY) &&
           ms_record_layout(graph, record)->type->is_char;
}

static uint64_t text_length(const ms_graph *graph, uint64_t start)
{
    uint64_t length = 0, byte;
    while (length < LARGEST_OBJECT &&
           ms_memory_read_unsigned(&graph->snapshot->host, start + length, 1, &byte) &&
           byte >= ' ' && byte <= '~')
        length++;
    return length;
}

static bool are_namesakes(const ms_type *a, const ms_type *b)
{
    return a && b && a->size == b->size && strcmp(a->canonical->name, b->canonical->name) == 0;
}

static bool lies_in_buffer(const ms_graph *graph, const ms_record *outer, uint64_t address)
{
    const ms_type *type = ms_record_layout(graph, outer)->type;
    if (type->kind != MS_TYPE_STRUCT || address < outer->address)
        return false;
    ms_part part = {type, address - (address - outer->address) % type->size};
    while (part.type->kind != MS_TYPE_UNION && ms_part_child_at(&part, address, &part))
        continue;
    return part.type->size == 1;
}

/* The struct that this node casts doubt on, or null. */
static const ms_record *find_suspect(const ms_graph *graph, const ms_ranges *large,
                                     const ms_record *record)
{
    bool is_struct = is_one_struct(graph, record);
    if (is_struct ? record->is_disputed : !is_characters(graph, record))
        return is_struct ? record : NULL;
    /* This spares most nodes a search among millions of blocks. */
    if (is_struct && !MS_FIND(large, record->address))
        return NULL;
    const ms_block *block = ms_blocks_find(graph->blocks, record->address);
    if (block && block->range.start == record->address)
        return NULL;
    const ms_span *span = MS_FIND(&graph->spans, record->address);
    const ms_record *owner = span ? &graph->records.items[span->node] : record;
    /* What is carved from a struct's buffer has been compared only with that struct. */
    if (owner != record && is_struct)
        return lies_in_buffer(graph, owner, record->address) ? record : NULL;
    return owner->address < record->address && is_one_struct(graph, owner) &&
                   !lies_in_buffer(graph, owner, record->address)
               ? owner
               : NULL;
}

static ms_error *find_suspects(ms_graph *graph, ms_ranges *out)
{
    MS_AUTO(ms_array_free) ms_ranges list = {0}, large = {0};
    MS_EACH (span, &graph->spans)
        if (ms_range_size(span->range) > LONGEST_NAME)
            MS_TRY(ms_ranges_add(&large, span->range));
    for (ms_node_id id = 1; id < graph->records.count; id++) {
        if (id % POLL_INTERVAL == 0)
            MS_TRY(ms_work_poll(graph->work));
        const ms_record *suspect = find_suspect(graph, &large, &graph->records.items[id]);
        if (suspect)
            MS_TRY(MS_APPEND(&list, ms_record_range(graph, suspect)));
    }
    return ms_ranges_add_unsorted(out, &list);
}

static ms_error *find_claims(ms_graph *graph, const ms_ranges *suspects, claims *out)
{
    for (ms_node_id id = 1; id < graph->records.count; id++) {
        const ms_record *record = &graph->records.items[id];
        if (id % POLL_INTERVAL == 0)
            MS_TRY(ms_work_poll(graph->work));
        claim own = {ms_record_range(graph, record), id, ms_record_layout(graph, record)->type};
        ms_range near = {own.range.start - ms_min(own.range.start, LARGEST_OBJECT),
                         own.range.end + LARGEST_OBJECT};
        if (record->edge == MS_EDGE_DANGLING || !ms_ranges_overlap(suspects, near))
            continue;
        /* A pointer to bytes may stand for the whole pool, so only its text counts. */
        if (record->edge == MS_EDGE_VIA || own.type->size == 1)
            own.range.end = own.range.start + text_length(graph, own.range.start);
        if (record->edge == MS_EDGE_VIA)
            own.type = NULL;
        MS_TRY(MS_APPEND(out, own));
    }
    MS_SORT(out, ms_range_compare);
    return NULL;
}

static bool is_address(const ms_graph *graph, uint64_t value)
{
    return MS_FIND(&graph->snapshot->mappings, value) ||
           MS_FIND(&graph->snapshot->host.extents, value);
}

static uint64_t word_at(const ms_graph *graph, uint64_t address)
{
    uint64_t value;
    return ms_memory_read_pointer(&graph->snapshot->host, address, &value) ? value : 0;
}

static bool is_spilt_into(const ms_graph *graph, uint64_t text, uint64_t start)
{
    return text + text_length(graph, text) >= start + SHORTEST_SPILL &&
           !is_address(graph, word_at(graph, start));
}

/* Whether `outer` has a place for `inner`: a member of its type, or bytes that anything may use. */
static bool holds(const ms_graph *graph, const claim *outer, const claim *inner)
{
    uint64_t start = inner->range.start;
    if (!outer->type || outer->type->size <= 1 || !ms_range_has(outer->range, start))
        return false;
    ms_part part = {outer->type, start - (start - outer->range.start) % outer->type->size};
    do {
        if (part.type->kind >= MS_TYPE_UNION ||
            (part.address == start && are_namesakes(part.type, inner->type)))
            return true;
        if (part.type->kind != MS_TYPE_ARRAY || ms_type_innermost(part.type)->size != 1)
            continue;
        /* A last member may be declared long, and given only the room that its text needs. */
        bool is_struct = inner->type && inner->type->kind == MS_TYPE_STRUCT;
        return !is_struct || !ms_type_is_text(part.type) || part.address == start ||
               part.type->size > LONGEST_NAME || !is_spilt_into(graph, part.address, start);
    } while (ms_part_child_at(&part, start, &part));
    return false;
}

/* Programs allocate only a part of a struct with a union or a short array at its end. */
static bool may_be_cut_short(const ms_type *type)
{
    for (uint32_t i = 0; type->kind == MS_TYPE_STRUCT && i < type->member_count; i++) {
        const ms_type *member = type->members[i].type;
        if (may_be_cut_short(member) ||
            (i + 1 == type->member_count && member->kind == MS_TYPE_ARRAY && member->count <= 1))
            return true;
    }
    return type->kind == MS_TYPE_UNION;
}

/*
 * Whether each pointer of `own` within `range` could be one. Sets `is_linked` if one of the right
 * type leads to `other`.
 */
static bool has_sound_pointers(const ms_graph *graph, const claim *own, ms_range range,
                               const claim *other, bool *is_linked)
{
    const ms_snapshot *snapshot = graph->snapshot;
    uint64_t word = snapshot->host.platform.pointer_size, value;
    for (uint64_t at = range.start; own->type->size > 1 && at + word <= range.end; at += word) {
        ms_part part = {own->type, own->range.start};
        while (part.type->kind != MS_TYPE_UNION && ms_part_child_at(&part, at, &part))
            continue;
        if (part.type->kind != MS_TYPE_POINTER || part.address != at ||
            !ms_memory_read_pointer(&snapshot->host, at, &value) || !value)
            continue;
        if (!is_address(graph, value))
            return false;
        *is_linked |=
            value == other->range.start && are_namesakes(ms_type_pointee(part.type), other->type);
    }
    return true;
}

/* Whether a typed node near `own` starts at `address`. */
static bool has_start_at(const claims *all, const claim *own, uint64_t address)
{
    size_t index = (size_t)(own - all->items), end = ms_min(all->count, index + NEIGHBOUR_LIMIT);
    for (size_t i = index - ms_min(index, NEIGHBOUR_LIMIT); i < end; i++)
        if (all->items[i].range.start == address && all->items[i].type)
            return true;
    return false;
}

/* Whether a third node shows that one of the two has given its place up. */
static bool is_rival(const ms_graph *graph, const claims *all, const pair *both, const claim *third)
{
    ms_range first = both->first->range, second = both->second->range;
    uint64_t start = third->range.start, room = second.start - first.start;
    if (third->range.end <= first.start && start < first.start)
        return false;
    if (start >= ms_max(first.end + LARGEST_ALIGNMENT, second.end) || third == both->first ||
        third == both->second || holds(graph, both->first, third) ||
        holds(graph, both->second, third) ||
        (holds(graph, third, both->first) && holds(graph, third, both->second)))
        return false;
    if (start == first.start || start == second.start)
        return third->type && third->type->size > 1;
    /* Others of its type, which are just as short, may come before it and after it. */
    bool is_namesake = are_namesakes(third->type, both->first->type);
    if (start < first.start)
        return !is_namesake || !has_start_at(all, third, start + room);
    if (is_namesake && are_namesakes(third->type, both->second->type) &&
        (start - first.start) % room == 0)
        return !has_start_at(all, third, start - room);
    /* What starts right behind the first was put there by an allocator that gave it full room. */
    return start < second.end || (start >= first.end && second.end <= first.end);
}

static bool has_rival(const ms_graph *graph, const claims *all, const pair *both)
{
    size_t index = (size_t)(both->first - all->items);
    size_t end = ms_min(all->count, index + NEIGHBOUR_LIMIT);
    for (size_t i = index - ms_min(index, NEIGHBOUR_LIMIT); i < end; i++)
        if (is_rival(graph, all, both, &all->items[i]))
            return true;
    return false;
}

/* The first struct or string that starts inside `first`, and is no part of it; or null. */
static const claim *find_intruder(const ms_graph *graph, const claims *all, const claim *first)
{
    const claim *end = first + ms_min(NEIGHBOUR_LIMIT, (size_t)(all->items + all->count - first));
    for (const claim *next = first; next < end && next->range.start < first->range.end; next++) {
        const ms_record *record = record_of(graph, next);
        bool is_text = is_characters(graph, record) && ms_range_size(next->range) >= SHORTEST_TEXT;
        if (next->range.start > first->range.start && (is_text || is_one_struct(graph, record)) &&
            !holds(graph, first, next))
            return next;
    }
    return NULL;
}

/* A pool's further blocks start with only a part of its header, as in nginx: the part that says
 * where the block ends. */
static bool is_pool_header(const ms_graph *graph, ms_range head)
{
    const ms_block *block = ms_blocks_find(graph->blocks, head.start);
    uint64_t word = graph->snapshot->host.platform.pointer_size;
    if (block && block->range.start != head.start)
        return false;
    for (uint64_t at = head.start; at < head.end; at += word) {
        uint64_t value = word_at(graph, at);
        if (value > head.start && (block ? ms_block_fits(graph->blocks, block, value - head.start)
                                         : (value - head.start) % MS_PAGE_SIZE == 0))
            return true;
    }
    return false;
}

static bool is_plausible(const ms_graph *graph, const claims *all, pair *both)
{
    const claim *first = both->first, *second = both->second;
    ms_range head = {first->range.start, second->range.start};
    ms_range tail = {first->range.end, second->range.end};
    /* The next of its type may overlap the second in turn. */
    if (are_namesakes(first->type, second->type))
        tail.end = ms_min(tail.end, head.end + ms_range_size(head));
    return !may_be_cut_short(first->type) && !is_pool_header(graph, head) &&
           !has_rival(graph, all, both) &&
           has_sound_pointers(graph, first, head, second, &both->is_proven) &&
           has_sound_pointers(graph, second, tail, first, &both->is_proven);
}

/* What is known of a node. */
enum {
    CONTESTED = 1, /* it overlaps another */
    PAIRED = 2,    /* ... as a short allocation would make it */
    DOUBTFUL = 4,  /* the path to it goes through bytes that may be something else's */
};

/* `contested` gets the bytes that two nodes share, whether or not they make a pair. */
static ms_error *find_pairs(ms_graph *graph, const claims *all, uint8_t *marks,
                            ms_ranges *contested, pairs *out)
{
    MS_AUTO(ms_array_free) ms_ranges list = {0};
    MS_EACH (first, all) {
        MS_TRY(ms_work_poll(graph->work));
        if (!is_one_struct(graph, record_of(graph, first)))
            continue;
        pair both = {first, find_intruder(graph, all, first)};
        if (!both.second)
            continue;
        bool is_pair = is_plausible(graph, all, &both);
        marks[first->id] |= CONTESTED | (is_pair ? PAIRED : 0);
        marks[both.second->id] |= CONTESTED | (is_pair ? PAIRED : 0);
        MS_TRY(MS_APPEND(&list, (ms_range){both.second->range.start, first->range.end}));
        if (is_pair)
            MS_TRY(MS_APPEND(out, both));
    }
    return ms_ranges_add_unsorted(contested, &list);
}

/* Following the wrong type's pointers makes up objects, which then overlap real ones. */
static void drop_doubtful(const ms_graph *graph, uint8_t *marks, const ms_ranges *contested,
                          pairs *found)
{
    for (ms_node_id id = 1; id < graph->records.count; id++) {
        const ms_record *record = &graph->records.items[id];
        const ms_record *parent = &graph->records.items[record->parent];
        uint8_t known = marks[record->parent] | (parent->is_disputed ? CONTESTED : 0);
        if (known & DOUBTFUL ||
            (known & CONTESTED &&
             (!(known & PAIRED) || MS_FIND(contested, ms_record_base(parent) + record->offset))))
            marks[id] |= DOUBTFUL;
    }
    size_t kept = 0;
    MS_EACH (both, found)
        if (!((marks[both->first->id] | marks[both->second->id]) & DOUBTFUL))
            found->items[kept++] = *both;
    found->count = kept;
}

static uint64_t room_of(const pair *both)
{
    return both->second->range.start - both->first->range.start;
}

static int compare_mistakes(const void *left, const void *right)
{
    const pair *a = left, *b = right;
    int order = strcmp(a->first->type->canonical->name, b->first->type->canonical->name);
    return order ? order : MS_ORDER(room_of(a), room_of(b));
}

static int compare_places(const void *left, const void *right)
{
    return MS_ORDER(((const pair *)left)->first, ((const pair *)right)->first);
}

/* A stale pointer lands anywhere, but an allocation that is too short is so every time. */
static void prove_repeats(pairs *all)
{
    MS_SORT(all, compare_mistakes);
    for (size_t i = 1; i < all->count; i++) {
        pair *last = &all->items[i - 1], *next = &all->items[i];
        if (compare_mistakes(last, next) == 0 &&
            last->first->range.start != next->first->range.start)
            last->is_proven = next->is_proven = true;
    }
    MS_SORT(all, compare_places);
}

static ms_error *keep(ms_graph *graph, const ms_text *text, const char **out)
{
    MS_TRY(ms_text_check(text));
    *out = ms_arena_string(&graph->arena, ms_text_string(text));
    return *out ? NULL : &ms_no_memory;
}

/* `field`, which may be null, gets the path to `address` in it. */
static ms_error *describe(ms_graph *graph, const claim *own, uint64_t address, ms_collider *out,
                          const char **field)
{
    MS_AUTO(ms_text_free) ms_text root = {0}, whole = {0}, part = {0};
    ms_object object;
    ms_node node;
    MS_TRY(ms_graph_node(graph, own->id, &node));
    MS_TRY(ms_graph_object(graph, own->id, MS_PATH_SHORT, &root, &object));
    *out = (ms_collider){own->range, NULL, own->type, node.source,
                         ms_range_size(node.old) && node.old.start == node.start};
    if (own->type->size == 1)
        ms_text_add(&whole, ms_text_string(&root));
    else if (object.name)
        ms_object_format(&whole, &object);
    MS_TRY(keep(graph, &whole, &out->name));
    if (!field)
        return NULL;
    MS_AUTO(ms_path_free) ms_path path = {&object};
    if (ms_path_to_field(&path, &graph->memory.space, address) == address - object.range.start)
        return NULL;
    ms_path_format(&part, &path);
    return keep(graph, &part, field);
}

ms_error *ms_graph_find_collisions(ms_graph *graph)
{
    MS_AUTO(ms_array_free) ms_ranges suspects = {0}, contested = {0};
    MS_AUTO(ms_array_free) claims all = {0};
    MS_AUTO(ms_array_free) pairs found = {0};
    /* Without spans, no block has more than one object. */
    if (graph->spans.count)
        MS_TRY(find_suspects(graph, &suspects));
    if (!suspects.count)
        return NULL;
    MS_TRY(find_claims(graph, &suspects, &all));
    MS_AUTO_FREE uint8_t *marks = calloc(graph->records.count, 1);
    MS_TRY(marks ? find_pairs(graph, &all, marks, &contested, &found) : &ms_no_memory);
    drop_doubtful(graph, marks, &contested, &found);
    prove_repeats(&found);
    size_t count = ms_min(found.count, COLLISION_LIMIT);
    ms_collision *items = ms_arena_alloc(&graph->arena, (count + 1) * sizeof *items);
    if (!items)
        return &ms_no_memory;
    for (size_t i = 0; i < count; i++) {
        const pair *both = &found.items[i];
        items[i].is_proven = both->is_proven;
        MS_TRY(describe(graph, both->first, both->second->range.start, &items[i].first,
                        &items[i].field));
        MS_TRY(describe(graph, both->second, 0, &items[i].second, NULL));
    }
    graph->collisions = (ms_collisions){items, count};
    return NULL;
}

const ms_collisions *ms_graph_collisions(const ms_graph *graph)
{
    return &graph->collisions;
}
