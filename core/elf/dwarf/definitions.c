#include "core/elf/dwarf/definitions.h"

#include "core/elf/dwarf/die_types.h"
#include "core/elf/source_names.h"

/* One module's answer. */
typedef struct {
    ms_dwarf *owner; /* null if there is none */
    Dwarf_Die die;
    uint64_t digest;
    bool is_ambiguous;
} offer;

/* A class whose vtable is exported is one class in the whole process. */
static ms_error *exports_vtable(ms_module *module, const char *name, bool *out)
{
    MS_AUTO(ms_text_free) ms_text vtable = {0};
    MS_AUTO(ms_array_free) ms_symbol_list symbols = {0};
    ms_text_format(&vtable, "vtable for %s", name);
    MS_TRY(ms_text_check(&vtable));
    MS_TRY(ms_module_lookup(module, vtable.data, &symbols));
    *out = symbols.count == 1 && symbols.items[0]->is_exported;
    return NULL;
}

static ms_error *ask_module(ms_declaration declaration, const char *name, ms_module *module,
                            offer *best)
{
    ms_dwarf *dwarf;
    ms_namesakes *namesakes = NULL;
    MS_TRY(ms_dwarf_of(module, &dwarf));
    if (dwarf)
        MS_TRY(ms_dwarf_find_namesakes(dwarf, name, &declaration.die, &namesakes));
    if (!namesakes)
        return NULL;
    Dwarf_Die *die;
    bool is_shared = false;
    MS_TRY(ms_dwarf_offered_to(dwarf, declaration.dwarf->module, namesakes, &die));
    if (!die && !ms_language_is_c(ms_die_language(declaration.dwarf, &declaration.die)))
        MS_TRY(exports_vtable(module, name, &is_shared));
    if (is_shared)
        die = namesakes->dies;
    if (die && best->owner)
        best->is_ambiguous |= best->digest != namesakes->digest;
    else if (die)
        *best = (offer){dwarf, *die, namesakes->digest};
    return NULL;
}

static ms_error *is_worth_asking(ms_module *module, const char *name, ms_definition_search search,
                                 bool *out)
{
    bool is_libc = module->is_loader || ms_module_runs_threads(module) ||
                   ms_starts_with(module->name, "libm.so");
    *out = search == MS_SEARCH_ALL || (!is_libc && ms_elf_debug_source(module));
    if (!*out || search != MS_SEARCH_CLASS)
        return NULL;
    name = ms_unqualified(name);
    MS_AUTO_FREE char *identifier = strndup(name, ms_word_length(name));
    MS_AUTO(ms_array_free) ms_definitions found = {0};
    MS_TRY(identifier ? ms_elf_definitions_with(module, identifier, &found) : &ms_no_memory);
    *out = found.count > 0;
    return NULL;
}

static ms_error *ask_modules(const ms_declaration *declaration, const char *name,
                             const ms_companions *modules, ms_definition_search search, offer *out)
{
    *out = (offer){0};
    MS_EACH (module, modules) {
        bool is_worth = false;
        if (*module != declaration->dwarf->module)
            MS_TRY(is_worth_asking(*module, name, search, &is_worth));
        if (is_worth)
            MS_TRY(ask_module(*declaration, name, *module, out));
    }
    return NULL;
}

static ms_error *format_name(ms_declaration declaration, ms_text *out)
{
    ms_die_add_qualified_name(declaration.dwarf, &declaration.die, out);
    return ms_text_check(out);
}

ms_error *ms_declaration_find_foreign(const ms_declaration *declaration,
                                      const ms_companions *modules, ms_definition_search search,
                                      ms_dwarf **owner, Dwarf_Die *out)
{
    *owner = NULL;
    if (declaration->is_contested)
        return NULL;
    MS_AUTO(ms_text_free) ms_text name = {0};
    MS_TRY(format_name(*declaration, &name));
    offer found;
    MS_TRY(ask_modules(declaration, ms_text_string(&name), modules, search, &found));
    *owner = found.is_ambiguous ? NULL : found.owner;
    *out = found.die;
    return NULL;
}

/* Whether C could have written it. Otherwise C++ allows a program only one type of that name. */
static bool is_plain_struct(Dwarf_Die *definition, const char *name)
{
    if (strpbrk(name, ":<") || !ms_tag_is_record(dwarf_tag(definition)))
        return false;
    Dwarf_Die child;
    MS_EACH_CHILD(&child, definition)
    {
        if (dwarf_tag(&child) == DW_TAG_subprogram || dwarf_tag(&child) == DW_TAG_inheritance)
            return false;
    }
    return true;
}

/* Whether the unit of `declaration` was compiled with the file that has the definition. */
static bool saw_definition(Dwarf_Die *declaration, Dwarf_Die *definition)
{
    Dwarf_Die root;
    Dwarf_Files *files;
    size_t count;
    if (!dwarf_diecu(declaration, &root, NULL, NULL))
        return false;
    /* A type unit leaves out the definitions that it only points at. */
    if (dwarf_tag(&root) == DW_TAG_type_unit || declaration->cu == definition->cu)
        return true;
    const char *wanted = dwarf_decl_file(definition);
    if (!wanted || dwarf_getsrcfiles(&root, &files, &count) != 0)
        return false;
    for (size_t i = 0; i < count; i++) {
        const char *file = dwarf_filesrc(files, i, NULL, NULL);
        if (file && strcmp(file, wanted) == 0)
            return true;
    }
    return false;
}

static ms_error *choose_plain(ms_declaration *declaration, const char *name,
                              ms_namesakes *namesakes, Dwarf_Die *out)
{
    ms_dwarf *dwarf = declaration->dwarf;
    Dwarf_Die *offered;
    bool is_imported;
    MS_TRY(ms_dwarf_offered_within(dwarf, namesakes, &offered));
    MS_TRY(ms_dwarf_is_imported_type(dwarf, &declaration->die, &is_imported));
    if (!offered || is_imported) {
        if (saw_definition(&declaration->die, namesakes->dies))
            *out = *namesakes->dies;
        return NULL;
    }
    offer rival;
    MS_TRY(ask_modules(declaration, name, &dwarf->module->contents->companions, MS_SEARCH_RIVALS,
                       &rival));
    declaration->is_contested =
        rival.owner && (rival.is_ambiguous || rival.digest != namesakes->digest);
    if (!declaration->is_contested)
        *out = *offered;
    return NULL;
}

ms_error *ms_declaration_find_own(ms_declaration *declaration, Dwarf_Die *out)
{
    *out = (Dwarf_Die){0};
    MS_AUTO(ms_text_free) ms_text text = {0};
    MS_TRY(format_name(*declaration, &text));
    const char *name = ms_text_string(&text);
    ms_namesakes *namesakes;
    MS_TRY(ms_dwarf_find_namesakes(declaration->dwarf, name, &declaration->die, &namesakes));
    if (namesakes && is_plain_struct(namesakes->dies, name))
        return choose_plain(declaration, name, namesakes, out);
    if (namesakes)
        *out = *namesakes->dies;
    return NULL;
}

ms_error *ms_find_definition(const ms_companions *modules, const ms_type *opaque,
                             const ms_type **out)
{
    ms_dwarf *owner = NULL;
    Dwarf_Die die;
    *out = NULL;
    if (opaque->declaration)
        MS_TRY(
            ms_declaration_find_foreign(opaque->declaration, modules, MS_SEARCH_ALL, &owner, &die));
    return owner ? ms_dwarf_type(owner, &die, out) : NULL;
}
