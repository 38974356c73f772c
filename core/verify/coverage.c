/* What a check has covered, and what it has not. */
#include "core/verify/internal.h"

static MS_PRINTF(3, 4) ms_error *add(ms_verifier *self, bool is_doubt, const char *format, ...)
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    va_list args;
    va_start(args, format);
    ms_text_vformat(&text, format, args);
    va_end(args);
    ms_unchecked unchecked = {.is_doubt = is_doubt};
    MS_TRY(ms_verifier_keep(self, &text, &unchecked.text));
    return MS_APPEND(&self->result->unchecked, unchecked);
}

static ms_checked_allocator count_blocks(const ms_blocks *blocks, uint8_t allocator)
{
    ms_checked_allocator checked = {ms_allocators[allocator]};
    MS_EACH (segment, &blocks->segments) {
        if (segment->allocator != allocator)
            continue;
        checked.size += ms_range_size(segment->range);
        for (size_t i = segment->first; i < segment->first + segment->count; i++) {
            const ms_block *block = &blocks->all.items[i];
            checked.used += block->state == MS_BLOCK_USED;
            checked.free += block->state == MS_BLOCK_FREE;
            checked.has_touching_blocks |= i > segment->first && block->state == MS_BLOCK_USED &&
                                           block[-1].state == MS_BLOCK_USED &&
                                           block[-1].range.end == block->range.start;
        }
    }
    return checked;
}

static ms_error *add_allocators(ms_verifier *self)
{
    for (uint8_t i = 0; ms_allocators[i]; i++) {
        ms_checked_allocator checked = count_blocks(self->blocks, i);
        if (!checked.size)
            continue;
        MS_TRY(MS_APPEND(&self->result->allocators, checked));
        if (!ms_blocks_are_complete(self->blocks, i))
            MS_TRY(
                add(self, true, "%s may have more memory than was found", checked.allocator->name));
        if (checked.has_touching_blocks)
            MS_TRY(
                add(self, false,
                    "overflows between blocks of %s, which have no headers; a diff can show those",
                    checked.allocator->name));
    }
    return NULL;
}

/* What is left of a block that holds another allocator's segments has no bounds to lose. */
static ms_error *add_lost_bounds(ms_verifier *self)
{
    const ms_blocks *blocks = self->blocks;
    uint64_t lost = ms_ranges_size(&blocks->unknown);
    MS_EACH (outer, &blocks->outer)
        lost -= ms_min(lost, ms_ranges_common_size(&blocks->unknown, outer->range));
    return lost ? add(self, true, "%s of the heap, whose block bounds are unknown",
                      ms_size(lost).text)
                : NULL;
}

static ms_error *add_other_memory(ms_verifier *self)
{
    const ms_blocks *blocks = self->blocks;
    MS_AUTO(ms_array_free) ms_ranges rest = {0}, known = {0};
    MS_TRY(ms_snapshot_part_ranges(blocks->snapshot, MS_PART_HEAP, &rest));
    MS_EACH (segment, &blocks->segments)
        MS_TRY(ms_ranges_add(&known, segment->range));
    MS_TRY(ms_ranges_unite(&known, &blocks->state));
    MS_TRY(ms_ranges_unite(&known, &blocks->released));
    MS_TRY(ms_ranges_subtract(&rest, &known));
    return rest.count ? add(self, false, "%s of anonymous memory that is in no allocator's heap",
                            ms_size(ms_ranges_size(&rest)).text)
                      : NULL;
}

/* The shared C library's malloc starts by asking the kernel for [heap]. */
static bool has_no_heap_yet(const ms_snapshot *snapshot)
{
    bool has_libc = false;
    MS_EACH (loaded, &snapshot->modules)
        has_libc |= ms_module_is_libc(loaded->module);
    MS_EACH (mapping, &snapshot->mappings)
        if (strcmp(mapping->name, "[heap]") == 0)
            return false;
    return has_libc && snapshot->mappings.count && !snapshot->omits_anonymous;
}

ms_error *ms_verify_coverage(ms_verifier *self)
{
    const ms_blocks *blocks = self->blocks;
    const ms_module *replacement = ms_blocks_unknown_malloc(blocks);
    unsigned needed = MS_PART_HEAP | MS_PART_GLOBALS;
    if ((blocks->snapshot->parts & needed) != needed)
        MS_TRY(add(self, true, "what the snapshot does not hold; save one of the whole process"));
    else if (replacement)
        MS_TRY(
            add(self, true, "the heap of %s, whose blocks memsnap cannot read", replacement->name));
    else if (!blocks->segments.count && !has_no_heap_yet(blocks->snapshot))
        MS_TRY(
            add(self, true, "any block, since none of an allocator that memsnap knows was found"));
    if (blocks->is_busy)
        MS_TRY(add(self, true, "the allocator's own bytes, since a thread is or may be inside it"));
    if (blocks->is_aborting)
        MS_TRY(add(self, true, "why the allocator aborts; it may have refused a bad free"));
    if (blocks->is_reporting)
        MS_TRY(add(self, true, "the fault that AddressSanitizer is reporting; read its report"));
    if (blocks->unread_pool)
        MS_TRY(add(self, true, "the pool of %s, whose counts or free lists make no sense",
                   blocks->unread_pool));
    MS_EACH (finding, &self->result->findings) {
        if (finding->is_certain || !finding->is_doubt)
            continue;
        MS_TRY(add(self, true, "what is behind the suspect pointers and lengths"));
        break;
    }
    MS_TRY(add_lost_bounds(self));
    MS_TRY(add_allocators(self));
    return add_other_memory(self);
}
