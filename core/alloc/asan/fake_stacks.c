/*
 * To catch a use after return, locals may lie in a thread's fake stack. That is a header, a flag
 * for each frame, and an equal area for each size of frame.
 */
#include "core/alloc/asan/internal.h"

enum {
    HEADER_SIZE = 4096,
    FRAME_SIZES = 11,
    SMALLEST_FRAME = 64,
    AREA_LOG_MIN = 16,
    AREA_LOG_MAX = 28,
    /* The shadow of what lies around a frame's variables. */
    LEFT_REDZONE = 0xf1,
    RIGHT_REDZONE = 0xf3,
    AFTER_RETURN = 0xf5,
    OUT_OF_SCOPE = 0xf8,
};

static bool holds_no_variable(int shadow)
{
    return (shadow >= LEFT_REDZONE && shadow <= RIGHT_REDZONE) || shadow == AFTER_RETURN ||
           shadow == OUT_OF_SCOPE;
}

/* The last word points at the frame's flag. */
static ms_error *add_variables(const ms_asan *asan, ms_range frame, ms_ranges *out)
{
    for (uint64_t at = frame.start; at < frame.end - MS_ASAN_GRANULE; at += MS_ASAN_GRANULE)
        if (!holds_no_variable(ms_asan_shadow(asan, at)))
            MS_TRY(ms_ranges_add(out, (ms_range){at, at + MS_ASAN_GRANULE}));
    return NULL;
}

static ms_error *add_area(const ms_asan *asan, ms_range flags, ms_range area, ms_ranges *live)
{
    uint64_t size = ms_range_size(area) / ms_range_size(flags);
    for (ms_range rest = flags; (rest.start = ms_next_nonzero_word(asan->memory, rest)) < rest.end;)
        for (uint64_t i = 0; i < asan->word && rest.start < rest.end; i++, rest.start++) {
            uint64_t frame = area.start + (rest.start - flags.start) * size;
            if (ms_number_at(asan->memory, rest.start, 1))
                MS_TRY(add_variables(asan, (ms_range){frame, frame + size}, live));
        }
    return NULL;
}

static ms_error *add_fake_stack(const ms_asan *asan, uint64_t start, ms_scratch *out)
{
    uint64_t area_log = ms_word_at(asan->memory, start + FRAME_SIZES * asan->word);
    if (!start || area_log < AREA_LOG_MIN || area_log > AREA_LOG_MAX)
        return NULL;
    uint64_t size = UINT64_C(1) << area_log, flags = start + HEADER_SIZE;
    uint64_t frames = flags + 2 * size / SMALLEST_FRAME, end = frames + FRAME_SIZES * size;
    const ms_mapping *mapping = MS_FIND(&asan->snapshot->mappings, start);
    if (end < start || !mapping || end > mapping->range.end ||
        !MS_FIND(&asan->memory->extents, frames - 1))
        return NULL;
    MS_TRY(ms_ranges_add(&out->tables, (ms_range){start, frames}));
    MS_TRY(ms_ranges_add(&out->stacks, (ms_range){frames, ms_next_boundary(end - 1, MS_PAGE_SIZE,
                                                                           mapping->range.end)}));
    for (uint64_t i = 0, count = size / SMALLEST_FRAME; i < FRAME_SIZES; i++, count /= 2) {
        MS_TRY(add_area(asan, (ms_range){flags, flags + count},
                        ms_range_shift((ms_range){0, size}, frames + i * size), &out->locals));
        flags += count;
    }
    return NULL;
}

ms_error *ms_asan_add_fake_stacks(const ms_asan *asan, ms_scratch *out)
{
    ms_range variable;
    if (!ms_module_linkage_symbol(asan->runtime->module, "_ZN6__asanL14fake_stack_tlsE", &variable))
        return NULL;
    MS_EACH (thread, &asan->snapshot->threads)
        MS_EACH (block, &thread->tls)
            if (block->module == asan->runtime->module)
                MS_TRY(add_fake_stack(
                    asan, ms_word_at(asan->memory, block->range.start + variable.start), out));
    return NULL;
}
