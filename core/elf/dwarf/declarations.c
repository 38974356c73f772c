#include "core/elf/declarations.h"

#include "core/elf/dwarf/scope.h"

/* Optimised code mixes its lines, and its location lists already say where a variable begins. */
static bool looks_optimised(const ms_dwarf_scope *scope)
{
    MS_EACH (slot, &scope->slots) {
        Dwarf_Die die = slot->die;
        Dwarf_Attribute location;
        Dwarf_Block block;
        if (!dwarf_attr(&die, DW_AT_location, &location) || dwarf_formblock(&location, &block) != 0)
            return true;
    }
    return scope->functions.count != 1;
}

/* Null if several have that name. */
static const ms_dwarf_variable *find_variable(const ms_dwarf_scope *scope, const char *name)
{
    const ms_dwarf_variable *found = NULL;
    MS_EACH (slot, &scope->slots) {
        if (strcmp(slot->local.name, name) != 0)
            continue;
        if (found)
            return NULL;
        found = slot;
    }
    return found;
}

/* 0 unless the code at `pc` is from that file. */
static int line_at(Dwarf_Die *unit, uint64_t pc, const char *file)
{
    Dwarf_Line *row = dwarf_getsrc_die(unit, pc);
    const char *source = row ? dwarf_linesrc(row, NULL, NULL) : NULL;
    int line;
    return source && strcmp(source, file) == 0 && dwarf_lineno(row, &line) == 0 ? line : 0;
}

/* Not dwarf_decl_file, which takes file 0 for none although clang's DWARF 5 uses it. */
static const char *declaring_file(Dwarf_Die *unit, Dwarf_Die *die)
{
    Dwarf_Files *files;
    size_t count;
    uint64_t index;
    return ms_die_number(die, DW_AT_decl_file, &index) &&
                   dwarf_getsrcfiles(unit, &files, &count) == 0 && index < count
               ? dwarf_filesrc(files, index, NULL, NULL)
               : NULL;
}

ms_error *ms_module_is_before_declaration(ms_module *module, uint64_t pc, const char *name,
                                          bool *out)
{
    ms_dwarf *dwarf;
    const ms_dwarf_scope *scope;
    *out = false;
    MS_TRY(ms_dwarf_of(module, &dwarf));
    if (!dwarf)
        return NULL;
    MS_TRY(ms_dwarf_scope_at(dwarf, pc, &scope));
    const ms_dwarf_variable *variable = find_variable(scope, name);
    if (!variable || looks_optimised(scope))
        return NULL;
    Dwarf_Die die = variable->die, unit;
    int declared;
    if (dwarf_tag(&die) != DW_TAG_variable || dwarf_decl_line(&die, &declared) != 0 ||
        !dwarf_diecu(&die, &unit, NULL, NULL))
        return NULL;
    const char *file = declaring_file(&unit, &die);
    int here = file ? line_at(&unit, pc, file) : 0,
        before = here ? line_at(&unit, pc - 1, file) : 0;
    *out = before && before < declared && here <= declared;
    return NULL;
}
