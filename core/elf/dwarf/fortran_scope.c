/* What a Fortran routine uses, and where its entry code has worked out the bounds of its arrays. */
#include "core/elf/dwarf/fortran.h"

typedef MS_ARRAY(ms_import) imports;

static ms_error *add_import(ms_dwarf *dwarf, Dwarf_Die *die, imports *out)
{
    Dwarf_Die target;
    if (!ms_die_follow(die, DW_AT_import, &target) || !dwarf_diename(&target))
        return NULL;
    int tag = dwarf_tag(&target);
    if (tag != DW_TAG_module && tag != DW_TAG_variable)
        return NULL;
    MS_AUTO(ms_text_free) ms_text name = {0};
    ms_import import = {0};
    ms_die_add_qualified_name(dwarf, &target, &name);
    MS_TRY(ms_keep_text(dwarf->arena, &name, &import.target));
    if (tag == DW_TAG_variable)
        import.name = dwarf_diename(dwarf_hasattr(die, DW_AT_name) ? die : &target);
    return MS_APPEND(out, import);
}

/* Renames are the children of the `use` that they belong to. */
static ms_error *add_imports(ms_dwarf *dwarf, Dwarf_Die *parent, bool is_use, imports *out)
{
    Dwarf_Die child;
    MS_EACH_CHILD(&child, parent)
    {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_imported_module && !is_use)
            MS_TRY(add_imports(dwarf, &child, true, out));
        if (tag == DW_TAG_imported_module || tag == DW_TAG_imported_declaration)
            MS_TRY(add_import(dwarf, &child, out));
    }
    return NULL;
}

static int declared_line(Dwarf_Die *die)
{
    int line;
    return dwarf_decl_line(die, &line) == 0 ? line : 0;
}

typedef struct {
    bool is_optimised, has_variable_argument;
    int last_argument, last_local; /* the lines that declare those which may need setting up */
} declarations;

static declarations survey(Dwarf_Die *function)
{
    declarations found = {.last_argument = declared_line(function)};
    Dwarf_Die child, type;
    MS_EACH_CHILD(&child, function)
    {
        Dwarf_Attribute location;
        Dwarf_Block block;
        int line = declared_line(&child);
        if (dwarf_attr(&child, DW_AT_location, &location))
            found.is_optimised |= dwarf_formblock(&location, &block) != 0;
        /* A scalar may be declared only by its first use. */
        if (!ms_die_type(&child, &type) || !ms_die_peel(&type, true) ||
            dwarf_tag(&type) == DW_TAG_base_type)
            continue;
        if (dwarf_tag(&child) == DW_TAG_formal_parameter) {
            found.has_variable_argument |= ms_fortran_has_variable_shape(&child);
            found.last_argument = line > found.last_argument ? line : found.last_argument;
        } else if (dwarf_tag(&child) == DW_TAG_variable && line > found.last_local) {
            found.last_local = line;
        }
    }
    return found;
}

/*
 * Where the code of the first line after `line` starts; 0 if there is none. Entry code goes by the
 * lines of the declarations that it serves, but for a stretch that goes by the END statement's.
 */
static uint64_t find_code_after(Dwarf_Die *function, int line)
{
    Dwarf_Lines *rows;
    Dwarf_Die unit;
    size_t count;
    Dwarf_Addr start, end, address, first = 0;
    if (dwarf_lowpc(function, &start) != 0 || dwarf_highpc(function, &end) != 0 ||
        !dwarf_diecu(function, &unit, NULL, NULL) || dwarf_getsrclines(&unit, &rows, &count) != 0)
        return 0;
    int first_line = 0, own;
    for (size_t i = ms_line_rows_seek(rows, count, start); i < count; i++) {
        Dwarf_Line *row = dwarf_onesrcline(rows, i);
        if (dwarf_lineaddr(row, &address) != 0 || address >= end || dwarf_lineno(row, &own) != 0)
            break;
        if (address == start)
            continue;
        if (own > line && first && own != first_line)
            return own > first_line ? first : address;
        if (own <= line)
            first = 0;
        if (own > line && !first) {
            first = address;
            first_line = own;
        }
    }
    return first;
}

uint64_t ms_fortran_bounds_ready(Dwarf_Die *function)
{
    declarations found = survey(function);
    return found.has_variable_argument && !found.is_optimised
               ? find_code_after(function, found.last_argument)
               : 0;
}

ms_error *ms_fortran_describe_scope(ms_dwarf *dwarf, Dwarf_Die *function, ms_dwarf_scope *scope)
{
    MS_AUTO(ms_array_free) imports found = {0};
    Dwarf_Die around = *function;
    ms_die_follow(function, DW_AT_abstract_origin, &around);
    for (int depth = 0; depth < MS_DIE_CHAIN_LIMIT; depth++) {
        Dwarf_Die inner = around;
        MS_TRY(add_imports(dwarf, &inner, false, &found));
        if (dwarf_tag(&inner) == DW_TAG_module && dwarf_diename(&inner))
            MS_TRY(MS_APPEND(&found, (ms_import){NULL, dwarf_diename(&inner)}));
        if (!ms_die_parent(dwarf, &inner, &around))
            break;
    }
    scope->imports.count = found.count;
    if (!(scope->imports.items =
              ms_arena_copy(dwarf->arena, found.items, found.count * sizeof *found.items)))
        return &ms_no_memory;

    declarations declared = survey(function);
    if ((scope->is_optimised = declared.is_optimised))
        return NULL;
    int last =
        declared.last_local > declared.last_argument ? declared.last_local : declared.last_argument;
    scope->lacks_argument_bounds = scope->pc < find_code_after(function, declared.last_argument);
    scope->lacks_local_bounds = scope->pc < find_code_after(function, last);
    return NULL;
}
