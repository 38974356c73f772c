/*
 * Pairing heap blocks and other mappings, by the best evidence that each has:
 *
 *     a path      an object is paired with the one that its path leads to in the other process
 *     a pointer   two paired words point equally far into blocks that are still single. That needs
 *                 no types, so it works on stripped programs too
 *     its place   the next single block of its size, or the same offset in a pool
 */
#include "core/diff/heap/heap.h"
#include "core/diff/pair/internal.h"

/* A used block, or a part of a mapping that is nothing else. */
typedef struct {
    ms_range range;
    bool is_block, is_paired;
    bool is_rearranged; /* it holds an object that lay elsewhere in the other process */
    size_t pair;        /* on the new side, once paired: an index into `found[MS_PAIR_OBJECT]` */
} unit;

typedef struct {
    const ms_snapshot *snapshot;
    const ms_blocks *blocks;
    MS_ARRAY(unit) units;
} side;

/* The surest pairs are made first, so that a stale pointer or a hash table cannot spoil them. */
typedef enum {
    SAME_PLACE_IN_PAGE,
    SAME_SIZE,
    ANY_SIZE,
} evidence;

typedef struct {
    ms_pairing *pairing;
    side old, new;
    ms_graph *graph; /* of the new side; null if there is nothing to pair */
    evidence needed;
    bool takes_cursors; /* of the paths, now those to scalars inside a block */
    bool is_by_place;   /* so is the pair whose words are being followed */
} matcher;

static void free_matcher(matcher *m)
{
    ms_array_free(&m->old.units);
    ms_array_free(&m->new.units);
}

static ms_error *list_units(side *s)
{
    MS_AUTO(ms_array_free) ms_ranges rest = {0}, taken = {0}, held = {0};
    MS_TRY(ms_snapshot_part_ranges(s->snapshot, MS_PART_HEAP | MS_PART_OTHER, &rest));
    MS_TRY(ms_memory_ranges(&s->snapshot->host, MS_ANY_STATE, &held));
    MS_EACH (segment, &s->blocks->segments)
        MS_TRY(ms_ranges_add(&taken, (ms_range){ms_align_down(segment->range.start, MS_PAGE_SIZE),
                                                ms_next_boundary(segment->range.end - 1,
                                                                 MS_PAGE_SIZE, UINT64_MAX)}));
    MS_TRY(ms_ranges_subtract(&taken, &s->blocks->unknown));
    MS_TRY(ms_ranges_unite(&taken, &s->snapshot->debugger_pages));
    MS_TRY(ms_ranges_subtract(&rest, &taken));
    MS_TRY(ms_ranges_intersect(&rest, &held));
    MS_EACH (range, &rest) {
        for (ms_range part = {range->start, range->start}; part.end < range->end;) {
            part = (ms_range){part.end, range->end};
            MS_FIND_NARROWING(&s->snapshot->mappings, part.start, &part);
            if (!ms_blocks_find(s->blocks, part.start))
                MS_TRY(MS_APPEND(&s->units, (unit){part}));
        }
    }
    MS_EACH (block, &s->blocks->all)
        if (block->state == MS_BLOCK_USED)
            MS_TRY(MS_APPEND(&s->units, (unit){block->range, true}));
    MS_SORT(&s->units, ms_range_compare);
    return NULL;
}

static ms_error *report_excess(matcher *m, ms_change_kind kind, ms_range whole, ms_range paired)
{
    const ms_blocks *blocks = kind == MS_ADDED ? m->new.blocks : m->old.blocks;
    ms_range parts[] = {{whole.start, paired.start}, {paired.end, whole.end}};
    for (size_t i = 0; i < MS_COUNT(parts); i++)
        if (parts[i].start < parts[i].end)
            MS_TRY(ms_pair_lone_on_heap(m->pairing, kind, parts[i], blocks, MS_DETAIL_LONGER));
    return NULL;
}

/* Lines the two up so that `old` and `new` are the same place. */
static ms_error *join(matcher *m, unit *before, uint64_t old, unit *after, uint64_t new)
{
    before->is_paired = after->is_paired = true;
    uint64_t lead = ms_min(old - before->range.start, new - after->range.start);
    uint64_t tail = ms_min(before->range.end - old, after->range.end - new);
    ms_range old_range = {old - lead, old + tail}, new_range = {new - lead, new + tail};
    MS_TRY(report_excess(m, MS_REMOVED, before->range, old_range));
    MS_TRY(report_excess(m, MS_ADDED, after->range, new_range));
    ms_pairs *pairs = &m->pairing->found[MS_PAIR_OBJECT];
    after->pair = pairs->count;
    return MS_APPEND(
        pairs, (ms_pair){new_range, old_range.start, true, m->is_by_place || after->is_rearranged});
}

static bool line_up(const unit *before, uint64_t old, const unit *after, uint64_t new)
{
    return before->is_block == after->is_block &&
           (before->is_block ? old - before->range.start == new - after->range.start
                             : (old - new) % MS_PAGE_SIZE == 0);
}

static ms_error *pair_object(void *context, ms_old_place place)
{
    matcher *m = context;
    unit *before = MS_FIND(&m->old.units, place.old.start);
    unit *after = MS_FIND(&m->new.units, place.new.start);
    if (!after || !ms_range_size(place.new) ||
        (place.is_scalar && place.new.start != after->range.start) != m->takes_cursors)
        return NULL;
    /* Two objects may have been one in the other process, but a pool is paired only once. */
    if (before && !after->is_paired && line_up(before, place.old.start, after, place.new.start) &&
        (!before->is_paired || (after->is_block && place.new.start == after->range.start)))
        MS_TRY(join(m, before, place.old.start, after, place.new.start));
    ms_pair *whole =
        after->is_paired ? &m->pairing->found[MS_PAIR_OBJECT].items[after->pair] : NULL;
    if (whole && whole->partner - whole->range.start == place.old.start - place.new.start)
        return NULL;
    /* A pointer to numbers is a cursor that has moved, unless its block is a pool. */
    if (m->takes_cursors && whole && !after->is_rearranged &&
        place.old.start - whole->partner < ms_range_size(whole->range))
        return NULL;
    after->is_rearranged = true;
    if (whole)
        whole->is_by_place = true;
    return ms_pair_add(m->pairing, MS_PAIR_PATH, place.old, place.new, true);
}

/* For a path that leads into a block but names none of its bytes, such as a `void *`. */
static ms_error *pair_block(void *context, ms_old_place place)
{
    matcher *m = context;
    unit *after = MS_FIND(&m->new.units, place.new.start);
    unit *before = after && !after->is_paired ? MS_FIND(&m->old.units, place.old.start) : NULL;
    if (!before || before->is_paired || !line_up(before, place.old.start, after, place.new.start))
        return NULL;
    return join(m, before, place.old.start, after, place.new.start);
}

/* Whether a path leads to the block, which led to none in the other process. */
static ms_error *is_new_by_path(const matcher *m, const unit *single, bool in_container, bool *out)
{
    ms_node_id id =
        m->graph && single->is_block ? ms_graph_find(m->graph, single->range.start).via : 0;
    ms_node node;
    if (id)
        MS_TRY(ms_graph_node(m->graph, id, &node));
    *out = id && !ms_range_size(node.old) &&
           (!in_container || (node.in_container && node.old_source && node.type));
    return NULL;
}

static ms_error *follow(matcher *m, uint64_t old, uint64_t new)
{
    unit *before = MS_FIND(&m->old.units, old);
    unit *after = before && !before->is_paired ? MS_FIND(&m->new.units, new) : NULL;
    if (!after || after->is_paired || !line_up(before, old, after, new) ||
        (m->needed == SAME_PLACE_IN_PAGE && (old - new) % MS_PAGE_SIZE) ||
        (m->needed != ANY_SIZE && ms_range_size(before->range) != ms_range_size(after->range)))
        return NULL;
    /* A container's links say nothing of which element is which. */
    bool is_new_element;
    MS_TRY(is_new_by_path(m, after, true, &is_new_element));
    return is_new_element ? NULL : join(m, before, old, after, new);
}

/* The next address at or after `at` that is saved and not known to be zero. */
static uint64_t skip_empty(const ms_memory *memory, uint64_t at)
{
    for (size_t i = MS_SEEK(&memory->extents, at); i < memory->extents.count; i++) {
        const ms_extent *extent = &memory->extents.items[i];
        if (extent->state == MS_EXTENT_STORED || extent->state == MS_EXTENT_DEFERRED)
            return ms_max(at, extent->range.start);
    }
    return UINT64_MAX;
}

static ms_error *follow_words(matcher *m, ms_pair pair)
{
    const ms_memory *old = &m->old.snapshot->host, *new = &m->new.snapshot->host;
    uint64_t word = new->platform.pointer_size;
    ms_range targets = {m->new.units.items[0].range.start,
                        m->new.units.items[m->new.units.count - 1].range.end};
    m->is_by_place = pair.is_by_place;
    for (uint64_t at = pair.range.start; (at = skip_empty(new, at)) < pair.range.end;) {
        MS_TRY(ms_work_poll(m->pairing->diff->work));
        uint64_t end = ms_next_boundary(at, MS_PAGE_SIZE, pair.range.end), before;
        at += -at % word;
        size_t size = 0;
        const uint8_t *bytes = at < end ? ms_memory_peek(new, at, &size) : NULL;
        for (uint64_t i = 0; bytes && i + word <= ms_min(size, end - at); i += word) {
            uint64_t after = ms_decode_unsigned(new->platform, bytes + i, word);
            /* An allocator's own pointers follow the order of allocation, and not the objects. */
            if (ms_range_has(targets, after) && !MS_FIND(&m->new.blocks->state, at + i) &&
                ms_memory_read_pointer(old, pair.partner + (at + i - pair.range.start), &before))
                MS_TRY(follow(m, before, after));
        }
        at = end;
    }
    return NULL;
}

/* The list of objects grows as it is walked, which makes the walk breadth first. */
static ms_error *follow_from(matcher *m, ms_pair_rank rank, size_t first)
{
    const ms_pairs *pairs = &m->pairing->found[rank];
    for (size_t i = first; i < pairs->count && m->new.units.count; i++)
        if (pairs->items[i].is_compared)
            MS_TRY(follow_words(m, pairs->items[i]));
    return NULL;
}

static bool has_single(const side *s)
{
    MS_EACH (candidate, &s->units)
        if (!candidate->is_paired)
            return true;
    return false;
}

/* What no pointer reaches, such as a leaked block, pairs with the next single one of its size. */
static ms_error *pair_in_order(matcher *m)
{
    enum {
        LOOKAHEAD = 64,
    };
    size_t next = 0;
    MS_EACH (after, &m->new.units) {
        bool is_new = false;
        if (!after->is_paired)
            MS_TRY(is_new_by_path(m, after, false, &is_new));
        for (size_t i = next, tried = 0;
             !is_new && !after->is_paired && i < m->old.units.count && tried < LOOKAHEAD; i++) {
            unit *before = &m->old.units.items[i];
            next += before->is_paired && i == next;
            if (before->is_paired)
                continue;
            tried++;
            if (before->is_block != after->is_block ||
                ms_range_size(before->range) != ms_range_size(after->range))
                continue;
            size_t first = m->pairing->found[MS_PAIR_OBJECT].count;
            m->is_by_place = true;
            MS_TRY(join(m, before, before->range.start, after, after->range.start));
            MS_TRY(follow_from(m, MS_PAIR_OBJECT, first));
        }
    }
    return NULL;
}

static ms_error *report_single(matcher *m, ms_change_kind kind, const side *own, const side *other)
{
    /* What a narrower snapshot does not hold may well exist. */
    MS_EACH (single, &own->units) {
        bool is_in_pool = MS_FIND(&own->blocks->pools, single->range.start);
        if (!single->is_paired &&
            other->snapshot->parts & (is_in_pool ? MS_PART_GLOBALS : MS_PART_HEAP))
            MS_TRY(ms_pair_lone_on_heap(m->pairing, kind, single->range, own->blocks,
                                        single->is_block ? MS_DETAIL_UNPAIRED_BLOCK
                                                         : MS_DETAIL_UNPAIRED_MAPPING));
    }
    return NULL;
}

/* The allocator's next segment from index `*next`, which moves past it; or null. */
static const ms_segment *next_segment(const ms_blocks *blocks, unsigned allocator, size_t *next)
{
    while (*next < blocks->segments.count) {
        const ms_segment *segment = &blocks->segments.items[(*next)++];
        if (segment->allocator == allocator)
            return segment;
    }
    return NULL;
}

/* Pairs an allocator's segments in order, for pointers into free blocks. */
static ms_error *pair_segments(matcher *m, unsigned allocator)
{
    for (size_t i = 0, j = 0;;) {
        const ms_segment *before = next_segment(m->old.blocks, allocator, &i);
        const ms_segment *after = next_segment(m->new.blocks, allocator, &j);
        if (!before || !after)
            return NULL;
        ms_range old = before->range, new = after->range;
        uint64_t lead = ms_min(old.start % MS_PAGE_SIZE, new.start % MS_PAGE_SIZE);
        MS_TRY(ms_pair_add(m->pairing, MS_PAIR_AREA, (ms_range){old.start - lead, old.end + 1},
                           (ms_range){new.start - lead, new.end + 1}, false));
    }
}

/* Pairs mappings by name, for pointers into them. */
static ms_error *pair_named_mappings(matcher *m)
{
    const ms_mappings *old = &m->old.snapshot->mappings, *new = &m->new.snapshot->mappings;
    for (size_t i = 0, j = 0; j < new->count; j++) {
        const ms_mapping *after = &new->items[j];
        if (!*after->name || ms_mapping_is_anonymous(after) ||
            ms_snapshot_module_at(m->new.snapshot, after->range.start))
            continue;
        /* Mostly they come in the same order, so the search goes on from the last match. */
        for (size_t tried = 0; tried < old->count; tried++) {
            const ms_mapping *before = &old->items[i];
            i = (i + 1) % old->count;
            if (strcmp(before->name, after->name) == 0) {
                MS_TRY(ms_pair_add(m->pairing, MS_PAIR_AREA, before->range, after->range, false));
                break;
            }
        }
    }
    return NULL;
}

/* Pairs ranges that were given as bare addresses by address, where no other pair covers them. */
static ms_error *pair_asked(const matcher *m)
{
    MS_AUTO(ms_array_free) ms_ranges common = {0};
    MS_TRY(ms_ranges_add_common(&common, &m->old.snapshot->asked, &m->new.snapshot->asked));
    MS_EACH (range, &common)
        if (!ms_snapshot_module_at(m->new.snapshot, range->start) ||
            !m->new.snapshot->mappings.count)
            MS_TRY(ms_pair_add(m->pairing, MS_PAIR_ADDRESS, *range, *range, true));
    return NULL;
}

/* Cuts the segments in pools out of the modules' pairs: their blocks are paired one by one. */
static ms_error *unpair_pools(matcher *m)
{
    const ms_blocks *blocks = m->new.blocks;
    ms_pairs *pairs = &m->pairing->found[MS_PAIR_OBJECT];
    if (!blocks->pools.count)
        return NULL;
    MS_AUTO(ms_array_free) ms_pairs whole = *pairs;
    *pairs = (ms_pairs){0};
    MS_EACH (pair, &whole) {
        for (ms_range part = {.end = pair->range.start}; part.end < pair->range.end;) {
            part = (ms_range){part.end, pair->range.end};
            uint64_t partner = pair->partner + (part.start - pair->range.start);
            if (!MS_FIND_NARROWING(&blocks->pools, part.start, &part) ||
                !MS_FIND_NARROWING(&blocks->segments, part.start, &part) ||
                MS_FIND_NARROWING(&blocks->unknown, part.start, &part))
                MS_TRY(MS_APPEND(pairs, (ms_pair){part, partner, pair->is_compared}));
        }
    }
    return NULL;
}

ms_error *ms_pair_heap(ms_pairing *pairing)
{
    ms_diff *diff = pairing->diff;
    MS_TRY(ms_heap_load(diff));
    MS_AUTO(free_matcher)
    matcher m = {
        pairing, {diff->old, &diff->heap->old.blocks}, {diff->new, &diff->heap->new.blocks}};
    MS_TRY(list_units(&m.old));
    MS_TRY(list_units(&m.new));
    MS_TRY(unpair_pools(&m));
    if (m.old.units.count && m.new.units.count) {
        MS_TRY(ms_heap_graph(diff, false, &m.graph));
        MS_TRY(ms_graph_each_old_place(m.graph, true, pair_object, &m));
        MS_TRY(ms_graph_each_old_place(m.graph, false, pair_block, &m));
    }
    for (; m.needed <= ANY_SIZE && has_single(&m.old) && has_single(&m.new); m.needed++) {
        for (ms_pair_rank rank = 0; rank <= MS_PAIR_OBJECT; rank++)
            MS_TRY(follow_from(&m, rank, 0));
    }
    m.is_by_place = false;
    m.takes_cursors = true;
    if (m.graph)
        MS_TRY(ms_graph_each_old_place(m.graph, true, pair_object, &m));
    m.needed = SAME_SIZE;
    MS_TRY(pair_in_order(&m));
    MS_TRY(report_single(&m, MS_REMOVED, &m.old, &m.new));
    MS_TRY(report_single(&m, MS_ADDED, &m.new, &m.old));
    MS_TRY(pair_asked(&m));
    for (unsigned i = 0; ms_allocators[i]; i++)
        MS_TRY(pair_segments(&m, i));
    return pair_named_mappings(&m);
}
