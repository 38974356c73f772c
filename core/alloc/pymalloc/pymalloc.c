/*
 * CPython's allocator of small objects, which leaves larger ones to malloc. It needs only exported
 * symbols. This file is its table, and tells whether a thread is inside it.
 */
#include "core/alloc/pymalloc/internal.h"
#include "core/snapshot/interpreter.h"

static bool lives_in(const ms_snapshot *snapshot, const ms_module *module)
{
    const ms_loaded_module *library = ms_cpython_module(snapshot);
    return library && library->module == module;
}

/* Link-time optimisation loses the file, and may add a suffix. */
static bool owns_symbol(const ms_snapshot *snapshot, const ms_module *module,
                        const ms_symbol *symbol)
{
    return symbol->kind == MS_SYMBOL_DATA &&
           (!symbol->file || strcmp(symbol->file, "obmalloc.c") == 0) && !symbol->is_exported &&
           ms_name_is_among(symbol->name,
                            "arenas arenas.* maxarenas* usedpools* unused_arena_objects* "
                            "usable_arenas* nfp2lasta* narenas_* ntimes_arena_allocated* "
                            "raw_allocated_blocks* arena_map_* obmalloc_state_main") &&
           lives_in(snapshot, module);
}

static ms_error *find_variables(const ms_snapshot *snapshot, const ms_loaded_module *loaded,
                                ms_ranges *out)
{
    return ms_add_variable_ranges(snapshot, loaded, owns_symbol, out);
}

static void free_pymalloc(ms_pymalloc *self)
{
    ms_array_free(&self->arenas);
}

static ms_error *begin(ms_pymalloc *self, ms_blocks *own)
{
    const ms_snapshot *snapshot = own->snapshot;
    *self = (ms_pymalloc){own, &snapshot->host, ms_cpython_module(snapshot),
                          snapshot->host.platform.pointer_size};
    if (self->library)
        MS_TRY(ms_pymalloc_find_arenas(self));
    return self->arenas.count ? ms_pymalloc_add_state(self) : NULL;
}

static ms_error *find_state(ms_blocks *own)
{
    MS_AUTO(free_pymalloc) ms_pymalloc self = {0};
    return begin(&self, own);
}

static bool is_pymalloc_function(const char *name)
{
    return ms_name_is_among(name, "pymalloc_* allocate_from_new_pool* new_arena* insert_to_* "
                                  "_PyObject_Malloc _PyObject_Calloc _PyObject_Realloc "
                                  "_PyObject_Free _PyMem_Debug*");
}

/* The pools' code is inlined all over an optimised interpreter. The hooks are not, but call memset,
 * and have no names in a stripped one. */
static bool may_be_inside(const ms_pymalloc *self, const ms_thread *thread)
{
    for (size_t i = 0; i < ms_min(thread->frames.count, 2); i++) {
        const ms_frame *frame = &thread->frames.items[i];
        if (ms_range_has(self->library->range, frame->pc) &&
            ((self->pools_may_be_changing && !i) || (self->hooks_may_be_changing && !frame->file)))
            return true;
    }
    return false;
}

/* Each chunk of frames is a segment with one block. */
static ms_error *add_segments(ms_pymalloc *self, const ms_pymalloc_chunks *chunks, ms_work *work)
{
    uint64_t end = 0;
    for (size_t arena = 0, chunk = 0; arena < self->arenas.count || chunk < chunks->count;) {
        MS_TRY(ms_work_poll(work));
        bool is_arena = chunk == chunks->count ||
                        (arena < self->arenas.count &&
                         self->arenas.items[arena].range.start < chunks->items[chunk].end);
        ms_range range = is_arena ? self->arenas.items[arena].range : chunks->items[chunk++];
        if (is_arena)
            MS_TRY(ms_pymalloc_walk(self, &self->arenas.items[arena++]));
        else if (range.start < end)
            continue;
        else
            MS_TRY(MS_APPEND(&self->own->all, (ms_block){range, .traits = MS_PYMALLOC_EXACT,
                                                         .has_own_mapping = true}));
        MS_TRY(ms_blocks_add_segment(self->own, range));
        end = range.end;
    }
    return NULL;
}

static ms_error *read_blocks(ms_blocks *own, const ms_blocks *earlier, ms_work *work)
{
    (void)earlier;
    MS_AUTO(free_pymalloc) ms_pymalloc self = {0};
    MS_AUTO(ms_array_free) ms_pymalloc_chunks chunks = {0};
    MS_TRY(begin(&self, own));
    if (!self.library)
        return NULL;
    self.has_hooks = ms_pymalloc_has_hooks(&self);
    MS_TRY(ms_pymalloc_find_chunks(&self, &chunks));
    MS_TRY(add_segments(&self, &chunks, work));
    /* With PYTHONMALLOC=malloc there are chunks, but no arenas. */
    own->complete = (unsigned)(self.has_all_arenas || (!self.records.end && chunks.count))
                    << own->reader;
    own->is_busy =
        self.arenas.count && ms_is_running_in(own->snapshot, self.library, is_pymalloc_function);
    MS_EACH (thread, &own->snapshot->threads)
        own->is_busy |= may_be_inside(&self, thread);
    return NULL;
}

/* Blocks come in steps of two words. */
static bool fits(const ms_blocks *blocks, const ms_block *block, uint64_t size)
{
    uint64_t step = 2 * (uint64_t)blocks->snapshot->host.platform.pointer_size;
    return ms_range_size(block->range) - size < (block->traits & MS_PYMALLOC_EXACT ? 1 : step);
}

static ms_range free_contents(const ms_blocks *blocks, const ms_block *block)
{
    ms_range range = block->range;
    if (block->list == MS_PYMALLOC_FREE_LIST)
        range.start += blocks->snapshot->host.platform.pointer_size;
    return range;
}

/* Its blocks are freed by inlined code, and it keeps no count. */
static bool freed_only(const ms_blocks *old, const ms_blocks *new, uint64_t size)
{
    (void)old, (void)new, (void)size;
    return false;
}

const ms_allocator ms_pymalloc_allocator = {
    .name = "CPython's allocator",
    .checks = "pools and their free lists",
    .lives_in = lives_in,
    .find_state = find_state,
    .read = read_blocks,
    .fits = fits,
    .find_variables = find_variables,
    .free_contents = free_contents,
    .freed_only = freed_only,
    .owns_symbol = owns_symbol,
};
