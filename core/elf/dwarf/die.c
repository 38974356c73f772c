/* Reading one DIE's attributes, and walking a tree of them. */
#include "core/elf/dwarf/die_types.h"
#include "core/elf/source_names.h"

void ms_die_first_child(Dwarf_Die *parent, Dwarf_Die *out)
{
    if (dwarf_child(parent, out) != 0)
        out->addr = NULL;
}

void ms_die_next_sibling(Dwarf_Die *die)
{
    if (dwarf_siblingof(die, die) != 0)
        die->addr = NULL;
}

bool ms_die_number(Dwarf_Die *die, unsigned attribute, uint64_t *out)
{
    Dwarf_Attribute found;
    return dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), out) == 0;
}

bool ms_die_flag(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute found;
    bool flag;
    return dwarf_formflag(dwarf_attr_integrate(die, attribute, &found), &flag) == 0 && flag;
}

bool ms_die_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *out)
{
    Dwarf_Attribute found;
    Dwarf_Die target;
    if (!dwarf_formref_die(dwarf_attr(die, attribute, &found), &target))
        return false;
    *out = target;
    return true;
}

bool ms_die_type(Dwarf_Die *die, Dwarf_Die *out)
{
    Dwarf_Attribute found;
    if (!dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &found), out))
        return false;
    if (dwarf_hasattr(out, DW_AT_signature))
        ms_die_follow(out, DW_AT_signature, out);
    return true;
}

const char *ms_die_linkage_name(Dwarf_Die *die)
{
    Dwarf_Attribute found;
    return dwarf_attr_integrate(die, DW_AT_linkage_name, &found) ||
                   dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &found)
               ? dwarf_formstring(&found)
               : NULL;
}

bool ms_die_peel(Dwarf_Die *type, bool typedefs)
{
    for (int i = 0; i < MS_DIE_CHAIN_LIMIT; i++) {
        int tag = dwarf_tag(type);
        if (tag != DW_TAG_const_type && tag != DW_TAG_volatile_type &&
            tag != DW_TAG_restrict_type && tag != DW_TAG_atomic_type &&
            tag != DW_TAG_immutable_type && (tag != DW_TAG_typedef || !typedefs))
            return true;
        if (!ms_die_type(type, type))
            break;
    }
    return false;
}

bool ms_tag_is_record(int tag)
{
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

bool ms_die_has_symbol(Dwarf_Die *die, const char *symbol)
{
    const char *name = dwarf_diename(die);
    if (name && ms_symbol_mentions(symbol, name))
        return true;
    const char *linkage = ms_die_linkage_name(die);
    return linkage && ms_starts_with(symbol, linkage) &&
           (!symbol[strlen(linkage)] || symbol[strlen(linkage)] == '.');
}

const char *ms_die_file(Dwarf_Die *die)
{
    /* After link-time optimisation, only the origin lies in a unit that is named for its source. */
    Dwarf_Die origin = *die, root;
    const char *file = NULL;
    for (int i = 0; i < MS_DIE_CHAIN_LIMIT; i++) {
        const char *name = dwarf_diecu(&origin, &root, NULL, NULL) ? dwarf_diename(&root) : NULL;
        if (name && *name != '<')
            file = ms_base_name(name);
        if (!ms_die_follow(&origin, DW_AT_abstract_origin, &origin))
            break;
    }
    return file;
}

static const char *producer_of(Dwarf_Die *root)
{
    Dwarf_Attribute found;
    return dwarf_formstring(dwarf_attr(root, DW_AT_producer, &found));
}

const char *ms_die_producer(ms_dwarf *dwarf, Dwarf_Die *die)
{
    Dwarf_Die root;
    const char *producer = dwarf_diecu(die, &root, NULL, NULL) ? producer_of(&root) : NULL;
    /* Type units and partial units name none, so that of the first real unit stands in. */
    if (!producer)
        ms_error_free(ms_dwarf_load_units(dwarf));
    for (ms_unit *unit = dwarf->units; unit && !producer; unit = unit->hh.next)
        producer = producer_of(&unit->die);
    return producer ? producer : "";
}

static ms_error *walk(Dwarf_Die *parent, Dwarf_Die *function, ms_die_visitor *visit, void *context,
                      int depth)
{
    Dwarf_Die die;
    MS_EACH_CHILD(&die, parent)
    {
        bool enter = false;
        MS_TRY(visit(context, &die, function, &enter));
        if (enter && depth < MS_DIE_CHAIN_LIMIT)
            MS_TRY(walk(&die, dwarf_tag(&die) == DW_TAG_subprogram ? &die : function, visit,
                        context, depth + 1));
    }
    return NULL;
}

ms_error *ms_die_walk(Dwarf_Die *root, ms_die_visitor *visit, void *context)
{
    return walk(root, NULL, visit, context, 0);
}

ms_error *ms_keep_text(ms_arena *arena, const ms_text *text, const char **out)
{
    MS_TRY(ms_text_check(text));
    *out = ms_arena_string(arena, ms_text_string(text));
    return *out ? NULL : &ms_no_memory;
}
