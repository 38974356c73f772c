/* Finds the runtime, which is a library of GCC's or Clang's or part of the program, and its shadow.
 */
#include "core/alloc/asan/internal.h"

enum {
    SEARCH_LIMIT = 16 << 20, /* of .bss, if there are no symbols: the runtime is linked first */
    FEWEST_ADDRESS_BITS = 30,
};

const ms_loaded_module *ms_asan_runtime(const ms_snapshot *snapshot)
{
    ms_range unused;
    MS_EACH (loaded, &snapshot->modules)
        if (!loaded->is_jit && (!loaded->order || strstr(loaded->module->name, "asan")) &&
            ms_module_linkage_symbol(loaded->module, "__asan_init", &unused))
            return loaded;
    return NULL;
}

ms_range ms_asan_variable(const ms_asan *asan, const char *name)
{
    ms_range range;
    if (!ms_module_linkage_symbol(asan->runtime->module, name, &range))
        return (ms_range){0};
    range = ms_range_shift(range, asan->runtime->bias);
    return range.start < range.end ? range : (ms_range){0};
}

/* The shadow has two parts, with a gap for its own shadow. The second ends with the addresses'. */
static bool is_high_shadow(ms_range range, uint64_t offset)
{
    uint64_t size = range.end - offset;
    return offset && offset < range.start && range.start == offset + range.end / MS_ASAN_GRANULE &&
           !(size & (size - 1)) && size >= (UINT64_C(1) << FEWEST_ADDRESS_BITS) / MS_ASAN_GRANULE;
}

/* A variable has it too, but only if the runtime has symbols. A core mostly lacks the shadow. */
static uint64_t find_shadow_offset(const ms_asan *asan)
{
    const ms_mappings *mappings = &asan->snapshot->mappings;
    MS_EACH (mapping, mappings) {
        uint64_t offset = mapping->range.start - mapping->range.end / MS_ASAN_GRANULE;
        if (is_high_shadow(mapping->range, offset) && MS_FIND(mappings, offset))
            return offset;
    }
    return 0;
}

ms_error *ms_asan_add_shadow(const ms_asan *asan, ms_ranges *out)
{
    uint64_t offset = asan->shadow_offset;
    MS_EACH (mapping, &asan->snapshot->mappings) {
        if (!is_high_shadow(mapping->range, offset))
            continue;
        MS_TRY(ms_ranges_add(out, (ms_range){offset, offset + offset / MS_ASAN_GRANULE}));
        return ms_ranges_add(out, mapping->range);
    }
    return NULL;
}

static ms_range find_allocator(const ms_asan *asan)
{
    ms_range range = ms_asan_variable(asan, "_ZN6__asanL8instanceE");
    MS_EACH (section, &asan->runtime->module->sections)
        if (!range.end && strcmp(section->name, ".bss") == 0)
            range = ms_range_shift(section->range, asan->runtime->bias);
    if (range.end < range.start)
        return (ms_range){0};
    return (ms_range){range.start, range.start + ms_min(ms_range_size(range), SEARCH_LIMIT)};
}

bool ms_asan_begin(ms_asan *asan, const ms_snapshot *snapshot)
{
    *asan = (ms_asan){snapshot, &snapshot->host, ms_asan_runtime(snapshot),
                      snapshot->host.platform.pointer_size};
    if (!asan->runtime)
        return false;
    asan->shadow_offset = find_shadow_offset(asan);
    asan->allocator = find_allocator(asan);
    return true;
}
