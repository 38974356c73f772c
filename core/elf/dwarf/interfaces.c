/* The types that functions and variables hand to other units and modules. */
#include "core/elf/dwarf/definitions.h"
#include "core/elf/dwarf/scope.h"

typedef enum {
    IN_PLACE,     /* the type is that of a variable or a value, or a part of one */
    POINTED_AT,   /* a pointer leads to it */
    IMPORTED,     /* an imported function takes or returns it */
    OFFERS_READ,  /* of a unit or a whole module: the first two have been marked */
    IMPORTS_READ, /* of a unit: the third has */
} fact;

typedef struct {
    const void *die;
    const ms_module *user; /* the module that the type is handed to */
    uint64_t fact;
} mark_key;

typedef struct ms_interface_mark {
    mark_key key;
    UT_hash_handle hh;
} ms_interface_mark;

typedef struct {
    Dwarf_Die die;
    fact reach;
} pending;

typedef struct {
    ms_dwarf *dwarf;
    const ms_module *user;
    MS_ARRAY(pending) stack;
} search;

static void free_search(search *s)
{
    ms_array_free(&s->stack);
}

void ms_dwarf_forget_interfaces(ms_dwarf *dwarf)
{
    HASH_CLEAR(hh, dwarf->interface_marks);
}

static bool has_mark(const search *s, const void *die, fact wanted)
{
    mark_key key = {die, s->user, wanted};
    ms_interface_mark *found;
    HASH_FIND(hh, s->dwarf->interface_marks, &key, sizeof key, found);
    return found != NULL;
}

static ms_error *add_mark(search *s, const void *die, fact added)
{
    ms_interface_mark *mark = ms_arena_alloc(s->dwarf->arena, sizeof *mark);
    if (!mark)
        return &ms_no_memory;
    mark->key = (mark_key){die, s->user, added};
    HASH_ADD(hh, s->dwarf->interface_marks, key, sizeof mark->key, mark);
    return ms_hash_check(&mark->hh);
}

/* Steps from anything that has a type to that type, through pointers, arrays and typedefs. */
static bool find_innermost_type(Dwarf_Die *die, fact *reach)
{
    for (int i = 0; i < MS_DIE_CHAIN_LIMIT; i++) {
        if (!ms_die_type(die, die) || !ms_die_peel(die, true))
            return false;
        int tag = dwarf_tag(die);
        if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
            tag == DW_TAG_rvalue_reference_type)
            *reach = POINTED_AT;
        else if (tag != DW_TAG_array_type)
            return ms_tag_is_record(tag) || tag == DW_TAG_subroutine_type;
    }
    return false;
}

static ms_error *push_type_of(search *s, Dwarf_Die die, fact reach)
{
    if (!find_innermost_type(&die, &reach) || has_mark(s, die.addr, reach))
        return NULL;
    MS_TRY(add_mark(s, die.addr, reach));
    return MS_APPEND(&s->stack, (pending){die, reach});
}

/* Marks all that a function or a variable leads to. */
static ms_error *mark_from(search *s, Dwarf_Die *symbol)
{
    MS_TRY(MS_APPEND(&s->stack, (pending){*symbol, IN_PLACE}));
    while (s->stack.count) {
        pending next = s->stack.items[--s->stack.count];
        MS_TRY(push_type_of(s, next.die, IN_PLACE));
        Dwarf_Die child;
        MS_EACH_CHILD(&child, &next.die)
        {
            int tag = dwarf_tag(&child);
            if (tag == DW_TAG_member || tag == DW_TAG_inheritance || tag == DW_TAG_formal_parameter)
                MS_TRY(push_type_of(s, child, next.reach));
        }
    }
    return NULL;
}

static ms_error *mark_if_external(void *context, Dwarf_Die *die, Dwarf_Die *function, bool *enter)
{
    (void)function;
    int tag = dwarf_tag(die);
    *enter = tag == DW_TAG_namespace;
    bool is_external =
        (tag == DW_TAG_subprogram || tag == DW_TAG_variable) && ms_die_flag(die, DW_AT_external);
    return is_external ? mark_from(context, die) : NULL;
}

static ms_error *mark_unit(search *s, Dwarf_Die *root)
{
    if (has_mark(s, root->addr, OFFERS_READ))
        return NULL;
    MS_TRY(ms_die_walk(root, mark_if_external, s));
    return add_mark(s, root->addr, OFFERS_READ);
}

static Dwarf_Die *first_pointed_at(const search *s, ms_namesakes *namesakes)
{
    for (size_t i = 0; i < namesakes->count; i++)
        if (has_mark(s, namesakes->dies[i].addr, POINTED_AT))
            return &namesakes->dies[i];
    return NULL;
}

static ms_error *find_offered(search *s, ms_namesakes *namesakes)
{
    bool lies_apart = false; /* from its users, in a type unit or one that dwz made */
    for (size_t i = 0; i < namesakes->count; i++) {
        Dwarf_Die root, *die = &namesakes->dies[i];
        if (!dwarf_diecu(die, &root, NULL, NULL))
            continue;
        lies_apart |= dwarf_tag(&root) != DW_TAG_compile_unit;
        MS_TRY(mark_unit(s, &root));
        if (has_mark(s, die->addr, POINTED_AT)) {
            namesakes->offered = die;
            return NULL;
        }
    }
    for (ms_unit *unit = s->dwarf->units; unit && lies_apart; unit = unit->hh.next)
        MS_TRY(mark_unit(s, &unit->die));
    namesakes->offered = first_pointed_at(s, namesakes);
    return NULL;
}

ms_error *ms_dwarf_offered_within(ms_dwarf *dwarf, ms_namesakes *namesakes, Dwarf_Die **out)
{
    MS_AUTO(free_search) search s = {dwarf, dwarf->module};
    if (!namesakes->knows_offered)
        MS_TRY(find_offered(&s, namesakes));
    namesakes->knows_offered = true;
    *out = namesakes->offered;
    return NULL;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* What it imports, and its global variables, which may be copies of a library's. */
static ms_error *list_taken_names(ms_module *importer, ms_name_list *out)
{
    MS_TRY(ms_elf_load_entries(importer));
    MS_EACH (name, &importer->contents->imports)
        MS_TRY(MS_APPEND(out, *name));
    MS_EACH (entry, &importer->contents->entries)
        if (importer->contents->is_program && entry->is_global && entry->kind == MS_SYMBOL_DATA)
            MS_TRY(MS_APPEND(out, entry->name));
    MS_SORT(out, compare_names);
    return NULL;
}

static ms_error *mark_exports(search *s, ms_module *importer)
{
    MS_AUTO(ms_array_free) ms_name_list taken = {0};
    MS_TRY(list_taken_names(importer, &taken));
    MS_TRY(ms_elf_load_variables(s->dwarf->module));
    MS_EACH (entry, &s->dwarf->module->contents->entries) {
        if (!entry->is_global || !entry->definition || !taken.count ||
            !bsearch(&entry->name, taken.items, taken.count, sizeof *taken.items, compare_names))
            continue;
        Dwarf_Die die = entry->definition->variable;
        if (entry->kind == MS_SYMBOL_FUNCTION)
            MS_TRY(ms_dwarf_function_at(s->dwarf, entry->range.start, &die));
        if (die.addr)
            MS_TRY(mark_from(s, &die));
    }
    return add_mark(s, s->dwarf, OFFERS_READ);
}

ms_error *ms_dwarf_offered_to(ms_dwarf *dwarf, ms_module *importer, ms_namesakes *namesakes,
                              Dwarf_Die **out)
{
    MS_AUTO(free_search) search s = {dwarf, importer};
    if (!has_mark(&s, dwarf, OFFERS_READ))
        MS_TRY(mark_exports(&s, importer));
    *out = first_pointed_at(&s, namesakes);
    return NULL;
}

static ms_error *mark_imported_type(search *s, Dwarf_Die die, Dwarf_Die *function)
{
    fact reach = IN_PLACE;
    if (!find_innermost_type(&die, &reach) || !dwarf_hasattr(&die, DW_AT_declaration) ||
        has_mark(s, die.addr, IMPORTED))
        return NULL;
    const char *name = ms_die_linkage_name(function);
    name = name ? name : dwarf_diename(function);
    return name && ms_module_imports(s->dwarf->module, name) ? add_mark(s, die.addr, IMPORTED)
                                                             : NULL;
}

static ms_error *mark_if_imported(void *context, Dwarf_Die *die, Dwarf_Die *function, bool *enter)
{
    (void)function;
    *enter = dwarf_tag(die) == DW_TAG_namespace;
    if (dwarf_tag(die) != DW_TAG_subprogram || !dwarf_hasattr(die, DW_AT_declaration))
        return NULL;
    Dwarf_Die parameter;
    MS_EACH_CHILD(&parameter, die)
    MS_TRY(mark_imported_type(context, parameter, die));
    return mark_imported_type(context, *die, die);
}

ms_error *ms_dwarf_is_imported_type(ms_dwarf *dwarf, Dwarf_Die *declaration, bool *out)
{
    MS_AUTO(free_search) search s = {dwarf, dwarf->module};
    Dwarf_Die root;
    if (dwarf_diecu(declaration, &root, NULL, NULL) && !has_mark(&s, root.addr, IMPORTS_READ)) {
        MS_TRY(ms_die_walk(&root, mark_if_imported, &s));
        MS_TRY(add_mark(&s, root.addr, IMPORTS_READ));
    }
    *out = has_mark(&s, declaration->addr, IMPORTED);
    return NULL;
}
