/* What a Fortran routine uses, and where its entry code has worked out the bounds of its arrays. */
#include "core/arch/arch.h"
#include "core/base/swallowed.h"
#include "core/elf/dwarf/fortran.h"
#include "core/elf/identity.h"

enum {
    ENTRY_CODE_LIMIT = 1 << 18, /* bytes */
};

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
    bool is_optimised, has_variable_argument, has_untyped_argument;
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
            found.has_untyped_argument |= ms_fortran_is_untyped_argument(&child);
            found.has_variable_argument |=
                found.has_untyped_argument || ms_fortran_has_variable_shape(&child);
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

typedef struct {
    const ms_arch *arch;
    const uint8_t *code;
    size_t size;
    size_t end; /* of the last store that has been found */
} store_search;

static void find_store(store_search *search, Dwarf_Die *variable)
{
    Dwarf_Attribute attribute;
    ms_expression place = ms_expression_at(dwarf_attr(variable, DW_AT_location, &attribute), 0);
    if (place.count != 1 || place.ops->atom != DW_OP_fbreg)
        return;
    size_t end =
        search->arch->find_frame_store(search->code, search->size, (int64_t)place.ops->number);
    search->end = ms_max(search->end, end);
}

static void find_bound_stores(store_search *search, Dwarf_Die *typed)
{
    Dwarf_Die type, range, holder;
    if (!ms_die_type(typed, &type) || !ms_die_peel(&type, true) ||
        dwarf_tag(&type) != DW_TAG_array_type)
        return;
    MS_EACH_CHILD(&range, &type)
    {
        if (ms_die_follow(&range, DW_AT_lower_bound, &holder))
            find_store(search, &holder);
        if (ms_die_follow(&range, DW_AT_upper_bound, &holder))
            find_store(search, &holder);
    }
}

static void find_argument_stores(store_search *search, Dwarf_Die *function, bool needs_twins)
{
    Dwarf_Die child, pointer;
    MS_EACH_CHILD(&child, function)
    {
        if (dwarf_tag(&child) == DW_TAG_formal_parameter) {
            find_bound_stores(search, &child);
        } else if (needs_twins && ms_fortran_is_twin(&child, &pointer)) {
            find_store(search, &child);
            find_bound_stores(search, &pointer);
        }
    }
}

/*
 * The first row after the code that stores the arguments' bounds; 0 if that is not found. Lines
 * alone cannot tell: when the list of arguments is continued, that code goes by the list's later
 * lines, while each argument is said to be declared on its first.
 */
static uint64_t find_row_after_bounds(ms_dwarf *dwarf, Dwarf_Die *function, bool needs_twins)
{
    const ms_arch *arch = ms_arch_of(dwarf->module->platform);
    Dwarf_Lines *rows;
    Dwarf_Die unit;
    size_t count;
    Dwarf_Addr start, end, address;
    if (!arch->find_frame_store || dwarf_lowpc(function, &start) != 0 ||
        dwarf_highpc(function, &end) != 0 || end <= start ||
        !dwarf_diecu(function, &unit, NULL, NULL) || dwarf_getsrclines(&unit, &rows, &count) != 0)
        return 0;
    size_t size = ms_min(end - start, ENTRY_CODE_LIMIT);
    MS_AUTO_FREE uint8_t *code = malloc(size);
    if (!code)
        ms_swallowed_note_error(&ms_no_memory);
    if (!code || !ms_module_read_code(dwarf->module, start, code, size))
        return 0;
    store_search search = {arch, code, size};
    find_argument_stores(&search, function, needs_twins);
    size_t next = search.end ? ms_line_rows_seek(rows, count, start + search.end) : count;
    return next < count && dwarf_lineaddr(dwarf_onesrcline(rows, next), &address) == 0 &&
                   address < end
               ? address
               : 0;
}

static uint64_t find_arguments_ready(ms_dwarf *dwarf, Dwarf_Die *function,
                                     const declarations *found)
{
    return ms_max(find_code_after(function, found->last_argument),
                  found->has_variable_argument
                      ? find_row_after_bounds(dwarf, function, found->has_untyped_argument)
                      : 0);
}

uint64_t ms_fortran_bounds_ready(ms_dwarf *dwarf, Dwarf_Die *function)
{
    declarations found = survey(function);
    return found.has_variable_argument && !found.is_optimised
               ? find_arguments_ready(dwarf, function, &found)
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
    scope->lacks_argument_bounds = scope->pc < find_arguments_ready(dwarf, function, &declared);
    scope->lacks_local_bounds =
        scope->lacks_argument_bounds || scope->pc < find_code_after(function, last);
    return NULL;
}
