/* Finds malloc's variables by their shape, since a stripped C library has no symbols for them. */
#include "core/alloc/glibc/internal.h"

enum {
    BIN_WORDS = 254,
    BINMAP_SIZE = 16,
    WORDS_AFTER_BINMAP = 5, /* next, next_free, attached_threads, system_mem, max_system_mem */
    ARENA_LIMIT = 4096,
    SEARCH_LIMIT = 4 << 20, /* of a statically linked program's data */
    NONCONTIGUOUS_FLAG = 2,
    HELPERS_SIZE = 24 << 10, /* of malloc's static functions, which precede it */
};

/* dlmopen loads further copies, and the program's own is the first. */
static const ms_loaded_module *find_library(const ms_snapshot *snapshot)
{
    const ms_loaded_module *first = NULL;
    MS_EACH (loaded, &snapshot->modules)
        if (ms_module_is_libc(loaded->module) && (!first || loaded->order < first->order))
            first = loaded;
    return first ? first : ms_snapshot_executable(snapshot);
}

const ms_module *ms_glibc_library(const ms_snapshot *snapshot)
{
    const ms_loaded_module *loaded = find_library(snapshot);
    return loaded ? loaded->module : NULL;
}

static bool is_debug_library(const ms_module *module)
{
    return ms_starts_with(module->soname, "libc_malloc_debug.so");
}

bool ms_glibc_lives_in(const ms_snapshot *snapshot, const ms_module *module)
{
    return module == ms_glibc_library(snapshot) || is_debug_library(module);
}

/* The part of the library's .data to search. */
static ms_range find_data(const ms_loaded_module *loaded)
{
    ms_range data = {0};
    MS_EACH (section, &loaded->module->sections) {
        if (!section->writable || !section->has_contents)
            continue;
        data = ms_range_shift(section->range, loaded->bias);
        if (strcmp(section->name, ".data") == 0)
            break;
    }
    if (data.end < data.start)
        return (ms_range){0};
    /* The C library is linked last. */
    return (ms_range){data.end - ms_min(ms_range_size(data), SEARCH_LIMIT), data.end};
}

static bool is_empty_bin(const ms_glibc *glibc, uint64_t address)
{
    uint64_t word = glibc->sizes.word, self = address - 2 * word;
    return self && ms_glibc_word(glibc, address) == self &&
           ms_glibc_word(glibc, address + word) == self;
}

static ms_malloc_arena arena_at(const ms_glibc *glibc, uint64_t start, uint64_t top_offset)
{
    uint64_t word = glibc->sizes.word, top = start + top_offset;
    uint64_t end = top + (2 + BIN_WORDS + WORDS_AFTER_BINMAP) * word + BINMAP_SIZE;
    uint64_t fastbins = word == 4 && glibc->sizes.alignment == 16 ? 11 : 10, flags = 0;
    ms_memory_read_unsigned(glibc->memory, start + 4, 4, &flags);
    return (ms_malloc_arena){
        .range = {start, end},
        .fastbins = {top_offset > fastbins * word ? top - fastbins * word : top, top},
        .top = ms_glibc_word(glibc, top),
        .system_size = ms_glibc_word(glibc, end - 2 * word),
        .is_scattered = flags & NONCONTIGUOUS_FLAG,
        .has_shrunk = ms_glibc_word(glibc, end - 2 * word) != ms_glibc_word(glibc, end - word)};
}

/* Arenas form a ring. It closes only if `top_offset`, which differs between versions, is right. */
static ms_error *read_ring(ms_glibc *glibc, uint64_t top_field, uint64_t top_offset)
{
    uint64_t word = glibc->sizes.word, first = top_field - top_offset, start = first;
    do {
        ms_malloc_arena arena = arena_at(glibc, start, top_offset);
        uint64_t next_field = arena.range.end - WORDS_AFTER_BINMAP * word;
        if (glibc->arenas.count == ARENA_LIMIT || arena.range.end < start ||
            !is_empty_bin(glibc, next_field - BINMAP_SIZE - 2 * word)) {
            glibc->arenas.count = 0;
            return NULL;
        }
        MS_TRY(MS_APPEND(&glibc->arenas, arena));
        start = ms_glibc_word(glibc, next_field);
    } while (start != first);

    /* The newest comes right after the main one. */
    for (size_t low = 1, high = glibc->arenas.count - 1; low < high; low++, high--) {
        ms_malloc_arena arena = glibc->arenas.items[low];
        glibc->arenas.items[low] = glibc->arenas.items[high];
        glibc->arenas.items[high] = arena;
    }
    return NULL;
}

/* Finds the main arena by its last bin. That is never used, so it points at itself, and what
 * follows it does not. */
static ms_error *find_arenas(ms_glibc *glibc, ms_range data)
{
    uint64_t word = glibc->sizes.word;
    for (uint64_t i = 0; i < ms_range_size(data) / word && !glibc->arenas.count; i++) {
        uint64_t at = ms_align_down(data.start, word) + i * word;
        if (!is_empty_bin(glibc, at) || is_empty_bin(glibc, at + 2 * word))
            continue;
        for (uint64_t offset = 8; offset <= 16 + 11 * word && !glibc->arenas.count; offset += word)
            MS_TRY(read_ring(glibc, at - BIN_WORDS * word, offset));
    }
    return NULL;
}

/* Finds the start of `struct malloc_par` by its fourth field, arena_test, which is a constant.
 * Versions 2.35 and 2.43 put more fields before sbrk_base. */
static uint64_t parameters_start(const ms_glibc *glibc, uint64_t sbrk_base)
{
    static const unsigned added_words[] = {0, 3, 4};
    uint64_t word = glibc->sizes.word, oldest = sbrk_base - (7 * word + 16);
    for (size_t i = 0; i < MS_COUNT(added_words); i++) {
        uint64_t start = oldest - added_words[i] * word;
        if (ms_glibc_word(glibc, start + 3 * word) == (word == 4 ? 2 : 8))
            return start;
    }
    return oldest;
}

/* For an arena whose size does not say where it starts. Before the two totals that precede
 * sbrk_base come n_mmaps, its limit, its maximum and a flag, and in some versions padding. */
static bool looks_like_base(const ms_glibc *glibc, uint64_t field)
{
    uint64_t numbers[5], start = field - 2 * glibc->sizes.word - 4 * MS_COUNT(numbers);
    for (size_t i = 0; i < MS_COUNT(numbers); i++)
        if (!ms_memory_read_unsigned(glibc->memory, start + 4 * i, 4, &numbers[i]))
            return false;
    bool is_padded = numbers[0] <= numbers[2] && numbers[3] <= 1 && !numbers[4];
    uint64_t first = ms_glibc_align(glibc, ms_glibc_word(glibc, field));
    return (is_padded || (numbers[1] <= numbers[3] && numbers[4] <= 1)) &&
           ms_glibc_may_be_first(glibc, first) &&
           ms_glibc_chunk_size(glibc, first) >= glibc->sizes.smallest &&
           !ms_snapshot_module_at(glibc->blocks->snapshot, first);
}

/* `struct malloc_par`, found by its sbrk_base: where the main arena's memory starts. */
static ms_error *find_parameters(ms_glibc *glibc, ms_range data)
{
    const ms_malloc_arena *arena = &glibc->arenas.items[0];
    const ms_mapping *mapping = MS_FIND(&glibc->blocks->snapshot->mappings, arena->top);
    uint64_t word = glibc->sizes.word;
    uint64_t top_end = arena->top + ms_glibc_chunk_size(glibc, arena->top);
    for (uint64_t i = 0; i < ms_range_size(data) / word; i++) {
        uint64_t at = ms_align_down(data.start, word) + i * word;
        uint64_t base = ms_glibc_word(glibc, at), end = base + arena->system_size;
        bool fits =
            base <= arena->top && (end == top_end || (mapping && end == mapping->range.end));
        if (!base || ms_range_has(arena->range, at) ||
            !(arena->is_scattered ? looks_like_base(glibc, at) : fits))
            continue;
        uint64_t mmapped = ms_glibc_word(glibc, at - 2 * word);
        /* From 2.43 on, each mremap adds a header's size that is never taken off. */
        if (mmapped % (2 * word) || mmapped > ms_glibc_word(glibc, at - word))
            continue;
        glibc->main_start = base;
        glibc->mmapped_size = ms_align_down(mmapped, MS_PAGE_SIZE);
        uint64_t start = parameters_start(glibc, at);
        return start < at ? ms_ranges_add(&glibc->blocks->state, (ms_range){start, at + word})
                          : NULL;
    }
    return NULL;
}

static bool is_sound_cache(const ms_glibc *glibc, const ms_tcache *cache)
{
    uint64_t entries = cache->address + (uint64_t)cache->bins * cache->count_size;
    for (uint64_t i = 0; i < cache->bins; i++) {
        uint64_t count, head = ms_glibc_word(glibc, entries + i * glibc->sizes.word);
        if (!ms_memory_read_unsigned(glibc->memory, cache->address + i * cache->count_size,
                                     cache->count_size, &count) ||
            (cache->has_counts ? head && !count : head % glibc->sizes.alignment != 0))
            return false;
    }
    return true;
}

ms_error *ms_glibc_try_cache(ms_glibc *glibc, uint64_t address, bool *added)
{
    static const ms_tcache layouts[] = {{0, 64, 2, true}, {0, 64, 1, true}, {0, 76, 2, false}};
    uint64_t word = glibc->sizes.word, alignment = glibc->sizes.alignment;
    *added = false;
    if (!address || address % alignment)
        return NULL;
    for (size_t i = 0; i < MS_COUNT(layouts) && !*added; i++) {
        ms_tcache cache = layouts[i];
        cache.address = address;
        uint64_t size = cache.bins * (cache.count_size + word) + word;
        /* A free chunk is not split for a small rest, and 2.43 may ask for a little extra. */
        uint64_t excess = ms_glibc_chunk_size(glibc, address - 2 * word) -
                          ms_align_down(size + alignment - 1, alignment);
        *added = excess <= glibc->sizes.smallest && is_sound_cache(glibc, &cache);
        if (*added)
            MS_TRY(MS_APPEND(&glibc->caches, cache));
    }
    return NULL;
}

static bool is_arena(const ms_glibc *glibc, uint64_t address)
{
    MS_EACH (arena, &glibc->arenas)
        if (arena->range.start == address)
            return true;
    return false;
}

/* Finds `tcache` and `thread_arena` among the C library's thread-locals, by what they point at. */
static ms_error *find_thread_state(ms_glibc *glibc, ms_range block)
{
    uint64_t word = glibc->sizes.word;
    uint64_t words = ms_min(ms_range_size(block), MS_WINDOW_SIZE) / word;
    bool has_cache = false;
    glibc->knows_caches |= MS_FIND(&glibc->memory->extents, block.start) != NULL;
    for (uint64_t i = words; i-- > 0;) {
        uint64_t at = block.end - (words - i) * word, value = ms_glibc_word(glibc, at);
        bool is_state = is_arena(glibc, value);
        if (!is_state && !has_cache) {
            MS_TRY(ms_glibc_try_cache(glibc, value, &has_cache));
            is_state = has_cache;
        }
        if (is_state)
            MS_TRY(ms_ranges_add(&glibc->blocks->state, (ms_range){at, at + word}));
    }
    return NULL;
}

/* By its whole name, since in a static program the user's functions are in the same module. */
static bool is_malloc_function(const char *name)
{
    static const char *const prefixes[] = {"GI_", "libc_", "debug_", "int_", "mid_", "posix_"};
    static const char *const names[] = {"malloc",
                                        "calloc",
                                        "realloc",
                                        "free",
                                        "cfree",
                                        "memalign",
                                        "valloc",
                                        "pvalloc",
                                        "mallopt",
                                        "aligned_alloc",
                                        "malloc_trim",
                                        "mtrim",
                                        "sysmalloc",
                                        "malloc_consolidate",
                                        "malloc_arena_thread_freeres"};
    name += strspn(name, "_");
    for (size_t i = 0; i < MS_COUNT(prefixes); i++)
        if (ms_starts_with(name, prefixes[i]))
            name += strlen(prefixes[i]) + strspn(name + strlen(prefixes[i]), "_");
    /* A suffix is that of a clone, or of a variant such as malloc2. */
    size_t length = strcspn(name, ".@2");
    for (size_t i = 0; i < MS_COUNT(names); i++)
        if (strlen(names[i]) == length && ms_starts_with(name, names[i]))
            return true;
    return ms_starts_with(name, "tcache_");
}

/* For a frame with no name. aligned_alloc jumps to a static function, and leaves no frame of its
 * own. Without any symbols, malloc may be anywhere. */
static bool may_be_malloc(const ms_loaded_module *loaded, uint64_t pc)
{
    ms_range code;
    return !ms_module_linkage_symbol(loaded->module, "malloc", &code) ||
           code.start - (pc - loaded->bias) < HELPERS_SIZE;
}

typedef enum {
    OUTSIDE_MALLOC,
    INSIDE_MALLOC,
    ABORTING_IN_MALLOC, /* it has found the damage itself */
} thread_place;

/* At any depth, since a signal handler may have interrupted it. */
static thread_place place_of(const ms_snapshot *snapshot, const ms_thread *thread,
                             const ms_frame **in_malloc)
{
    thread_place inside = INSIDE_MALLOC;
    MS_EACH (frame, &thread->frames) {
        const ms_loaded_module *loaded = ms_snapshot_module_at(snapshot, frame->pc);
        if (!loaded || !ms_glibc_lives_in(snapshot, loaded->module))
            continue;
        *in_malloc = frame;
        if (frame->function ? is_malloc_function(frame->function)
                            : may_be_malloc(loaded, frame->pc))
            return inside;
        if (frame->function && strstr(frame->function, "abort"))
            inside = ABORTING_IN_MALLOC;
    }
    return OUTSIDE_MALLOC;
}

const ms_frame *ms_glibc_aborting_frame(const ms_snapshot *snapshot, const ms_thread *thread)
{
    const ms_frame *frame = NULL;
    return place_of(snapshot, thread, &frame) == ABORTING_IN_MALLOC ? frame : NULL;
}

static ms_error *find_threads(ms_glibc *glibc)
{
    ms_blocks *blocks = glibc->blocks;
    size_t aborting = 0, locked = 0;
    MS_EACH (thread, &blocks->snapshot->threads) {
        const ms_frame *frame;
        thread_place place = place_of(blocks->snapshot, thread, &frame);
        blocks->is_busy |= place == INSIDE_MALLOC;
        aborting += place == ABORTING_IN_MALLOC;
        MS_EACH (block, &thread->tls)
            if (block->module == glibc->library)
                MS_TRY(find_thread_state(glibc, block->range));
    }
    MS_EACH (arena, &glibc->arenas) {
        uint64_t lock = 0;
        ms_memory_read_unsigned(glibc->memory, arena->range.start, 4, &lock);
        locked += lock != 0;
    }
    /* A thread that aborts may keep its arena locked. */
    blocks->is_busy |= locked > aborting;
    blocks->is_aborting = aborting;
    return NULL;
}

static ms_error *find_break(ms_glibc *glibc)
{
    ms_blocks *blocks = glibc->blocks;
    const ms_loaded_module *loaded = find_library(blocks->snapshot);
    ms_range range;
    if (loaded && ms_module_linkage_symbol(loaded->module, "__curbrk", &range))
        return ms_ranges_add(&blocks->state, ms_range_shift(range, loaded->bias));
    return NULL;
}

const ms_module *ms_glibc_find_replacement(const ms_glibc *glibc)
{
    MS_EACH (loaded, &glibc->blocks->snapshot->modules) {
        ms_range range;
        if (!ms_glibc_lives_in(glibc->blocks->snapshot, loaded->module) &&
            !loaded->module->is_loader &&
            ms_module_linkage_symbol(loaded->module, "malloc", &range))
            return loaded->module;
    }
    return NULL;
}

ms_error *ms_glibc_find_state(ms_glibc *glibc)
{
    ms_blocks *blocks = glibc->blocks;
    ms_range data = {0};
    /* The debug library uses its own arena under MALLOC_CHECK_, and otherwise libc's. */
    MS_EACH (loaded, &blocks->snapshot->modules) {
        if (glibc->arenas.count || !is_debug_library(loaded->module))
            continue;
        glibc->library = loaded->module;
        MS_TRY(find_arenas(glibc, data = find_data(loaded)));
        if (glibc->arenas.count && !glibc->arenas.items[0].system_size)
            glibc->arenas.count = 0;
        glibc->knows_caches = glibc->arenas.count; /* it is built without them */
    }
    const ms_loaded_module *library = find_library(blocks->snapshot);
    if (!glibc->arenas.count && library) {
        glibc->library = library->module;
        MS_TRY(find_arenas(glibc, data = find_data(library)));
    }
    if (!glibc->arenas.count)
        return NULL;
    MS_TRY(ms_ranges_add(&blocks->state, glibc->arenas.items[0].range));
    MS_TRY(find_parameters(glibc, data));
    MS_TRY(find_break(glibc));
    return find_threads(glibc);
}
