/*
 * mimalloc's variables, and the memory that only they lead to. The library needs no symbols, since
 * all of its data is mimalloc's. A copy that is linked into another module is known by them.
 */
#include "core/alloc/mimalloc/internal.h"

enum {
    SMALLEST_BSS = 192 << 10,
    THREAD_FIRST_HEAP = 16,
    THREAD_MAPPING_SIZE = 8192, /* a thread's first heap, and then its other data */
    CACHE_SIZE = 1024 * 160,    /* of the array of freed segments */
};

static bool has_large_bss(const ms_module *module)
{
    MS_EACH (section, &module->sections)
        if (!section->has_contents && ms_range_size(section->range) >= SMALLEST_BSS)
            return true;
    return false;
}

bool ms_mi_lives_in(const ms_snapshot *snapshot, const ms_module *module)
{
    (void)snapshot;
    ms_range range;
    /* The cast is for the symbols, which are read on first need. */
    return module->tls_size && module->platform.pointer_size == 8 &&
           (ms_mi_is_library(module) ||
            (has_large_bss(module) &&
             ms_module_linkage_symbol((ms_module *)module, "_mi_heap_main", &range)));
}

bool ms_mi_owns_symbol(const ms_snapshot *snapshot, const ms_module *module,
                       const ms_symbol *symbol)
{
    /* A program may well have an init.c, so a static must have the right name too. */
    static const char files[] = "static.c init.c os.c arena.c segment.c segment-cache.c page.c "
                                "options.c stats.c";
    static const char statics[] =
        "tld_main td_cache thread_count os_preloading aligned_base cache_available* cache_inuse "
        "abandoned_visited* abandoned_count abandoned_readers mi_segment_map mi_arenas "
        "mi_arena_count mi_huge_start mi_pthread_key mi_process_start mi_clock_diff";
    if (ms_mi_is_library(module) || ms_starts_with(symbol->name, "_mi_"))
        return ms_mi_lives_in(snapshot, module);
    if (!symbol->file || !ms_name_is_among(symbol->file, files) ||
        !ms_mi_lives_in(snapshot, module))
        return false;
    return ms_name_is_among(symbol->name, statics) ||
           (strcmp(symbol->name, "cache") == 0 && ms_range_size(symbol->range) == CACHE_SIZE) ||
           (strcmp(symbol->name, "abandoned") == 0 && strcmp(symbol->file, "init.c") != 0 &&
            ms_range_size(symbol->range) == 8);
}

static const ms_loaded_module *find_module(const ms_snapshot *snapshot)
{
    const ms_loaded_module *first = NULL;
    MS_EACH (loaded, &snapshot->modules)
        if (ms_mi_lives_in(snapshot, loaded->module) && (!first || loaded->order < first->order))
            first = loaded;
    return first;
}

/* Where a variable is: its symbol, or else in the library the whole section. */
static ms_range find_variable(const ms_mimalloc *mi, const char *name, const char *section_name)
{
    ms_module *module = mi->loaded->module;
    ms_range range = {0};
    if (!ms_module_linkage_symbol(module, name, &range) && ms_mi_is_library(module))
        MS_EACH (section, &module->sections)
            if (strcmp(section->name, section_name) == 0)
                range = section->range;
    return ms_range_shift(range, mi->loaded->bias);
}

static bool is_own_function(const char *name)
{
    return ms_name_is_among(name, "mi_* _mi_* malloc calloc realloc free cfree vfree __libc_free "
                                  "__libc_cfree __libc_malloc __libc_realloc") ||
           ms_starts_with(name, "operator new") || ms_starts_with(name, "operator delete");
}

ms_error *ms_mi_find_state(ms_mimalloc *mi)
{
    ms_blocks *blocks = mi->blocks;
    if (!(mi->loaded = find_module(blocks->snapshot)))
        return NULL;
    bool is_alone = ms_mi_is_library(mi->loaded->module);
    blocks->is_busy =
        ms_is_running_in(blocks->snapshot, mi->loaded, is_alone ? NULL : is_own_function);
    if (is_alone)
        return ms_blocks_add_library_state(blocks, mi->loaded);
    return ms_ranges_add(&blocks->state, find_variable(mi, "_mi_heap_main", ".data"));
}

bool ms_mi_is_cookie(const ms_mimalloc *mi, uint64_t cookie)
{
    ms_range rest = find_variable(mi, "_mi_heap_main", ".data");
    for (; (rest.start = ms_next_nonzero_word(mi->memory, rest)) < rest.end; rest.start += 8) {
        uint64_t heap = rest.start - MS_MI_HEAP_COOKIE;
        if (ms_word_at(mi->memory, rest.start) == cookie &&
            ms_word_at(mi->memory, ms_word_at(mi->memory, heap) + THREAD_FIRST_HEAP) == heap)
            return true;
    }
    return false;
}

static ms_error *add_outlier(ms_mimalloc *mi, ms_range range, bool is_internal)
{
    if (range.end < range.start || ms_ranges_overlap(&mi->segments, range))
        return NULL;
    MS_TRY(ms_ranges_add(&mi->segments, range));
    return MS_APPEND(&mi->pages, (ms_mi_page){range, .is_internal = is_internal});
}

/* A heap starts with a pointer to its thread's data, which points at the thread's first heap. */
static ms_error *try_heap(ms_mimalloc *mi, uint64_t heap)
{
    uint64_t thread = ms_word_at(mi->memory, heap);
    uint64_t first = ms_word_at(mi->memory, thread + THREAD_FIRST_HEAP);
    if (!thread || thread % 8 || ms_word_at(mi->memory, first) != thread ||
        MS_FIND(&mi->threads, thread))
        return NULL;
    if (first % MS_PAGE_SIZE == 0 && first + MS_MI_HEAP_SIZE == thread)
        MS_TRY(add_outlier(mi, (ms_range){first, first + THREAD_MAPPING_SIZE}, true));
    else if (!ms_range_has(mi->loaded->range, first))
        return NULL;
    return ms_ranges_add(&mi->threads, (ms_range){thread, thread + 1});
}

static ms_error *try_heaps_in(ms_mimalloc *mi, ms_range rest)
{
    for (; (rest.start = ms_next_nonzero_word(mi->memory, rest)) < rest.end; rest.start += 8) {
        MS_TRY(ms_work_poll(mi->work));
        uint64_t heap = ms_word_at(mi->memory, rest.start);
        if (heap % MS_PAGE_SIZE == 0)
            MS_TRY(try_heap(mi, heap));
    }
    return NULL;
}

/* A freed segment is kept for reuse, and after a while its pages are cleared, header and all. */
static ms_error *add_cleared_segments(ms_mimalloc *mi)
{
    ms_range rest = find_variable(mi, "cache", ".bss");
    if (!ms_mi_is_library(mi->loaded->module) && ms_range_size(rest) != CACHE_SIZE)
        return NULL;
    for (; (rest.start = ms_next_nonzero_word(mi->memory, rest)) < rest.end; rest.start += 8) {
        MS_TRY(ms_work_poll(mi->work));
        uint64_t start = ms_word_at(mi->memory, rest.start);
        const ms_mapping *mapping = MS_FIND(&mi->blocks->snapshot->mappings, start);
        ms_range header = {start, start + MS_PAGE_SIZE};
        if (start % MS_MI_SEGMENT_SIZE == 0 && mapping && ms_mapping_is_anonymous(mapping) &&
            ms_next_nonzero_word(mi->memory, header) == header.end)
            MS_TRY(add_outlier(mi, (ms_range){start, start + MS_MI_SEGMENT_SIZE}, false));
    }
    return NULL;
}

ms_error *ms_mi_add_outliers(ms_mimalloc *mi)
{
    uint64_t last = 0;
    for (size_t i = 0, count = mi->pages.count; i < count; i++) {
        uint64_t heap = ms_mi_heap_of(mi, &mi->pages.items[i]);
        if (heap && heap != last)
            MS_TRY(try_heap(mi, last = heap));
    }
    /* A thread may have no page, and the data of a few that have exited is kept. */
    MS_EACH (thread, &mi->blocks->snapshot->threads)
        MS_EACH (block, &thread->tls)
            if (block->module == mi->loaded->module)
                MS_TRY(try_heaps_in(mi, block->range));
    MS_TRY(try_heaps_in(mi, find_variable(mi, "td_cache", ".bss")));
    return add_cleared_segments(mi);
}

static bool is_imported(const ms_snapshot *snapshot, const char *name)
{
    MS_EACH (loaded, &snapshot->modules)
        if (ms_module_imports(loaded->module, name))
            return true;
    return false;
}

bool ms_mi_frees_are_seen(const ms_snapshot *snapshot)
{
    /* The last are forms of operator delete. */
    static const char *const others[] = {"cfree",
                                         "reallocarray",
                                         "mi_free",
                                         "mi_free_size",
                                         "mi_free_aligned",
                                         "mi_cfree",
                                         "mi_realloc",
                                         "mi_reallocn",
                                         "mi_rezalloc",
                                         "mi_recalloc",
                                         "mi_heap_realloc",
                                         "mi_heap_destroy",
                                         "mi_heap_delete",
                                         "mi_realloc_aligned",
                                         "mi_free_size_aligned",
                                         "_ZdlPv",
                                         "_ZdaPv",
                                         "_ZdlPvm",
                                         "_ZdaPvm",
                                         "_ZdlPvSt11align_val_t",
                                         "_ZdlPvmSt11align_val_t"};
    const ms_loaded_module *loaded = find_module(snapshot);
    ms_range watched, other;
    if (!loaded || !ms_mi_is_library(loaded->module) ||
        !ms_module_linkage_symbol(loaded->module, "free", &watched))
        return false;
    for (size_t i = 0; i < MS_COUNT(others); i++)
        if (ms_module_linkage_symbol(loaded->module, others[i], &other) &&
            other.start != watched.start && is_imported(snapshot, others[i]))
            return false;
    return true;
}
