#include "core/elf/prefixed.h"

#include "core/elf/dwarf/dwarf.h"

ms_error *ms_module_symbols_starting(ms_module *module, const char *prefix, ms_prefixed_list *out)
{
    MS_TRY(ms_elf_load_entries(module));
    MS_EACH (entry, &module->contents->entries)
        if (ms_starts_with(entry->name, prefix))
            MS_TRY(
                MS_APPEND(out, (ms_prefixed){entry->name, entry->range.start, entry->is_global}));
    return NULL;
}

typedef struct search {
    ms_arena *arena;
    const char *prefix;
    ms_prefixed_list *found;
} search;

static ms_error *take_inlined(void *context, Dwarf_Die *die, Dwarf_Die *function, bool *enter)
{
    (void)function;
    const search *self = context;
    int tag = dwarf_tag(die);
    *enter = !ms_tag_is_record(tag);
    const char *name = tag == DW_TAG_inlined_subroutine ? dwarf_diename(die) : NULL;
    Dwarf_Addr base, start, end;
    if (!name || !ms_starts_with(name, self->prefix) ||
        dwarf_ranges(die, 0, &base, &start, &end) <= 0)
        return NULL;
    name = ms_arena_string(self->arena, name);
    return name ? MS_APPEND(self->found, (ms_prefixed){name, start}) : &ms_no_memory;
}

ms_error *ms_module_inlined_starting(ms_module *module, const char *prefix, ms_prefixed_list *out)
{
    ms_dwarf *dwarf;
    MS_TRY(ms_dwarf_of(module, &dwarf));
    if (!dwarf)
        return NULL;
    MS_TRY(ms_dwarf_load_units(dwarf));
    for (ms_unit *unit = dwarf->units; unit; unit = unit->hh.next)
        MS_TRY(ms_die_walk(&unit->die, take_inlined, &(search){dwarf->arena, prefix, out}));
    return NULL;
}
