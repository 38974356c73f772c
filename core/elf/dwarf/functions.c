/* Maps a program counter to its unit and its function. Clang writes no .debug_aranges to use. */
#include "core/elf/dwarf/scope.h"

/* Of equal ranges the first in the file, which is the one that the linker kept, sorts last. */
static int compare_ranges(const void *left, const void *right)
{
    const ms_code_range *a = left, *b = right;
    int order = ms_range_compare(a, b);
    return order ? order : MS_ORDER((uintptr_t)b->die.addr, (uintptr_t)a->die.addr);
}

static void finish_table(ms_code_ranges *table)
{
    MS_SORT(table, compare_ranges);
    uint64_t reach = 0;
    MS_EACH (entry, table)
        entry->reach = reach = ms_max(reach, entry->range.end);
}

/* Steps down through the entries that hold `pc`, the innermost first. Start `at` from the count. */
static ms_code_range *next_holder(ms_code_ranges *table, uint64_t pc, size_t *at)
{
    for (size_t low = 0; low < *at;) {
        size_t middle = low + (*at - low) / 2;
        if (table->items[middle].range.start <= pc)
            low = middle + 1;
        else
            *at = middle;
    }
    while (*at && table->items[*at - 1].reach > pc) {
        ms_code_range *entry = &table->items[--*at];
        if (ms_range_has(entry->range, pc))
            return entry;
    }
    return NULL;
}

static ms_error *add_ranges(ms_code_ranges *table, Dwarf_Die *die)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
        if (start < end)
            MS_TRY(MS_APPEND(table, (ms_code_range){.range = {start, end}, .die = *die}));
    }
    return NULL;
}

static ms_error *load_unit_ranges(ms_dwarf *dwarf)
{
    if (dwarf->tried.unit_ranges)
        return NULL;
    dwarf->tried.unit_ranges = true;
    ms_error *error = NULL;
    Dwarf_Die root;
    for (Dwarf_CU *at = NULL;
         !error && dwarf_get_units(dwarf->main, at, &at, NULL, NULL, &root, NULL) == 0;) {
        if (root.addr)
            error = add_ranges(&dwarf->unit_ranges, &root);
    }
    finish_table(&dwarf->unit_ranges);
    return error;
}

static ms_error *add_function(void *context, Dwarf_Die *die, Dwarf_Die *function, bool *enter)
{
    (void)function;
    ms_unit *unit = context;
    int tag = dwarf_tag(die);
    *enter = tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block || tag == DW_TAG_namespace ||
             tag == DW_TAG_module || (ms_tag_is_record(tag) && !ms_language_is_c(unit->language));
    if (tag != DW_TAG_subprogram ||
        (!dwarf_hasattr(die, DW_AT_low_pc) && !dwarf_hasattr(die, DW_AT_ranges)))
        return NULL;
    return add_ranges(&unit->functions, die);
}

/* A linker leaves discarded functions at address 0, which in firmware may also hold a real one. */
static ms_error *check_live(ms_dwarf *dwarf, ms_code_range *function, bool *out)
{
    *out = function->range.start != 0;
    if (*out)
        return NULL;
    MS_TRY(ms_elf_load_definitions(dwarf->module));
    ms_definition *symbol = ms_elf_definition_of(dwarf->module->contents, &function->die, 0, false);
    *out = symbol && symbol->symbol.range.end == function->range.end;
    return NULL;
}

static ms_error *search_unit(ms_dwarf *dwarf, ms_unit *unit, uint64_t pc, Dwarf_Die *out)
{
    if (!unit->has_functions) {
        unit->has_functions = true;
        ms_error *error = ms_die_walk(&unit->die, add_function, unit);
        finish_table(&unit->functions);
        MS_TRY(error);
    }
    size_t at = unit->functions.count;
    for (ms_code_range *entry; !out->addr && (entry = next_holder(&unit->functions, pc, &at));) {
        bool is_live;
        MS_TRY(check_live(dwarf, entry, &is_live));
        if (is_live)
            *out = entry->die;
    }
    return NULL;
}

ms_error *ms_dwarf_function_at(ms_dwarf *dwarf, uint64_t pc, Dwarf_Die *out)
{
    *out = (Dwarf_Die){0};
    MS_TRY(load_unit_ranges(dwarf));
    size_t at = dwarf->unit_ranges.count;
    for (ms_code_range *entry; !out->addr && (entry = next_holder(&dwarf->unit_ranges, pc, &at));) {
        ms_unit *unit;
        MS_TRY(ms_dwarf_open_unit(dwarf, &entry->die, &unit));
        MS_TRY(search_unit(dwarf, unit, pc, out));
    }
    return NULL;
}
