/* Finds an enum by one of its enumerators, which is all the name that many have. */
#include "core/elf/dwarf/die_types.h"

/* A name, and the enums that have it. */
typedef struct ms_enumerator_name {
    Dwarf_Die first;
    uint64_t value;
    bool is_ambiguous;
    UT_hash_handle hh;
} entry;

void ms_dwarf_forget_enumerators(ms_dwarf *dwarf)
{
    HASH_CLEAR(hh, dwarf->enumerators);
}

static ms_error *add_enumerator(ms_dwarf *dwarf, Dwarf_Die *type, Dwarf_Die *enumerator)
{
    const char *name = dwarf_diename(enumerator);
    uint64_t value;
    entry *known;
    if (!name || !ms_die_number(enumerator, DW_AT_const_value, &value))
        return NULL;
    HASH_FIND_STR(dwarf->enumerators, name, known);
    if (known) {
        known->is_ambiguous |= known->value != value;
        return NULL;
    }
    if (!(known = ms_arena_copy(dwarf->arena, &(entry){*type, value}, sizeof *known)))
        return &ms_no_memory;
    HASH_ADD_KEYPTR(hh, dwarf->enumerators, name, strlen(name), known);
    return ms_hash_check(&known->hh);
}

static ms_error *index_die(void *context, Dwarf_Die *die, Dwarf_Die *function, bool *enter)
{
    (void)function;
    int tag = dwarf_tag(die);
    *enter = tag == DW_TAG_namespace;
    Dwarf_Die child;
    if (tag == DW_TAG_enumeration_type)
        MS_EACH_CHILD(&child, die)
        {
            MS_TRY(add_enumerator(context, die, &child));
        }
    return NULL;
}

static ms_error *build_index(ms_dwarf *dwarf)
{
    if (dwarf->tried.enumerators)
        return NULL;
    dwarf->tried.enumerators = true;
    MS_TRY(ms_dwarf_load_units(dwarf));
    for (ms_unit *unit = dwarf->units; unit; unit = unit->hh.next)
        MS_TRY(ms_die_walk(&unit->die, index_die, dwarf));
    return NULL;
}

ms_error *ms_module_find_enum(ms_module *module, const char *enumerator, const ms_type **out,
                              bool *ambiguous)
{
    ms_dwarf *dwarf;
    MS_TRY(ms_dwarf_of(module, &dwarf));
    if (!dwarf) {
        MS_AUTO(ms_text_free) ms_text name = {0};
        ms_text_format(&name, MS_ENUMERATOR_PREFIX "%s", enumerator);
        MS_TRY(ms_text_check(&name));
        return ms_module_find_type(module, name.data, out, ambiguous);
    }
    entry *found;
    MS_TRY(build_index(dwarf));
    HASH_FIND_STR(dwarf->enumerators, enumerator, found);
    *out = NULL;
    *ambiguous = found && found->is_ambiguous;
    return found ? ms_dwarf_type(dwarf, &found->first, out) : NULL;
}
