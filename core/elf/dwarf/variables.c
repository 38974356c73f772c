/*
 * Gives data symbols the names and types of DWARF's variables. A variable is matched by address and
 * by name together: a linker leaves discarded variables at address 0, and an optimiser may point a
 * local at a global's bytes.
 */
#include "core/elf/dwarf/die_rust.h"
#include "core/elf/dwarf/expression.h"
#include "core/elf/dwarf/fortran.h"
#include "core/elf/source_names.h"

typedef struct {
    ms_definition *definition;
    uint64_t line;
} named_variable;

typedef struct {
    const char *name;
    ms_definition *definition;
    UT_hash_handle hh;
} untyped_symbol;

typedef struct {
    ms_module *module;
    ms_dwarf *dwarf;
    bool is_c;         /* the unit being walked */
    bool has_redzones; /* Clang's AddressSanitizer counts them in a symbol's size */
    ms_text name;
    MS_ARRAY(named_variable) named;
    MS_ARRAY(ms_definition *) unlisted; /* variables that no symbol table has */
    MS_ARRAY(Dwarf_Die) declarations;
    untyped_symbol *untyped;
    ms_arena scratch;
} indexer;

typedef struct {
    indexer *indexer;
    Dwarf_Die *die, *function;
    ms_dwarf_location place;
    ms_range bytes; /* of a piece */
} variable;

static void free_indexer(indexer *x)
{
    ms_text_free(&x->name);
    ms_array_free(&x->named);
    ms_array_free(&x->unlisted);
    ms_array_free(&x->declarations);
    HASH_CLEAR(hh, x->untyped);
    ms_arena_free(&x->scratch);
}

static void format_name(const variable *v)
{
    indexer *x = v->indexer;
    ms_text_truncate(&x->name, 0);
    if (!x->is_c || dwarf_hasattr(v->die, DW_AT_abstract_origin)) {
        ms_die_add_qualified_name(x->dwarf, v->die, &x->name);
        if (v->place.is_tls)
            ms_rust_trim_thread_local(&x->name);
        return;
    }
    const char *function = v->function ? dwarf_diename(v->function) : NULL;
    if (function) {
        ms_text_add(&x->name, function);
        ms_text_add(&x->name, "::");
    }
    ms_text_add(&x->name, dwarf_diename(v->die));
}

/* Clang leaves nameless a function that it inlined everywhere; its static is "tick.calls". */
static void format_from_symbol(indexer *x, const char *symbol, const char *name)
{
    size_t length = strcspn(symbol, ".");
    ms_text_truncate(&x->name, 0);
    if (ms_starts_with(symbol, "_Z") || !symbol[length])
        ms_format_symbol(&x->name, symbol);
    else
        ms_text_format(&x->name, "%.*s::%s", (int)length, symbol, name);
}

/* DWARF names `limit<long>` just "limit". Only its symbol has the arguments. */
static bool is_template_instance(Dwarf_Die *die, const char *symbol)
{
    if (!ms_starts_with(symbol, "_Z") || symbol[strlen(symbol) - 1] != 'E' ||
        strchr(dwarf_diename(die), '<'))
        return false;
    MS_AUTO(ms_text_free) ms_text name = {0};
    ms_format_symbol(&name, symbol);
    return name.length && name.data[name.length - 1] == '>';
}

static ms_error *give_name(const variable *v, ms_definition *definition, const ms_text *name)
{
    indexer *x = v->indexer;
    named_variable named = {definition};
    ms_die_number(v->die, DW_AT_decl_line, &named.line);
    definition->symbol.file = ms_die_flag(v->die, DW_AT_external) ? NULL : ms_die_file(v->die);
    MS_TRY(ms_keep_text(x->dwarf->arena, name, &definition->symbol.name));
    return MS_APPEND(&x->named, named);
}

/* The symbol at the variable's place, unless another variable has named it. */
static ms_definition *find_symbol(const variable *v)
{
    ms_module_contents *contents = v->indexer->module->contents;
    ms_definition *found = ms_elf_definition_of(contents, v->die, v->place.where, v->place.is_tls);
    if (!found && v->place.is_tls) /* GCC's split DWARF has an address in place of the offset */
        found =
            ms_elf_definition_of(contents, v->die, v->place.where - contents->tls_template, true);
    return found && found->symbol.kind != MS_SYMBOL_FUNCTION && !found->symbol.name ? found : NULL;
}

static ms_error *add_unlisted(const variable *v)
{
    indexer *x = v->indexer;
    const ms_section *section = MS_FIND(&x->module->sections, v->place.where);
    const ms_symbol_spans *spans = &x->module->contents->spans;
    size_t next = MS_SEEK(spans, v->place.where);
    if (v->place.is_tls || !section || !section->range.start)
        return NULL;
    uint64_t end = section->range.end;
    if (next < spans->count)
        end = ms_min(end, spans->items[next].range.start);
    if (end <= v->place.where)
        return NULL;
    const ms_type *type;
    MS_TRY(ms_dwarf_type_of(x->dwarf, v->die, &type));
    if (!type->size || type->size > end - v->place.where)
        return NULL;

    ms_definition *added = ms_arena_alloc(x->dwarf->arena, sizeof *added);
    if (!added)
        return &ms_no_memory;
    added->symbol.range = (ms_range){v->place.where, v->place.where + type->size};
    added->variable = *v->die;
    format_name(v);
    MS_TRY(give_name(v, added, &x->name));
    return MS_APPEND(&x->unlisted, added);
}

static ms_error *trim_redzone(indexer *x, ms_definition *definition)
{
    const ms_type *type;
    MS_TRY(ms_dwarf_type_of(x->dwarf, &definition->variable, &type));
    ms_range *range = &definition->symbol.range;
    const ms_member *last = type->member_count ? &type->members[type->member_count - 1] : NULL;
    if (type->size && type->size < ms_range_size(*range) && (!last || last->type->size))
        range->end = range->start + type->size;
    return NULL;
}

static bool is_vtable(Dwarf_Die *die)
{
    return strstr(dwarf_diename(die), "::{vtable}") != NULL;
}

/* Equal vtables may have been merged, and then say nothing of an object's type. */
static void check_merged_vtables(ms_definition *kept, Dwarf_Die *other)
{
    if (is_vtable(other) && strcmp(dwarf_diename(&kept->variable), dwarf_diename(other)) != 0)
        kept->is_typed = true;
}

/* One of Rust's has no symbol, or one that the optimiser made up: "anon.3a2b.4.llvm.1506". */
static ms_error *add_vtable(const variable *v)
{
    indexer *x = v->indexer;
    const ms_symbol_span *span = MS_FIND(&x->module->contents->spans, v->place.where);
    ms_definition *definition = span ? span->definition : NULL;
    if (!definition)
        return add_unlisted(v);
    if (definition->symbol.range.start != v->place.where ||
        definition->symbol.kind != MS_SYMBOL_DATA)
        return NULL;
    if (definition->variable.addr) {
        check_merged_vtables(definition, v->die);
        return NULL;
    }
    definition->variable = *v->die;
    format_name(v);
    return give_name(v, definition, &x->name);
}

static ms_error *add_whole(const variable *v, bool has_its_type)
{
    indexer *x = v->indexer;
    if (!x->is_c && has_its_type && is_vtable(v->die))
        return add_vtable(v);
    ms_definition *definition = find_symbol(v);
    if (!definition)
        return has_its_type ? add_unlisted(v) : NULL;
    if (has_its_type)
        definition->variable = *v->die;
    definition->is_typed = !has_its_type;
    if (has_its_type && x->has_redzones)
        MS_TRY(trim_redzone(x, definition));
    const char *best = definition->aliases->name;
    if (!ms_die_has_symbol(v->die, best))
        return NULL;
    format_name(v);
    bool lacks_function =
        v->function && !dwarf_diename(v->function) && !dwarf_hasattr(v->die, DW_AT_abstract_origin);
    if (lacks_function || is_template_instance(v->die, best))
        format_from_symbol(x, best, dwarf_diename(v->die));
    return give_name(v, definition, &x->name);
}

static ms_error *add_part(void *context, const ms_text *name, const ms_type *type, uint64_t offset)
{
    const variable *v = context;
    ms_definition *definition = find_symbol(v);
    if (!definition || offset != v->bytes.start || type->size != ms_range_size(v->bytes) ||
        type->size != ms_range_size(definition->symbol.range))
        return NULL;
    definition->type = type;
    definition->is_typed = true;
    return give_name(v, definition, name);
}

static ms_error *add_location(variable *v, const ms_expression *location)
{
    indexer *x = v->indexer;
    const ms_dwarf_machine machine = {.platform = x->module->platform};
    if (ms_expression_is_split(location)) {
        for (ms_dwarf_piece piece = {0}; ms_dwarf_next_piece(location, &piece);) {
            v->place = ms_dwarf_evaluate(&machine, &piece.expression);
            v->bytes = piece.bytes;
            if (!v->place.is_static)
                continue;
            const ms_type *type;
            MS_TRY(ms_dwarf_type_of(x->dwarf, v->die, &type));
            format_name(v);
            MS_TRY(ms_type_visit_parts(type, piece.bytes, &x->name, add_part, v));
        }
        return NULL;
    }
    /* Clang keeps a variable that only ever has two values as one byte, to compute it from. */
    ms_expression address = *location;
    bool is_shrunk = address.count > 2 && (address.ops[1].atom == DW_OP_deref_size ||
                                           address.ops[1].atom == DW_OP_deref);
    if (is_shrunk)
        address.count = 1;
    v->place = ms_dwarf_evaluate(&machine, &address);
    return v->place.is_static ? add_whole(v, !is_shrunk) : NULL;
}

/* Most variables are locals, and their first byte tells so without decoding the expression. */
static bool may_be_static(Dwarf_Attribute *location)
{
    static const uint8_t openings[] = {
        DW_OP_addr,    DW_OP_addrx,  DW_OP_GNU_addr_index,  DW_OP_const4u,
        DW_OP_const8u, DW_OP_constx, DW_OP_GNU_const_index, DW_OP_piece};
    Dwarf_Block block;
    return dwarf_formblock(location, &block) == 0 && block.length &&
           memchr(openings, *block.data, sizeof openings);
}

/* Routines may describe one block differently. The first gives the symbol its type. */
static ms_error *add_common_block(indexer *x, Dwarf_Die *block)
{
    Dwarf_Die first;
    Dwarf_Attribute attribute;
    if (dwarf_child(block, &first) != 0)
        return NULL;
    ms_expression location = ms_expression_at(dwarf_attr(&first, DW_AT_location, &attribute), 0);
    ms_dwarf_location place =
        ms_dwarf_evaluate(&(ms_dwarf_machine){x->module->platform}, &location);
    const ms_symbol_span *span =
        place.is_static && !place.is_tls ? MS_FIND(&x->module->contents->spans, place.where) : NULL;
    ms_definition *definition = span ? span->definition : NULL;
    if (!definition || definition->is_typed || definition->variable.addr ||
        !ms_die_has_symbol(block, definition->aliases->name))
        return NULL;
    MS_TRY(ms_fortran_common_type(x->dwarf, block, definition->symbol.range, &definition->type));
    definition->is_typed = true;
    return NULL;
}

static ms_error *index_die(void *context, Dwarf_Die *die, Dwarf_Die *function, bool *enter)
{
    indexer *x = context;
    int tag = dwarf_tag(die);
    if (tag == DW_TAG_common_block)
        MS_TRY(add_common_block(x, die));
    if (tag != DW_TAG_variable) {
        *enter =
            tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_lexical_block ||
            (tag == DW_TAG_subprogram && (function || !dwarf_hasattr(die, DW_AT_declaration))) ||
            (function && !x->is_c && ms_tag_is_record(tag));
        return NULL;
    }
    Dwarf_Attribute attribute;
    if (dwarf_hasattr(die, DW_AT_declaration) && !dwarf_hasattr(die, DW_AT_location))
        return MS_APPEND(&x->declarations, *die);
    if (!dwarf_attr(die, DW_AT_location, &attribute) || !may_be_static(&attribute) ||
        !dwarf_diename(die))
        return NULL;
    /* From 21 on, Clang gives each vtable a variable, whose name and type say less than its symbol.
     */
    const char *symbol = x->is_c ? NULL : ms_die_linkage_name(die);
    if (symbol && ms_starts_with(symbol, "_ZTV"))
        return NULL;
    ms_expression location = ms_expression_at(&attribute, 0);
    return add_location(&(variable){x, die, function}, &location);
}

static ms_error *list_untyped(indexer *x)
{
    MS_EACH (entry, &x->module->contents->entries) {
        ms_definition *definition = entry->definition;
        if (!definition || !entry->is_global || entry->kind == MS_SYMBOL_FUNCTION ||
            definition->is_typed || definition->variable.addr)
            continue;
        untyped_symbol *symbol = ms_arena_alloc(&x->scratch, sizeof *symbol);
        if (!symbol)
            return &ms_no_memory;
        *symbol = (untyped_symbol){entry->name, definition};
        HASH_ADD_KEYPTR(hh, x->untyped, symbol->name, strlen(symbol->name), symbol);
        MS_TRY(ms_hash_check(&symbol->hh));
    }
    return NULL;
}

/* A library's variable that the linker copied into the program has only a declaration there. */
static ms_error *apply_declarations(indexer *x)
{
    MS_TRY(list_untyped(x));
    MS_EACH (die, &x->declarations) {
        const char *name = ms_die_linkage_name(die);
        untyped_symbol *symbol = NULL;
        if (name || (name = dwarf_diename(die)))
            HASH_FIND_STR(x->untyped, name, symbol);
        if (!symbol || symbol->definition->is_typed)
            continue;
        const ms_type *type;
        MS_TRY(ms_dwarf_type_of(x->dwarf, die, &type));
        if (type->size == ms_range_size(symbol->definition->symbol.range)) {
            symbol->definition->type = type;
            symbol->definition->is_typed = true;
        }
    }
    return NULL;
}

static int compare_names(const ms_symbol *a, const ms_symbol *b)
{
    int order = strcmp(a->name, b->name);
    return order ? order : strcmp(a->file ? a->file : "", b->file ? b->file : "");
}

static int compare_named(const void *left, const void *right)
{
    const named_variable *a = left, *b = right;
    int order = compare_names(&a->definition->symbol, &b->definition->symbol);
    if (!order)
        order = MS_ORDER(a->line, b->line);
    return order ? order : ms_range_compare(a->definition, b->definition);
}

/* Statics of one name in one function are numbered in source order: "calls", "calls#2". */
static ms_error *number_namesakes(indexer *x)
{
    MS_SORT(&x->named, compare_named);
    const ms_symbol *first = NULL;
    uint64_t previous = 0;
    unsigned number = 0;
    MS_EACH (named, &x->named) {
        ms_symbol *symbol = &named->definition->symbol;
        if (!first || compare_names(first, symbol) != 0) {
            first = symbol;
            number = 1;
        } else if ((number += symbol->range.start != previous) > 1) {
            const char *name = ms_arena_format(x->dwarf->arena, "%s#%u", symbol->name, number);
            if (!name)
                return &ms_no_memory;
            symbol->name = name;
        }
        previous = symbol->range.start;
    }
    return NULL;
}

static int compare_unlisted(const void *a, const void *b)
{
    return ms_range_compare(*(ms_definition *const *)a, *(ms_definition *const *)b);
}

static ms_error *adopt_unlisted(indexer *x)
{
    MS_SORT(&x->unlisted, compare_unlisted);
    ms_definition *kept = NULL;
    MS_EACH (added, &x->unlisted) {
        if (!kept || kept->symbol.range.start != (*added)->symbol.range.start)
            kept = *added;
        else
            check_merged_vtables(kept, &(*added)->variable);
        if (added == x->unlisted.items || compare_unlisted(added - 1, added) != 0)
            MS_TRY(MS_APPEND(&x->module->contents->definitions, *added));
    }
    return x->unlisted.count || x->has_redzones ? ms_elf_build_spans(x->module->contents) : NULL;
}

ms_error *ms_elf_load_variables(ms_module *module)
{
    if (module->contents->tried.variables)
        return NULL;
    module->contents->tried.variables = true;
    MS_TRY(ms_elf_load_definitions(module));
    MS_AUTO(free_indexer) indexer x = {.module = module};
    MS_TRY(ms_dwarf_of(module, &x.dwarf));
    if (!x.dwarf)
        return NULL;
    ms_range unused;
    x.has_redzones = ms_module_imports(module, "__asan_init") ||
                     ms_module_linkage_symbol(module, "__asan_init", &unused);
    MS_TRY(ms_dwarf_load_units(x.dwarf));
    for (ms_unit *unit = x.dwarf->units; unit; unit = unit->hh.next) {
        x.is_c = ms_language_is_c(unit->language);
        if (dwarf_tag(&unit->die) != DW_TAG_type_unit)
            MS_TRY(ms_die_walk(&unit->die, index_die, &x));
    }
    MS_TRY(apply_declarations(&x));
    MS_TRY(number_namesakes(&x));
    /* Another module that was asked for a type may have searched this one meanwhile. */
    module->contents->names.is_built = false;
    return adopt_unlisted(&x);
}

/* An initialiser may give a flexible array member elements, which only the symbol's size shows. */
static ms_error *fill_flexible_array(ms_types *types, uint64_t size, const ms_type **type)
{
    ms_type filled = **type;
    *type = NULL;
    if (filled.kind != MS_TYPE_STRUCT || !filled.member_count || filled.size > size)
        return NULL;
    ms_member last = filled.members[filled.member_count - 1];
    if (last.type->kind != MS_TYPE_ARRAY || last.type->count || !last.type->element->size)
        return NULL;
    /* GCC adds the elements' size to the struct's, tail padding and all; Clang does not. */
    uint64_t count = (size - last.offset) / last.type->element->size;
    MS_TRY(ms_types_array_of(types, last.type->element, count, &last.type));
    ms_member *members =
        ms_arena_copy(ms_types_arena(types), filled.members, filled.member_count * sizeof last);
    if (!members)
        return &ms_no_memory;
    members[filled.member_count - 1] = last;
    filled.members = members;
    filled.size = size;
    filled.canonical = NULL;
    return ms_types_add(types, &filled, type);
}

ms_error *ms_module_symbol_type(ms_module *module, const ms_symbol *symbol, const ms_type **out)
{
    ms_definition *definition = (ms_definition *)symbol;
    *out = NULL;
    if (!definition->is_typed && definition->variable.addr) {
        const ms_type *type;
        MS_TRY(ms_dwarf_type_of(module->contents->dwarf, &definition->variable, &type));
        MS_TRY(ms_fortran_type_static(module->contents->dwarf, &definition->variable,
                                      symbol->range.start, &type));
        if (type->size != ms_range_size(symbol->range))
            MS_TRY(
                fill_flexible_array(module->contents->types, ms_range_size(symbol->range), &type));
        definition->type = type;
        definition->is_typed = true;
    } else if (!definition->is_typed) {
        MS_TRY(ms_elf_type_of_copy(module, definition, &definition->type));
        definition->is_typed = definition->type != NULL;
    }
    *out = definition->type;
    return NULL;
}
