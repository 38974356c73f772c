/*
 * Finds jemalloc in a module, by the shape of its variables, since a library may be stripped and a
 * bundled copy may have any prefix. Each thread remembers the last leaves of the tree that it used,
 * and the place in .bss that points at such a leaf is in the root.
 */
#include "core/alloc/jemalloc/internal.h"

enum {
    SMALLEST_THREAD_LOCALS = 2048,
    DIRECT_LOOKUPS = 16, /* the first ones, whose place follows from their address */
    NO_LOOKUP = 1,
};

static const ms_section *find_bss(const ms_module *module)
{
    MS_EACH (section, &module->sections)
        if (section->writable && !section->has_contents &&
            ms_range_size(section->range) >= MS_JE_NODE_SIZE)
            return section;
    return NULL;
}

bool ms_je_may_live_in(const ms_module *module)
{
    return module->tls_size >= SMALLEST_THREAD_LOCALS && module->platform.pointer_size == 8 &&
           find_bss(module);
}

/* Its external names start with "je_", and a bundled copy may put more before that. */
static const char *without_prefix(const char *name)
{
    for (const char *at = name; (at = strstr(at, "je_")); at++) {
        if (at != name && at[-1] != '_')
            continue;
        const char *inner = strstr(at, "_je_");
        return inner ? inner + 4 : at + 3;
    }
    return NULL;
}

bool ms_je_owns_symbol(const ms_module *module, const ms_symbol *symbol)
{
    static const char externals[] =
        "arena_* arenas arenas_lock background_thread_* bin_infos bt2gctx_mtx disabled_bin "
        "dss_prec_names ehooks_* extent_* extents_rtree global_mutex_names init_system_thp_mode "
        "large_dalloc_* lg_prof_sample log_init_done log_var_names malloc_* manual_arena_base "
        "max_background_threads metadata_thp_* n_background_threads narenas_auto ncpus "
        "next_thr_uid_mtx nhbins nstime_* opt_* oversize_threshold percpu_arena_* prof_* rtree_* "
        "san_* sc_data_global sz_* tcache_* tcaches tdata_locks tdatas_mtx gctx_locks "
        "test_hooks_* thp_mode_names tsd_* witness_* zero_realloc_*";
    /* A program may well have a base.c, so a static must have the right name too. */
    static const struct {
        const char *file, *names;
    } statics[] = {
        {"arena.c", "arena_binind_div_info dirty_decay_ms_default "
                    "muzzy_decay_ms_default huge_arena_ind arena_pa_central_global"},
        {"background_thread.c", "pthread_create_fptr background_thread_enabled_at_fork"},
        {"base.c", "b0"},
        {"ctl.c", "ctl_arenas ctl_stats ctl_initialized ctl_mtx"},
        {"extent.c", "curpages highpages"},
        {"extent_dss.c", "dss_prec_default dss_extending dss_exhausted dss_max dss_base"},
        {"hook.c", "hooks_mu"},
        {"jemalloc.c", "had_conf_error malloc_init_state narenas_total malloc_initializer "
                       "init_lock malloc_slow_flags a0"},
        {"pages.c", "os_overcommits os_page pages_can_purge_lazy_runtime"},
        {"prof.c", "tdatas tdatas_mtx prof_dump_mtx prof_active_mtx prof_thread_active_init* "
                   "next_thr_uid* prof_gdump_mtx bt2gctx cum_gctxs gctx_locks tdata_locks"},
        {"prof_data.c", "tdatas bt2gctx cum_gctxs"},
        {"tcache.c", "stack_nelms tcaches_mtx tcaches_avail tcaches_past tcache_bin_alloc_*"},
        {"tsd.c", "tsd_nominal_tsds* tsd_global_slow_count ncleanups"},
    };
    if (!ms_je_may_live_in(module))
        return false;
    const char *name = without_prefix(symbol->name);
    if (ms_je_is_library(module) || (name && ms_name_is_among(name, externals)))
        return true;
    for (size_t i = 0; symbol->file && i < MS_COUNT(statics); i++)
        if (strcmp(symbol->file, statics[i].file) == 0)
            return ms_name_is_among(symbol->name, statics[i].names);
    return false;
}

/* Pairs of an address and its leaf, of which at least one is filled in. */
static bool is_lookup_table(const ms_memory *memory, uint64_t start)
{
    bool has_one = false;
    for (uint64_t i = 0; i < MS_JE_LOOKUPS_SIZE / 16; i++) {
        uint64_t key = ms_word_at(memory, start + 16 * i);
        uint64_t leaf = ms_word_at(memory, start + 16 * i + 8), number = key >> MS_JE_LEAF_SHIFT;
        if (key == NO_LOOKUP && !leaf)
            continue;
        if (!leaf || leaf % 8 || key != number << MS_JE_LEAF_SHIFT ||
            number >= MS_JE_NODE_SIZE / 8 || (i < DIRECT_LOOKUPS && number % DIRECT_LOOKUPS != i))
            return false;
        has_one = true;
    }
    return has_one;
}

/* Sets the root and the build, if this lookup leads to a tree that makes sense. */
static bool try_lookup(const ms_memory *memory, uint64_t table, uint64_t lookup, ms_je_copy *copy)
{
    static const ms_je_build builds[] = {
        {MS_JE_5_3, 16}, {MS_JE_5_3, 8}, {MS_JE_5_2, 16}, {MS_JE_5_2, 8}};
    uint64_t address = ms_word_at(memory, lookup), leaf = ms_word_at(memory, lookup + 8);
    uint64_t offset = 8 * (address >> MS_JE_LEAF_SHIFT);
    ms_range bss = ms_range_shift(find_bss(copy->loaded->module)->range, copy->loaded->bias);
    ms_range rest = {bss.start + offset, bss.end - MS_JE_NODE_SIZE + offset + 8};
    while (leaf && (rest.start = ms_next_nonzero_word(memory, rest)) < rest.end &&
           ms_word_at(memory, rest.start) != leaf)
        rest.start += 8;
    copy->root = rest.start - offset;
    for (size_t i = 0; leaf && rest.start < rest.end && i < MS_COUNT(builds); i++) {
        copy->build = builds[i];
        if (ms_je_thread_fits(memory, copy->build, table) && ms_je_leaf_fits(memory, copy, address))
            return true;
    }
    return false;
}

static bool try_thread(const ms_memory *memory, ms_range locals, ms_je_copy *copy)
{
    for (ms_range rest = locals; (rest.start = ms_next_nonzero_word(memory, rest)) < rest.end;
         rest.start += 8) {
        uint64_t table = rest.start;
        if (ms_range_size(rest) < MS_JE_LOOKUPS_SIZE || !is_lookup_table(memory, table))
            continue;
        copy->lookups = table - locals.start;
        for (uint64_t at = table; at < table + MS_JE_LOOKUPS_SIZE; at += 16)
            if (try_lookup(memory, table, at, copy))
                return true;
        break;
    }
    return false;
}

static bool try_module(const ms_snapshot *snapshot, ms_je_copy *copy)
{
    MS_EACH (thread, &snapshot->threads)
        MS_EACH (block, &thread->tls)
            if (block->module == copy->loaded->module &&
                try_thread(&snapshot->host, block->range, copy))
                return true;
    return false;
}

ms_error *ms_je_find_copies(const ms_snapshot *snapshot, ms_je_copies *out)
{
    MS_EACH (loaded, &snapshot->modules) {
        ms_je_copy copy = {loaded};
        if (ms_je_may_live_in(loaded->module) && try_module(snapshot, &copy))
            MS_TRY(MS_APPEND(out, copy));
    }
    return NULL;
}

/* Static functions are listed by their file's prefix, since a tail call may lead to one. */
static bool is_own_function(const char *name)
{
    return without_prefix(name) || ms_starts_with(name, "_rjem_") ||
           ms_name_is_among(name, "malloc calloc realloc free free_default malloc_default "
                                  "posix_memalign aligned_alloc memalign valloc mallocx rallocx "
                                  "xallocx dallocx sdallocx* mallctl* tcache_* tsd_cleanup");
}

bool ms_je_shows_when_busy(const ms_je_copy *copy)
{
    ms_module *module = copy->loaded->module;
    ms_range range;
    return ms_je_is_library(module) || ms_module_linkage_symbol(module, "je_tsd_tls", &range) ||
           ms_module_linkage_symbol(module, "_rjem_je_tsd_tls", &range);
}

/* It asks for the program break as it starts, and may take its memory from there. */
static ms_error *add_break(ms_blocks *own)
{
    ms_range range;
    MS_EACH (loaded, &own->snapshot->modules)
        if (ms_module_is_libc(loaded->module) &&
            ms_module_linkage_symbol(loaded->module, "__curbrk", &range))
            return ms_ranges_add(&own->state, ms_range_shift(range, loaded->bias));
    return NULL;
}

ms_error *ms_je_add_state(ms_blocks *own, const ms_je_copy *copy)
{
    MS_TRY(add_break(own));
    bool is_alone = ms_je_is_library(copy->loaded->module);
    own->is_busy |=
        ms_is_running_in(own->snapshot, copy->loaded, is_alone ? NULL : is_own_function);
    if (is_alone)
        return NULL;
    MS_EACH (thread, &own->snapshot->threads) {
        uint64_t lookups = ms_je_lookups_of(copy, thread);
        if (lookups)
            MS_TRY(ms_ranges_add(&own->state, ms_je_thread_range(copy->build, lookups)));
    }
    return ms_ranges_add(&own->state, (ms_range){copy->root, copy->root + MS_JE_NODE_SIZE});
}
