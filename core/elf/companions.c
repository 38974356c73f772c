/* The modules that run with a module, and the variables that it copied from them. */
#include "core/elf/internal.h"

static bool is_same_list(const ms_companions *a, const ms_companions *b)
{
    return a->count == b->count && memcmp(a->items, b->items, a->count * sizeof *a->items) == 0;
}

ms_error *ms_modules_run_together(const ms_companions *modules)
{
    if (!modules->count)
        return NULL;
    /* They all share one list, which every later capture finds unchanged. */
    ms_module_contents *first = modules->items[0]->contents;
    ms_companions shared = first->companions;
    if (!is_same_list(&shared, modules)) {
        shared.count = modules->count;
        shared.items =
            ms_arena_copy(&first->arena, modules->items, modules->count * sizeof *modules->items);
        if (!shared.items)
            return &ms_no_memory;
    }
    MS_EACH (module, modules)
        (*module)->contents->companions = shared;
    return NULL;
}

const ms_type_scope *ms_module_type_scope(const ms_module *module)
{
    return module->contents->scope;
}

/* Leaves `out` as it is unless the library exports a variable of that name and size. */
static ms_error *find_original(ms_module *library, const ms_elf_entry *copy, const ms_type **out)
{
    MS_AUTO(ms_array_free) ms_symbol_list found = {0};
    MS_TRY(ms_module_lookup(library, copy->name, &found));
    MS_EACH (symbol, &found) {
        if ((*symbol)->is_exported && (*symbol)->kind == MS_SYMBOL_DATA &&
            ms_range_size((*symbol)->range) == ms_range_size(copy->range))
            return ms_module_symbol_type(library, *symbol, out);
    }
    return NULL;
}

ms_error *ms_elf_type_of_copy(ms_module *module, const ms_definition *copy, const ms_type **out)
{
    *out = NULL;
    const ms_elf_entry *entry = copy->aliases;
    if (!entry || !entry->is_global || entry->kind != MS_SYMBOL_DATA ||
        ms_starts_with(entry->name, "_ZT"))
        return NULL;
    /* Only the program holds copies, so a library never asks in turn. */
    const ms_companions *all = &module->contents->companions;
    if (!all->count || all->items[0] != module)
        return NULL;
    for (size_t i = 1; i < all->count && !*out; i++)
        if (ms_elf_debug_source(all->items[i]))
            MS_TRY(find_original(all->items[i], entry, out));
    return NULL;
}
