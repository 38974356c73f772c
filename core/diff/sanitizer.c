#include "core/diff/sanitizer.h"

enum {
    GRANULE = 8,         /* bytes that one byte of shadow stands for */
    AFTER_RETURN = 0xf5, /* the shadow of a fake frame whose function has returned */
    /* A fake stack is a header, a flag for each frame, and an equal area for each size of frame. */
    HEADER_SIZE = 4096,
    FRAME_SIZES = 11,
    SMALLEST_FRAME = 64,
    AREA_LOG_MIN = 16,
    AREA_LOG_MAX = 28,
};

typedef struct ms_sanitizer {
    const ms_loaded_module *runtime; /* null if the program has none */
    uint64_t offset;                 /* of the shadow */
    ms_range shadows[2];
    bool has_fake_stacks;
    uint64_t fake_stack_variable; /* in the runtime's thread-local block */
} sanitizer;

static uint64_t shadow_of(const sanitizer *s, uint64_t address)
{
    return s->offset + address / GRANULE;
}

/* Its shadow has two parts, and the one for high memory must begin where a mapping does. */
static bool find_shadow(const ms_snapshot *snapshot, const ms_loaded_module *loaded, sanitizer *s)
{
    ms_range variable;
    if (!ms_module_linkage_symbol(loaded->module, "__asan_shadow_memory_dynamic_address",
                                  &variable) ||
        !ms_memory_read_pointer(&snapshot->host, variable.start + loaded->bias, &s->offset) ||
        !s->offset)
        return false;
    for (unsigned bits = 30; bits < 64; bits++) {
        uint64_t end = shadow_of(s, UINT64_C(1) << bits), start = shadow_of(s, end);
        const ms_mapping *high = MS_FIND(&snapshot->mappings, start);
        if (!high || high->range.start != start || high->range.end != end)
            continue;
        s->shadows[0] = (ms_range){s->offset, shadow_of(s, s->offset)};
        s->shadows[1] = high->range;
        return true;
    }
    return false;
}

static void find_runtime(const ms_snapshot *snapshot, sanitizer *s)
{
    MS_EACH (loaded, &snapshot->modules) {
        ms_range variable = {0};
        if ((loaded->order && !strstr(loaded->module->name, "asan")) ||
            !find_shadow(snapshot, loaded, s))
            continue;
        s->runtime = loaded;
        s->has_fake_stacks =
            ms_module_linkage_symbol(loaded->module, "_ZN6__asanL14fake_stack_tlsE", &variable);
        s->fake_stack_variable = variable.start;
        return;
    }
}

/* Whether `address` is in `range`. Narrows `holds` to where that answer is the same. */
static bool is_within(ms_range range, uint64_t address, ms_range *holds)
{
    return ms_range_narrow(&range, 1, sizeof range, address, holds) != NULL;
}

static bool has_returned(const ms_memory *memory, const sanitizer *s, uint64_t address)
{
    uint8_t shadow;
    return ms_memory_read(memory, shadow_of(s, address), &shadow, 1) && shadow == AFTER_RETURN;
}

static void clip_to_frame(const ms_memory *memory, const sanitizer *s, uint64_t address,
                          ms_group *group)
{
    uint64_t start = ms_align_down(address, GRANULE), end = start + GRANULE;
    uint64_t limit = ms_next_boundary(address, MS_PAGE_SIZE, group->range.end);
    bool is_dead = has_returned(memory, s, address);
    while (end < limit && has_returned(memory, s, end) == is_dead)
        end += GRANULE;
    group->range = ms_range_clip(group->range, (ms_range){start, end});
    if (is_dead)
        group->class = MS_CLASS_DEAD_STACK;
}

static void clip_to_fake_stack(const ms_memory *memory, const sanitizer *s,
                               const ms_tls_block *block, uint64_t address, ms_group *group)
{
    uint64_t start, area_log;
    if (!ms_memory_read_pointer(memory, block->range.start + s->fake_stack_variable, &start) ||
        !ms_memory_read_pointer(
            memory, start + (uint64_t)FRAME_SIZES * memory->platform.pointer_size, &area_log) ||
        area_log < AREA_LOG_MIN || area_log > AREA_LOG_MAX)
        return;
    uint64_t area = UINT64_C(1) << area_log;
    uint64_t frames = start + HEADER_SIZE + 2 * area / SMALLEST_FRAME;
    uint64_t end = frames + FRAME_SIZES * area;
    if (end < start)
        return;
    if (is_within((ms_range){start, frames}, address, &group->range))
        group->class = MS_CLASS_ALLOCATOR;
    else if (is_within((ms_range){frames, end}, address, &group->range))
        clip_to_frame(memory, s, address, group);
}

void ms_clip_to_sanitizer(ms_diff *diff, uint64_t address, ms_group *group)
{
    if (!diff->sanitizer && (diff->sanitizer = ms_arena_alloc(&diff->arena, sizeof(sanitizer))))
        find_runtime(diff->new, diff->sanitizer);
    const sanitizer *s = diff->sanitizer;
    if (!s || !s->runtime)
        return;
    for (size_t i = 0; i < MS_COUNT(s->shadows); i++)
        if (is_within(s->shadows[i], address, &group->range))
            group->class = MS_CLASS_ALLOCATOR;
    MS_EACH (thread, &diff->new->threads)
        MS_EACH (block, &thread->tls)
            if (s->has_fake_stacks && block->module == s->runtime->module)
                clip_to_fake_stack(&diff->new->host, s, block, address, group);
}
