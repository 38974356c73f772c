/*
 * AddressSanitizer: its malloc, and the memory that it keeps beside the program's. This file is its
 * table, and the rules that apply to one block.
 */
#include "core/alloc/asan/internal.h"

enum {
    FREE_CONTEXT = 8, /* a freed block starts with who freed it */
};

static bool lives_in(const ms_snapshot *snapshot, const ms_module *module)
{
    const ms_loaded_module *runtime = ms_asan_runtime(snapshot);
    return runtime && runtime->module == module;
}

/* Clang links the runtime into the program. */
static bool owns_symbol(const ms_snapshot *snapshot, const ms_module *module,
                        const ms_symbol *symbol)
{
    return ms_starts_with(symbol->name, "__") &&
           ms_name_is_among(symbol->name, "__asan::* __sanitizer::* __lsan::*") &&
           lives_in(snapshot, module);
}

static ms_error *find_variables(const ms_snapshot *snapshot, const ms_loaded_module *loaded,
                                ms_ranges *out)
{
    return ms_add_variable_ranges(snapshot, loaded, loaded->order ? NULL : owns_symbol, out);
}

static ms_error *find_scratch(const ms_snapshot *snapshot, ms_scratch *out)
{
    ms_asan asan;
    if (!ms_asan_begin(&asan, snapshot))
        return NULL;
    MS_TRY(ms_asan_add_shadow(&asan, &out->tables));
    return ms_asan_add_fake_stacks(&asan, out);
}

static ms_error *find_state(ms_blocks *own)
{
    const ms_loaded_module *runtime = ms_asan_runtime(own->snapshot);
    return runtime && runtime->order ? ms_blocks_add_library_state(own, runtime) : NULL;
}

static ms_error *add_scratch(ms_blocks *own)
{
    MS_AUTO(ms_scratch_free) ms_scratch scratch = {0};
    MS_TRY(find_scratch(own->snapshot, &scratch));
    MS_TRY(ms_ranges_subtract(&scratch.stacks, &scratch.locals));
    MS_TRY(ms_ranges_unite(&own->state, &scratch.stacks));
    return ms_ranges_unite(&own->state, &scratch.tables);
}

static bool is_malloc_function(const char *name)
{
    name += strspn(name, "_");
    if (ms_starts_with(name, "interceptor_"))
        name += strlen("interceptor_");
    return ms_starts_with(name, "operator new") || ms_starts_with(name, "operator delete") ||
           ms_name_is_among(name, "malloc calloc realloc reallocarray free cfree memalign valloc "
                                  "pvalloc aligned_alloc posix_memalign asan::Allocator::* "
                                  "asan::asan_* asan::AsanThreadLocalMallocStorage::*");
}

/* A stripped library's frames have no names, but it calls abort for no other reason. */
static bool is_reporting(const ms_asan *asan, const ms_thread *thread)
{
    bool calls_abort = false;
    MS_EACH (frame, &thread->frames) {
        const char *name = frame->function ? frame->function + strspn(frame->function, "_") : "";
        if (ms_range_has(asan->runtime->range, frame->pc) &&
            ((calls_abort && asan->runtime->order) ||
             ms_name_is_among(name, "asan::Report* asan::ScopedInErrorReport* asan_report_load* "
                                    "asan_report_store* sanitizer::Die* sanitizer::Abort*")))
            return true;
        calls_abort = ms_name_is_among(name, "abort GI_abort");
    }
    return false;
}

static ms_error *read_blocks(ms_blocks *own, const ms_blocks *earlier, ms_work *work)
{
    (void)earlier;
    ms_asan asan;
    if (!ms_asan_begin(&asan, own->snapshot))
        return NULL;
    MS_AUTO(ms_array_free) ms_asan_regions regions = {0};
    own->is_busy = ms_is_running_in(own->snapshot, asan.runtime, is_malloc_function);
    MS_EACH (thread, &own->snapshot->threads)
        own->is_reporting |= is_reporting(&asan, thread);
    MS_TRY(find_state(own));
    MS_TRY(add_scratch(own));
    MS_TRY(ms_asan_find_regions(&asan, own, work, &regions));
    if (regions.count)
        MS_TRY(ms_asan_add_tables(&asan, &own->state));
    MS_EACH (region, &regions)
        MS_TRY(ms_asan_walk(&asan, region, own, work));
    return NULL;
}

static bool fits(const ms_blocks *blocks, const ms_block *block, uint64_t size)
{
    (void)blocks;
    return size == ms_range_size(block->range);
}

static ms_range free_contents(const ms_blocks *blocks, const ms_block *block)
{
    (void)blocks;
    ms_range range = block->range;
    if (block->list != MS_ASAN_NEVER_USED)
        range.start = ms_min(range.start + FREE_CONTEXT, range.end);
    return range;
}

static uint64_t live_size(ms_space *live, uint64_t pointer)
{
    uint8_t header[MS_ASAN_HEADER];
    return ms_space_read(live, pointer - sizeof header, header, sizeof header)
               ? ms_asan_used_size(live->platform, header)
               : 0;
}

/* With max_free_fill_size, free fills the start of a block with one byte. */
static ms_range left_by_free(const ms_blocks *blocks, const ms_block *block)
{
    const ms_memory *memory = &blocks->snapshot->host;
    if (block->list != MS_ASAN_QUARANTINED || !(block->traits & MS_ASAN_FROM_MALLOC))
        return (ms_range){0};
    ms_range range = free_contents(blocks, block);
    uint64_t filler = ms_number_at(memory, range.start, 1), at = range.start;
    while (at < range.end && ms_number_at(memory, at, 1) == filler)
        at++;
    if (at == range.end || at - range.start >= MS_ASAN_GRANULE)
        range.start = ms_next_boundary(at - 1, MS_ASAN_GRANULE, range.end);
    return range;
}

/* operator delete does not call free. */
static bool freed_only(const ms_blocks *old, const ms_blocks *new, uint64_t size)
{
    ms_asan before, after;
    uint64_t counts[2];
    return ms_asan_begin(&before, old->snapshot) && ms_asan_count_freed(&before, &counts[0]) &&
           ms_asan_begin(&after, new->snapshot) && ms_asan_count_freed(&after, &counts[1]) &&
           counts[1] - counts[0] == size;
}

static const char *free_state_name(const ms_block *block)
{
    return block->list == MS_ASAN_QUARANTINED ? "free (in quarantine)" : "free";
}

const ms_allocator ms_asan_allocator = {
    .name = "AddressSanitizer's malloc",
    .checks = "headers",
    .lives_in = lives_in,
    .find_state = find_state,
    .read = read_blocks,
    .fits = fits,
    .find_variables = find_variables,
    .find_scratch = find_scratch,
    .free_contents = free_contents,
    .live_size = live_size,
    .left_by_free = left_by_free,
    .freed_only = freed_only,
    .free_state_name = free_state_name,
    .owns_symbol = owns_symbol,
};
