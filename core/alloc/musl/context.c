/* Finds musl, and its malloc's one variable by its shape, since its library is mostly stripped. */
#include "core/alloc/musl/internal.h"

enum {
    SEARCH_LIMIT = 1 << 20, /* of .bss, from its end: the C library is linked last */
    HISTORY_SIZE = 64,      /* of two tables that record when groups were unmapped */
};

static bool is_shared_musl(ms_module *module)
{
    ms_range unused;
    return (strstr(module->name, "musl") || ms_starts_with(module->name, "libc.")) &&
           ms_module_linkage_symbol(module, "_dl_debug_addr", &unused);
}

const ms_loaded_module *ms_musl_library(const ms_snapshot *snapshot)
{
    MS_EACH (loaded, &snapshot->modules) {
        if (ms_module_is_libc(loaded->module))
            return NULL;
        if (is_shared_musl(loaded->module))
            return loaded;
    }
    return ms_snapshot_executable(snapshot);
}

static ms_range find_search_range(const ms_loaded_module *library)
{
    ms_range range = {0};
    if (ms_module_linkage_symbol(library->module, "__malloc_context", &range))
        return ms_range_shift((ms_range){range.start, range.start + 8}, library->bias);
    if (ms_module_linkage_symbol(library->module, "__libc_setup_tls", &range))
        return (ms_range){0}; /* a static glibc */
    MS_EACH (section, &library->module->sections)
        if (section->writable)
            range = ms_range_shift(section->range, library->bias);
    if (range.end < range.start)
        return (ms_range){0};
    return (ms_range){range.end - ms_min(ms_range_size(range), SEARCH_LIMIT), range.end};
}

/* A page of records starts with the secret, a link, and how many records it has room for. */
static bool is_area(const ms_memory *memory, uint64_t address, uint64_t secret)
{
    uint64_t word = memory->platform.pointer_size;
    return address && address % MS_PAGE_SIZE == 0 && ms_number_at(memory, address, 8) == secret &&
           ms_number_at(memory, address + 8 + word, 4) ==
               (MS_PAGE_SIZE - 8 - 2 * word) / ms_musl_record_size(memory->platform);
}

/* After the secret comes the page size, on processors that have several, and then a flag. */
static bool try_context(const ms_memory *memory, uint64_t start, uint64_t flag,
                        ms_musl_context *out)
{
    if (ms_number_at(memory, flag, 4) != 1)
        return false;
    uint64_t word = memory->platform.pointer_size, secret = ms_number_at(memory, start, 8);
    uint64_t head = flag + 8 + 5 * word, usage = head + (3 + MS_MUSL_CLASSES) * word;
    uint64_t end = usage + (MS_MUSL_CLASSES + 2) * word + HISTORY_SIZE;
    if (end < start || !is_area(memory, ms_word_at(memory, head), secret) ||
        !is_area(memory, ms_word_at(memory, head + word), secret))
        return false;
    *out = (ms_musl_context){{start, end}, ms_word_at(memory, head), usage};
    return true;
}

/* The first page of records is also the first that malloc takes with brk, after a guard page. */
static uint64_t find_area_at_break(const ms_snapshot *snapshot)
{
    const ms_memory *memory = &snapshot->host;
    MS_EACH (mapping, &snapshot->mappings) {
        uint64_t start = mapping->range.start;
        if (strcmp(mapping->name, "[heap]") == 0 &&
            is_area(memory, start, ms_number_at(memory, start, 8)))
            return start;
    }
    return 0;
}

ms_musl_context ms_musl_find_context(const ms_snapshot *snapshot)
{
    const ms_memory *memory = &snapshot->host;
    const ms_loaded_module *library = ms_musl_library(snapshot);
    ms_musl_context context = {0};
    ms_range range = library ? find_search_range(library) : (ms_range){0};
    if (range.start >= range.end)
        return context;
    uint64_t word = memory->platform.pointer_size;
    for (range.start = ms_align_down(range.start, word);
         (range.start = ms_next_nonzero_word(memory, range)) < range.end; range.start += word)
        if (try_context(memory, range.start, range.start + 8, &context) ||
            try_context(memory, range.start, range.start + 8 + word, &context) ||
            range.end - range.start <= word)
            break;
    if (!context.first_area)
        context.first_area = find_area_at_break(snapshot);
    return context;
}
