/*
 * Overwritten headers and writes after free. A block that is free on both sides may simply have
 * been allocated, used and freed in between, so a warning needs a link that malloc would never have
 * written, proof that free was not called, or the bytes as they were when it was. While a thread is
 * inside malloc, what looks like damage is listed, but may be work in progress.
 */
#include <inttypes.h>

#include "core/diff/heap/heap.h"
#include "core/value/locate.h"
#include "core/verify/wording.h"

enum {
    WARNING_LIMIT = 3,
    OLD_DAMAGE_LIMIT = 256,
};

/* Without a free, the allocator writes only the links of a block that it leaves as it is. */
static bool was_left_alone(const ms_diff *diff, const ms_block *block, uint64_t address)
{
    const ms_blocks *old = &diff->heap->old.blocks;
    const ms_block *before = ms_blocks_find(old, address);
    const ms_allocator *allocator = ms_block_allocator(block);
    uint64_t end;
    return diff->heap->freed_nothing && !old->is_busy && before &&
           ms_range_compare(before, block) == 0 && before->list == block->list &&
           ms_blocks_use(old, address, &end) == MS_BYTES_FREE &&
           !(allocator->may_have_written &&
             allocator->may_have_written(&diff->heap->new.blocks, block, address));
}

/* Narrows the range to the zeros from `address` on, or to a page if there are none. */
static bool clip_to_zeros(const ms_memory *memory, uint64_t address, ms_range *range)
{
    uint64_t at = address;
    for (size_t size = 0, zeros = 0; zeros == size && at < range->end; at += zeros) {
        const uint8_t *bytes = ms_memory_peek(memory, at, &size);
        if (!bytes)
            break;
        zeros = memcmp(bytes, ms_zeros, size) == 0 ? size : 0;
        while (zeros < size && !bytes[zeros])
            zeros++;
    }
    range->end =
        at > address ? ms_min(at, range->end) : ms_next_boundary(address, MS_PAGE_SIZE, range->end);
    range->start = address;
    return at > address;
}

bool ms_heap_clip_to_damage(ms_diff *diff, uint64_t address, ms_group *group)
{
    ms_diff_heap *heap = diff->heap;
    const ms_blocks *old = &heap->old.blocks, *new = &heap->new.blocks;
    if (MS_FIND(&new->released, address))
        return !clip_to_zeros(&diff->new->host, address, &group->range);
    const ms_damage *damage = MS_FIND_NARROWING(&new->damage, address, &group->range);
    if (new->is_busy)
        return damage;
    if (damage && damage->kind == MS_DAMAGE_HEADER) {
        group->heap.kind = MS_HEAP_HEADER;
        group->heap.block = (ms_range){damage->block, damage->block};
        return true;
    }
    const ms_block *block = ms_blocks_find(new, address);
    if (!block || !ms_block_is_free(block))
        return damage;
    if (!damage && ms_block_allocator(block)->purges) {
        uint64_t start = ms_align_down(address, MS_PAGE_SIZE);
        ms_range page = ms_range_clip(block->range, (ms_range){start, start + MS_PAGE_SIZE});
        bool may_warn = heap->freed_nothing || heap->reuse != MS_REUSE_POSSIBLE ||
                        heap->written_after_free.count;
        if (may_warn)
            group->range = ms_range_clip(group->range, page);
        if (!may_warn || ms_blocks_may_be_purged(new, block, page))
            return false;
    }
    bool is_proven =
        damage || MS_FIND_NARROWING(&heap->written_after_free, address, &group->range) ||
        heap->reuse == MS_REUSE_EXCLUDED || was_left_alone(diff, block, address) ||
        (!old->is_busy && ms_blocks_clip_to_tampering(old, new, address, &group->range));
    /* A double free has a warning of its own. */
    if (is_proven && !heap->suspect && !(damage && damage->kind != MS_DAMAGE_LINK))
        heap->suspect = address;
    return is_proven || heap->reuse == MS_REUSE_UNLIKELY;
}

/* The path of the byte at `address`, or else the address itself. */
static ms_error *add_place(ms_diff *diff, ms_node_id id, uint64_t address, ms_text *out)
{
    MS_AUTO(ms_text_free) ms_text name = {0};
    ms_object object = {0};
    if (id)
        MS_TRY(ms_graph_object(diff->heap->new.graph, id, MS_PATH_SHORT, &name, &object));
    if (!object.name || !object.type || !ms_range_has(object.range, address)) {
        ms_text_format(out, "0x%" PRIx64, address);
        return NULL;
    }
    MS_AUTO(ms_path_free) ms_path path = {&object};
    ms_path_to_field(&path, &diff->heap->new.memory.space, address);
    ms_path_format(out, &path);
    return ms_text_check(out);
}

static ms_error *format_overflow(ms_diff *diff, const ms_damage *damage, ms_text *out)
{
    const ms_block *culprit = ms_blocks_find(&diff->heap->new.blocks, damage->range.start - 1);
    ms_delta *delta = &diff->spaces.items->delta;
    if (!culprit || ms_delta_next(delta, (ms_range){culprit->range.end - 1, damage->range.end}) !=
                        culprit->range.end - 1)
        return NULL;
    ms_range run = {.end = culprit->range.start};
    while (run.end < culprit->range.end && !delta->failed) {
        MS_TRY(ms_work_poll(diff->work));
        run = ms_delta_next_run(delta, (ms_range){run.end, UINT64_MAX});
    }
    ms_graph *graph;
    MS_TRY(ms_heap_graph(diff, false, &graph));
    ms_text_format(out, "; one %s-byte change starts at ", ms_count(ms_range_size(run)).text);
    MS_TRY(add_place(diff, ms_graph_find(graph, run.start).node, run.start, out));
    /* A terminator that falls on a zero changes nothing. */
    if (run.end == culprit->range.end) {
        ms_text_format(out, " and reaches the end of its %s-byte block",
                       ms_count(ms_range_size(culprit->range)).text);
        return NULL;
    }
    ms_text_format(out, " and ends %s byte%s past its %s-byte block",
                   ms_count(run.end - culprit->range.end).text,
                   ms_plural(run.end - culprit->range.end),
                   ms_count(ms_range_size(culprit->range)).text);
    return NULL;
}

static bool was_damaged(const ms_diff *diff, const ms_damage *damage)
{
    return MS_FIND(&diff->heap->old.blocks.damage, damage->range.start) &&
           ms_delta_next(&diff->spaces.items->delta, damage->range) == damage->range.end;
}

static void format_header_change(ms_diff *diff, const ms_damage *damage, ms_text *out)
{
    const ms_diff_heap *heap = diff->heap;
    ms_range range = damage->range;
    uint64_t end, size = 0;
    bool is_size = ms_damage_is_size(&heap->new.blocks, damage);
    bool has_old = ms_delta_next(&diff->spaces.items->delta, range) < range.end &&
                   ms_blocks_use(&heap->old.blocks, range.start, &end) == MS_BYTES_BOOKKEEPING;
    ms_text_add(out, is_size ? "size " : "");
    for (int is_old = has_old; is_old >= 0; is_old--) {
        const ms_memory *memory = &(is_old ? diff->old : diff->new)->host;
        if (is_size && ms_memory_read_pointer(memory, range.start, &size))
            ms_text_format(out, "0x%" PRIx64, size);
        else
            ms_format_sample(memory, range, out);
        ms_text_add(out, is_old ? " -> " : "");
    }
}

/* Gives a warning about the bytes that it says are damaged, and advises watching them. */
static ms_error *warn_to_blame(ms_diff *diff, ms_warning warning, const ms_text *text)
{
    ms_adviser adviser = ms_diff_adviser(diff);
    adviser.before = warning.is_old ? NULL : adviser.before;
    MS_TRY(ms_advise_blame(&adviser, warning.damaged, MS_WHO_WROTE_IT, &warning.advice));
    /* The block that ran into a header is listed first too. */
    warning.damaged.start -= warning.code == MS_WARNING_HEAP_HEADER_OVERWRITTEN;
    return ms_diff_add_warning(diff, warning, text);
}

static ms_error *warn_of_header(ms_diff *diff, const ms_damage *damage)
{
    MS_AUTO(ms_text_free) ms_text text = {0}, block = {0};
    ms_warning warning = {MS_WARNING_HEAP_HEADER_OVERWRITTEN, NULL, damage->range,
                          was_damaged(diff, damage)};
    ms_text_format(&block, "0x%" PRIx64, damage->block);
    MS_TRY(ms_text_check(&block));
    ms_format_header(damage, block.data, &text);
    ms_text_add(&text, " overwritten: ");
    format_header_change(diff, damage, &text);
    ms_text_add(&text, warning.is_old ? ", already in the old snapshot" : "");
    MS_TRY(format_overflow(diff, damage, &text));
    if (damage->is_repaired)
        ms_text_format(&text, "; using the heap layout from '%s'", diff->old_name);
    else if (MS_FIND(&diff->heap->new.blocks.unknown, damage->block))
        ms_text_add(&text, "; block bounds after it are unknown");
    return warn_to_blame(diff, warning, &text);
}

static ms_error *warn_of_bad_free(ms_diff *diff, const ms_damage *damage)
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    bool is_twice = damage->kind == MS_DAMAGE_DOUBLE_FREE;
    ms_warning warning = {is_twice ? MS_WARNING_DOUBLE_FREE : MS_WARNING_BAD_FREE, NULL,
                          damage->range};
    ms_adviser adviser = ms_diff_adviser(diff);
    ms_graph *graph;
    MS_TRY(ms_heap_graph(diff, false, &graph));
    MS_TRY(ms_describe_bad_free(&adviser, &diff->heap->new.blocks, graph, damage, &text,
                                &warning.advice));
    return ms_diff_add_warning(diff, warning, &text);
}

/* An entry moves about in its list, so it is known by the block that it leads to. */
static bool is_new_bad_free(const ms_diff *diff, const ms_damage *damage)
{
    if (damage->kind != MS_DAMAGE_DOUBLE_FREE && damage->kind != MS_DAMAGE_BAD_FREE)
        return false;
    const ms_blocks *old = &diff->heap->old.blocks;
    for (size_t i = 0; i < ms_min(old->damage.count, OLD_DAMAGE_LIMIT); i++)
        if (old->damage.items[i].kind == damage->kind &&
            old->damage.items[i].block == damage->block)
            return false;
    return true;
}

static ms_error *warn_of_write(ms_diff *diff, uint64_t address)
{
    const ms_diff_heap *heap = diff->heap;
    const ms_block *block = ms_blocks_find(&heap->new.blocks, address);
    const ms_block *before = ms_blocks_find(&heap->old.blocks, address);
    MS_AUTO(ms_text_free) ms_text text = {0};
    uint64_t end;
    const char *what = before && ms_block_is_free(before) ? "is free in both snapshots and"
                       : ms_blocks_use(&heap->new.blocks, address, &end) == MS_BYTES_FREE
                           ? "is free and"
                           : "was freed, and then its link";
    if (MS_FIND(&heap->written_after_free, address))
        what = "was freed, and then";
    ms_graph *graph;
    MS_TRY(ms_heap_graph(diff, false, &graph));
    ms_text_format(&text, "block 0x%" PRIx64 " %s changed at ", block->range.start, what);
    MS_TRY(add_place(diff, ms_graph_find_dangling(graph, address), address, &text));
    ms_text_add(&text, " (write after free?)");
    ms_warning warning = {MS_WARNING_WRITE_AFTER_FREE, NULL, {address, block->range.end}};
    warning.damaged.end =
        ms_next_boundary(address, diff->new->host.platform.pointer_size, block->range.end);
    return warn_to_blame(diff, warning, &text);
}

/* The changed bytes of a group that lie in no segment, and those where a segment's bounds were
 * lost. A group in bulk may have some of each. */
static void count_unbounded(const ms_blocks *blocks, const ms_group *group, uint64_t *outside,
                            uint64_t *lost)
{
    for (ms_range part = {.end = group->range.start}; part.end < group->range.end;) {
        part = (ms_range){part.end, group->range.end};
        bool is_inside = MS_FIND_NARROWING(&blocks->segments, part.start, &part);
        if (!is_inside || MS_FIND_NARROWING(&blocks->unknown, part.start, &part))
            *(is_inside ? lost : outside) += ms_delta_count(&group->space->delta, part);
    }
}

/* One note for all changed heap memory of which no allocator knows the blocks. */
static ms_error *note_unknown_bounds(ms_diff *diff)
{
    const ms_blocks *blocks = &diff->heap->new.blocks;
    const ms_module *replacement = ms_blocks_unknown_malloc(blocks);
    if (replacement)
        return ms_diff_warn(diff, MS_WARNING_NO_BLOCK_BOUNDS,
                            "malloc is %s's, and memsnap cannot read this build of it, so block "
                            "bounds are unknown",
                            replacement->name);
    uint64_t outside = 0, lost = 0;
    MS_EACH (group, &diff->groups)
        if (group->kind == MS_MODIFIED && group->class == MS_CLASS_HEAP &&
            group->heap.kind != MS_HEAP_NONE)
            count_unbounded(blocks, group, &outside, &lost);
    /* A WHAT is read without the rest of the heap, which says nothing of its allocator. */
    unsigned parts = diff->options.only ? diff->options.only->parts : diff->new->parts;
    if ((!outside && !lost) || (!blocks->complete && !(parts & MS_PART_HEAP)))
        return NULL;
    const char *where = outside && blocks->complete ? "outside malloc's heap"
                                                    : "where no allocator's blocks could be read";
    return ms_diff_warn(diff, MS_WARNING_NO_BLOCK_BOUNDS,
                        "%s changed %s, so block bounds and allocations there are unknown",
                        ms_size(outside + lost).text, where);
}

ms_error *ms_diff_warn_of_heap(ms_diff *diff)
{
    const ms_diff_heap *heap = diff->heap;
    const ms_blocks *blocks = &heap->new.blocks;
    if (!heap->has_blocks)
        return NULL;
    if (diff->processes != MS_ONE_PROCESS)
        return note_unknown_bounds(diff);
    MS_TRY(ms_heap_warn_of_crossings(diff));
    MS_TRY(ms_heap_warn_of_overlaps(diff));
    if (blocks->is_busy)
        return note_unknown_bounds(diff);
    unsigned count = 0;
    MS_EACH (damage, &blocks->damage)
        if (damage->kind == MS_DAMAGE_HEADER && count++ < WARNING_LIMIT)
            MS_TRY(warn_of_header(diff, damage));
    if (count > WARNING_LIMIT)
        MS_TRY(ms_diff_warn(diff, MS_WARNING_HEAP_HEADER_OVERWRITTEN,
                            "%s more malloc headers overwritten",
                            ms_count(count - WARNING_LIMIT).text));
    count = 0;
    MS_EACH (damage, &blocks->damage)
        if (is_new_bad_free(diff, damage) && count++ < WARNING_LIMIT)
            MS_TRY(warn_of_bad_free(diff, damage));
    if (heap->suspect)
        MS_TRY(warn_of_write(diff, heap->suspect));
    else if (heap->written_after_free.count) /* it is ignored, or holds its old value again */
        MS_TRY(warn_of_write(diff, heap->written_after_free.items->start));
    return note_unknown_bounds(diff);
}
