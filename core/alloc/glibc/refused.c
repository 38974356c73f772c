/* Which block free was given, when it aborts. Its argument is long gone by then. */
#include "core/alloc/glibc/internal.h"
#include "core/alloc/library.h"

enum {
    STACK_REACH = 4096, /* bytes, from the stack pointer to the frame of free */
};

/* With the library's debug info: the chunk that _int_free works on. */
static uint64_t find_by_name(const ms_snapshot *snapshot, const ms_frame *frame)
{
    if (!frame->function || strcmp(frame->function, "_int_free") != 0)
        return 0;
    for (const ms_local *local = frame->locals; local < frame->locals + frame->local_count;
         local++) {
        if (strcmp(local->name, "p") != 0 || local->place == MS_LOCAL_UNAVAILABLE)
            continue;
        uint64_t chunk = local->place == MS_LOCAL_VALUE ? local->where
                                                        : ms_word_at(&snapshot->host, local->where);
        return chunk + UINT64_C(2) * snapshot->host.platform.pointer_size;
    }
    return 0;
}

static bool holds(const ms_memory *memory, ms_range stack, uint64_t value)
{
    for (uint64_t at = stack.start; at < stack.end; at += memory->platform.pointer_size)
        if (ms_word_at(memory, at) == value)
            return true;
    return false;
}

/* The functions that abort save the registers of free, which has both the block and its chunk in
 * them. Their frames have leftovers too, so it must be the only such pair. */
static uint64_t find_on_stack(const ms_blocks *all, ms_range stack)
{
    const ms_memory *memory = &all->snapshot->host;
    uint64_t word = memory->platform.pointer_size, found = 0;
    if (stack.end < stack.start || ms_range_size(stack) > STACK_REACH)
        return 0;
    for (uint64_t at = stack.start; at < stack.end; at += word) {
        uint64_t value = ms_word_at(memory, at);
        const ms_block *block = ms_blocks_find(all, value);
        if (!block || block->range.start != value || block->list == MS_GLIBC_TOP ||
            value == found || !holds(memory, stack, value - 2 * word))
            continue;
        if (found)
            return 0;
        found = value;
    }
    return found;
}

static ms_refused_free describe(const ms_blocks *all, uint64_t start)
{
    uint64_t word = all->snapshot->host.platform.pointer_size;
    const ms_block *block = ms_blocks_find(all, start);
    if (!block || !ms_block_is_free(block) ||
        ms_block_allocator(block)->find_refused_free != ms_glibc_find_refused_free)
        return (ms_refused_free){0};
    /* It may have been merged with the chunk before it. */
    if (block->range.start != start)
        return (ms_refused_free){start};
    uint64_t mark = block->list == MS_GLIBC_TCACHE ? start + word
                    : block->list == MS_GLIBC_TOP  ? start - word
                                                   : start;
    return (ms_refused_free){start, {mark, mark + word}};
}

ms_refused_free ms_glibc_find_refused_free(const ms_blocks *all)
{
    MS_EACH (thread, &all->snapshot->threads) {
        const ms_frame *frame = ms_glibc_aborting_frame(all->snapshot, thread);
        if (!frame)
            continue;
        /* Past those that only print, or have no name. */
        const ms_frame *last = thread->frames.items + thread->frames.count - 1;
        while (frame < last && (!frame->function || strstr(frame->function, "printerr")))
            frame++;
        if (!frame->function || !strstr(frame->function, "free"))
            continue;
        uint64_t start = find_by_name(all->snapshot, frame);
        /* The frame of _int_free itself, which may have no name, holds only leftovers. */
        if (frame > thread->frames.items && !frame[-1].function)
            frame--;
        ms_range saved = {thread->sp, frame->range.start};
        return describe(all, start ? start : find_on_stack(all, saved));
    }
    return (ms_refused_free){0};
}
