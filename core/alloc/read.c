/* Asks each allocator in turn, and merges what they find. */
#include "core/alloc/allocator.h"

bool ms_allocators_live_in(const ms_snapshot *snapshot, const ms_module *module)
{
    MS_EACH_ALLOCATOR (allocator)
        if ((*allocator)->lives_in(snapshot, module))
            return true;
    return false;
}

bool ms_allocators_own_symbol(const ms_snapshot *snapshot, const ms_module *module,
                              const ms_symbol *symbol)
{
    MS_EACH_ALLOCATOR (allocator)
        if ((*allocator)->owns_symbol && (*allocator)->owns_symbol(snapshot, module, symbol))
            return true;
    return false;
}

bool ms_allocators_may_keep_key_in(const ms_module *module, const ms_section *section)
{
    MS_EACH_ALLOCATOR (allocator)
        if ((*allocator)->may_keep_key_in && (*allocator)->may_keep_key_in(module, section))
            return true;
    return false;
}

ms_error *ms_allocators_find_pools(const ms_snapshot *snapshot, ms_ranges *out)
{
    MS_EACH_ALLOCATOR (allocator)
        if ((*allocator)->find_pools)
            MS_TRY((*allocator)->find_pools(snapshot, out));
    return NULL;
}

ms_error *ms_allocators_find_variables(const ms_snapshot *snapshot, ms_ranges *out)
{
    MS_EACH_ALLOCATOR (allocator)
        MS_EACH (loaded, &snapshot->modules)
            if ((*allocator)->find_variables && (*allocator)->lives_in(snapshot, loaded->module))
                MS_TRY((*allocator)->find_variables(snapshot, loaded, out));
    return NULL;
}

ms_error *ms_allocators_find_scratch(const ms_snapshot *snapshot, ms_scratch *out)
{
    MS_EACH_ALLOCATOR (allocator)
        if ((*allocator)->find_scratch)
            MS_TRY((*allocator)->find_scratch(snapshot, out));
    return NULL;
}

/* Whether an inner allocator can have been given all of `range`. A stale one may be anywhere. */
static bool has_room_for(const ms_blocks *outer, ms_range range)
{
    const ms_block *block = ms_blocks_find(outer, range.start);
    if (block)
        return block->state == MS_BLOCK_USED && range.end <= block->range.end;
    const ms_range *unknown = MS_FIND(&outer->unknown, range.start);
    if (unknown)
        return range.end <= unknown->end;
    size_t next = MS_SEEK(&outer->segments, range.start);
    return next == outer->segments.count || range.end <= outer->segments.items[next].range.start;
}

/* A segment of the merged table, and the table that its blocks come from. */
typedef struct {
    ms_range range;
    const ms_blocks *source;
    uint8_t allocator;
} piece;
typedef MS_ARRAY(piece) pieces;

/* Lists the inner segments that there is room for, and what they leave of the outer ones. */
static ms_error *cut_pieces(const ms_blocks *outer, const ms_blocks *inner, ms_ranges *taken,
                            pieces *out)
{
    MS_EACH (segment, &inner->segments) {
        if (!has_room_for(outer, segment->range))
            continue;
        MS_TRY(ms_ranges_add(taken, segment->range));
        MS_TRY(MS_APPEND(out, (piece){segment->range, inner, segment->allocator}));
    }
    MS_EACH (segment, &outer->segments) {
        for (ms_range part = {.end = segment->range.start}; part.end < segment->range.end;) {
            part = (ms_range){part.end, segment->range.end};
            if (!MS_FIND_NARROWING(taken, part.start, &part))
                MS_TRY(MS_APPEND(out, (piece){part, outer, segment->allocator}));
        }
    }
    MS_SORT(out, ms_range_compare);
    return NULL;
}

/* Copies the blocks that lie wholly in the piece. */
static ms_error *add_piece(ms_blocks *merged, const piece *next)
{
    const ms_blocks *source = next->source;
    for (size_t i = MS_SEEK(&source->all, next->range.start);
         i < source->all.count && source->all.items[i].range.end <= next->range.end; i++)
        if (source->all.items[i].range.start >= next->range.start)
            MS_TRY(MS_APPEND(&merged->all, source->all.items[i]));
    merged->reader = next->allocator;
    return ms_blocks_add_segment(merged, next->range);
}

/* Sets aside the blocks that hold the `taken` ranges. The rest of each has unknown bounds. */
static ms_error *set_aside_outer_blocks(ms_blocks *blocks, const ms_ranges *taken)
{
    MS_AUTO(ms_array_free) MS_ARRAY(ms_block) added = {0};
    MS_EACH (block, &blocks->all) {
        if (!ms_ranges_overlap(taken, block->range))
            continue;
        MS_TRY(ms_ranges_add(&blocks->unknown, block->range));
        /* With three allocators, the outermost block is there already, and stands for this one. */
        if (!MS_FIND(&blocks->outer, block->range.start))
            MS_TRY(MS_APPEND(&added, *block));
    }
    MS_EACH (block, &added)
        MS_TRY(MS_APPEND(&blocks->outer, *block));
    MS_SORT(&blocks->outer, ms_range_compare);
    return ms_ranges_subtract(&blocks->unknown, taken);
}

static void swap_segments(ms_blocks *a, ms_blocks *b)
{
    ms_blocks was = *a;
    a->all = b->all;
    a->segments = b->segments;
    b->all = was.all;
    b->segments = was.segments;
}

static ms_error *nest_segments(ms_blocks *blocks, const ms_blocks *inner, ms_ranges *taken)
{
    MS_AUTO(ms_array_free) pieces all = {0};
    MS_AUTO(ms_blocks_free) ms_blocks merged = {0};
    MS_TRY(cut_pieces(blocks, inner, taken, &all));
    MS_TRY(MS_RESERVE(&merged.all, blocks->all.count + inner->all.count));
    MS_EACH (next, &all)
        MS_TRY(add_piece(&merged, next));
    MS_TRY(set_aside_outer_blocks(blocks, taken));
    swap_segments(blocks, &merged);
    return NULL;
}

static bool segments_overlap(const ms_blocks *a, const ms_blocks *b)
{
    MS_EACH (segment, &b->segments) {
        size_t next = MS_SEEK(&a->segments, segment->range.start);
        if (next < a->segments.count && a->segments.items[next].range.start < segment->range.end)
            return true;
    }
    return false;
}

/* Moves the segments of `from`, none of which overlaps one of `to`, into place from the last on. */
static ms_error *interleave_segments(ms_blocks *to, ms_blocks *from)
{
    if (!to->segments.count || to->all.count < from->all.count)
        swap_segments(to, from);
    size_t kept = to->segments.count, end = to->all.count + from->all.count;
    MS_TRY(MS_RESERVE(&to->all, end));
    MS_TRY(MS_RESERVE(&to->segments, kept + from->segments.count));
    to->all.count = end;
    to->segments.count += from->segments.count;
    while (from->segments.count) {
        ms_segment *slot = &to->segments.items[kept + from->segments.count - 1];
        const ms_segment *added = &from->segments.items[from->segments.count - 1];
        bool is_kept = kept && to->segments.items[kept - 1].range.start > added->range.start;
        *slot = is_kept ? to->segments.items[--kept] : from->segments.items[--from->segments.count];
        end -= slot->count;
        if (slot->count)
            memmove(to->all.items + end, (is_kept ? to : from)->all.items + slot->first,
                    slot->count * sizeof(ms_block));
        slot->first = end;
    }
    return NULL;
}

static ms_error *merge_segments(ms_blocks *blocks, ms_blocks *own)
{
    MS_AUTO(ms_array_free) ms_ranges taken = {0};
    if (!own->segments.count)
        return NULL;
    /* Mostly one allocator has nearly all the blocks, and its table need not be copied. */
    if (!segments_overlap(blocks, own)) {
        MS_TRY(interleave_segments(blocks, own));
        MS_TRY(ms_ranges_add(&taken, MS_ALL_ADDRESSES));
    } else {
        MS_TRY(nest_segments(blocks, own, &taken));
    }
    MS_TRY(ms_ranges_add_common(&blocks->unknown, &own->unknown, &taken));
    MS_EACH (damage, &own->damage)
        if (MS_FIND(&taken, damage->range.start))
            MS_TRY(MS_APPEND(&blocks->damage, *damage));
    MS_SORT(&blocks->damage, ms_range_compare);
    return NULL;
}

static void mark_borrowed(ms_blocks *blocks, const ms_blocks *own)
{
    MS_EACH (address, &own->borrowed) {
        ms_block *block = MS_FIND(&blocks->all, *address);
        if (block && block->state == MS_BLOCK_USED)
            block->state = MS_BLOCK_INTERNAL;
    }
}

static ms_error *merge_state(ms_blocks *blocks, const ms_blocks *own)
{
    blocks->with_state |= (unsigned)(own->state.count != 0) << own->reader;
    blocks->complete |= own->complete;
    blocks->is_busy |= own->is_busy;
    blocks->is_aborting |= own->is_aborting;
    blocks->is_reporting |= own->is_reporting;
    if (own->replacement)
        blocks->replacement = own->replacement;
    MS_TRY(ms_ranges_unite(&blocks->released, &own->released));
    return ms_ranges_unite(&blocks->state, &own->state);
}

ms_error *ms_blocks_merge(ms_blocks *blocks, ms_blocks *own)
{
    MS_TRY(merge_state(blocks, own));
    mark_borrowed(blocks, own);
    return merge_segments(blocks, own);
}

static bool is_supported(const ms_snapshot *snapshot)
{
    return snapshot->host.platform.pointer_size == 4 || snapshot->host.platform.pointer_size == 8;
}

ms_error *ms_blocks_read_state(ms_blocks *blocks, const ms_snapshot *snapshot)
{
    blocks->snapshot = snapshot;
    for (uint8_t i = 0; ms_allocators[i] && is_supported(snapshot); i++) {
        MS_AUTO(ms_blocks_free) ms_blocks own = {snapshot, .reader = i};
        MS_TRY(ms_allocators[i]->find_state(&own));
        MS_TRY(merge_state(blocks, &own));
    }
    return NULL;
}

ms_error *ms_blocks_read(ms_blocks *blocks, const ms_snapshot *snapshot, const ms_blocks *earlier,
                         ms_work *work)
{
    blocks->snapshot = snapshot;
    for (uint8_t i = 0; ms_allocators[i] && is_supported(snapshot); i++) {
        MS_AUTO(ms_blocks_free) ms_blocks own = {snapshot, .reader = i};
        MS_TRY(ms_allocators[i]->read(&own, earlier, work));
        MS_TRY(ms_blocks_merge(blocks, &own));
    }
    return ms_allocators_find_pools(snapshot, &blocks->pools);
}

const ms_module *ms_blocks_unknown_malloc(const ms_blocks *blocks)
{
    MS_EACH (segment, &blocks->segments)
        if (blocks->replacement &&
            ms_allocators[segment->allocator]->lives_in(blocks->snapshot, blocks->replacement))
            return NULL;
    return blocks->replacement;
}

bool ms_blocks_freed_nothing(const ms_blocks *old, const ms_blocks *new)
{
    for (unsigned i = 0; ms_allocators[i]; i++)
        if (ms_allocators[i]->freed_only &&
            (ms_blocks_have_state(new, i) || ms_blocks_are_complete(new, i)) &&
            !ms_allocators[i]->freed_only(old, new, 0))
            return false;
    return true;
}
