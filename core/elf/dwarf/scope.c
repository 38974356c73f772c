#include "core/elf/dwarf/scope.h"

#include "core/elf/dwarf/die_types.h"
#include "core/elf/dwarf/fortran.h"
#include "core/elf/source_names.h"

enum {
    PART_LIMIT = 256, /* for one variable */
};

typedef struct {
    ms_dwarf *dwarf;
    ms_dwarf_scope *scope;
    ms_dwarf_variable whole; /* the variable being added */
    ms_dwarf_piece piece;    /* and the piece of it */
    size_t parts;
} collector;

void ms_dwarf_forget_scopes(ms_dwarf *dwarf)
{
    for (ms_dwarf_scope *scope = dwarf->scopes; scope; scope = scope->hh.next) {
        ms_array_free(&scope->functions);
        ms_array_free(&scope->slots);
    }
    HASH_CLEAR(hh, dwarf->scopes);
}

static void read_constant(ms_platform platform, Dwarf_Die *die, ms_local *local)
{
    Dwarf_Attribute value;
    Dwarf_Block block;
    uint64_t size = local->type->size;
    if (!size || size > sizeof local->where ||
        !dwarf_attr_integrate(die, DW_AT_const_value, &value))
        return;
    if (dwarf_formudata(&value, &local->where) == 0)
        local->where &= UINT64_MAX >> (64 - 8 * size);
    else if (dwarf_formblock(&value, &block) == 0 && block.length == size)
        local->where = ms_decode_unsigned(platform, block.data, size);
    else
        return;
    local->place = MS_LOCAL_VALUE;
}

static ms_error *add_part(void *context, const ms_text *name, const ms_type *type, uint64_t offset)
{
    collector *c = context;
    if (c->parts++ >= PART_LIMIT)
        return &ms_stop;
    ms_dwarf_variable part = c->whole;
    part.local.type = type;
    part.location = c->piece.expression;
    part.piece_size = ms_range_size(c->piece.bytes);
    part.piece_offset = offset - c->piece.bytes.start;
    MS_TRY(ms_keep_text(c->dwarf->arena, name, &part.local.name));
    return MS_APPEND(&c->scope->slots, part);
}

static ms_error *add_parts(collector *c)
{
    MS_AUTO(ms_text_free) ms_text name = {0};
    ms_text_add(&name, c->whole.local.name);
    for (c->piece = (ms_dwarf_piece){0}; ms_dwarf_next_piece(&c->whole.location, &c->piece);)
        MS_TRY(ms_type_visit_parts(c->whole.local.type, c->piece.bytes, &name, add_part, c));
    return NULL;
}

static bool is_variable(Dwarf_Die *die)
{
    int tag = dwarf_tag(die);
    return (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) &&
           !dwarf_hasattr(die, DW_AT_declaration);
}

static ms_error *add_variable(collector *c, Dwarf_Die *die, uint32_t function)
{
    const char *name = dwarf_diename(die);
    if (!name || ms_starts_with(name, "__vla_expr"))
        return NULL;
    /* GNU Fortran's ".name" is the length of `name`, and is spelled here as a component's is. */
    if (c->scope->is_fortran && *name == '.' &&
        !(name = ms_arena_format(c->dwarf->arena, "_%s_length", name + 1)))
        return &ms_no_memory;
    ms_dwarf_variable *slot = &c->whole;
    Dwarf_Attribute location;
    *slot = (ms_dwarf_variable){
        .local = {.name = name, .place = MS_LOCAL_UNAVAILABLE, .function = function},
        .die = *die,
        .location = ms_expression_at(dwarf_attr(die, DW_AT_location, &location), c->scope->pc),
        .has_variable_length = ms_die_has_variable_length(c->dwarf, die)};
    slot->local.is_parameter = dwarf_tag(die) == DW_TAG_formal_parameter;
    /* A static's location is on the abstract instance of a function that was also inlined. */
    if (!dwarf_hasattr(die, DW_AT_location))
        slot->location =
            ms_expression_at(dwarf_attr_integrate(die, DW_AT_location, &location), c->scope->pc);
    MS_TRY(ms_dwarf_type_of(c->dwarf, die, &slot->local.type));
    if (!slot->location.count)
        read_constant(c->dwarf->module->platform, die, &slot->local);
    c->parts = 0;
    if (ms_expression_is_split(&slot->location) && !slot->local.type->descriptor)
        MS_TRY(ms_error_except(add_parts(c), MS_ERROR_STOP));
    return c->parts ? NULL : MS_APPEND(&c->scope->slots, *slot);
}

static bool has_instance(const collector *c, uint32_t function, Dwarf_Die *abstract)
{
    MS_EACH (slot, &c->scope->slots) {
        if (slot->local.function != function)
            continue;
        Dwarf_Die origin = slot->die;
        for (int n = 0;
             n < MS_DIE_CHAIN_LIMIT && ms_die_follow(&origin, DW_AT_abstract_origin, &origin);
             n++) {
            if (origin.addr == abstract->addr)
                return true;
        }
    }
    return false;
}

/* A block without addresses, or a parameter pack, only groups variables of the block around it. */
static bool is_grouping(Dwarf_Die *die)
{
    int tag = dwarf_tag(die);
    return tag == DW_TAG_GNU_formal_parameter_pack ||
           (tag == DW_TAG_lexical_block && !dwarf_hasattr(die, DW_AT_low_pc) &&
            !dwarf_hasattr(die, DW_AT_ranges));
}

static ms_error *add_variables(collector *c, Dwarf_Die *block, uint32_t function)
{
    Dwarf_Die child, member, origin;
    MS_EACH_CHILD(&child, block)
    {
        if (is_variable(&child))
            MS_TRY(add_variable(c, &child, function));
        if (dwarf_tag(&child) != DW_TAG_GNU_formal_parameter_pack &&
            dwarf_tag(&child) != DW_TAG_common_block)
            continue;
        MS_EACH_CHILD(&member, &child)
        MS_TRY(add_variable(c, &member, function));
    }
    /* Statics, and variables that were optimised away, may be in the abstract instance alone. */
    if (!ms_die_follow(block, DW_AT_abstract_origin, &origin))
        return NULL;
    MS_EACH_CHILD(&child, &origin)
    {
        if (is_variable(&child) && !has_instance(c, function, &child))
            MS_TRY(add_variable(c, &child, function));
    }
    return NULL;
}

static ms_error *add_function(collector *c, Dwarf_Die *function)
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    const char *name, *linkage = ms_die_linkage_name(function);
    if (!dwarf_diename(function) && linkage)
        ms_format_symbol(&text, linkage);
    /* rustc puts a trait's method in "{impl#3}", and only its symbol says of which type. */
    else if (!linkage || !ms_format_rust_symbol(&text, linkage))
        ms_die_add_qualified_name(c->dwarf, function, &text);
    MS_TRY(ms_keep_text(c->dwarf->arena, &text, &name));
    return MS_APPEND(&c->scope->functions, name);
}

static bool find_inner_block(Dwarf_Die *block, uint64_t pc, Dwarf_Die *out, int depth)
{
    Dwarf_Die child;
    MS_EACH_CHILD(&child, block)
    {
        int tag = dwarf_tag(&child);
        if (is_grouping(&child)) {
            if (depth < MS_DIE_CHAIN_LIMIT && find_inner_block(&child, pc, out, depth + 1))
                return true;
        } else if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine ||
                    tag == DW_TAG_try_block || tag == DW_TAG_catch_block) &&
                   dwarf_haspc(&child, pc) > 0) {
            *out = child;
            return true;
        }
    }
    return false;
}

static ms_error *add_block(collector *c, Dwarf_Die *block, int depth)
{
    if (depth == 0 || dwarf_tag(block) == DW_TAG_inlined_subroutine)
        MS_TRY(add_function(c, block));
    uint32_t function = (uint32_t)c->scope->functions.count - 1;
    Dwarf_Die inner;
    if (depth == MS_DIE_CHAIN_LIMIT)
        c->scope->is_complete = false;
    else if (find_inner_block(block, c->scope->pc, &inner, 0))
        MS_TRY(add_block(c, &inner, depth + 1));
    return add_variables(c, block, function);
}

/* -g1 and -gline-tables-only describe functions, but no type and so no local. */
static bool describes_locals(Dwarf_Die *function)
{
    if (dwarf_hasattr_integrate(function, DW_AT_type) ||
        dwarf_hasattr_integrate(function, DW_AT_prototyped))
        return true;
    Dwarf_Die origin = *function, unit, child;
    ms_die_follow(function, DW_AT_abstract_origin, &origin);
    if (!dwarf_diecu(&origin, &unit, NULL, NULL))
        return false;
    MS_EACH_CHILD(&child, &unit)
    {
        if (dwarf_tag(&child) == DW_TAG_base_type || dwarf_tag(&child) == DW_TAG_imported_unit)
            return true;
    }
    return false;
}

ms_error *ms_dwarf_scope_at(ms_dwarf *dwarf, uint64_t pc, const ms_dwarf_scope **out)
{
    ms_dwarf_scope *scope;
    HASH_FIND(hh, dwarf->scopes, &pc, sizeof pc, scope);
    *out = scope;
    if (scope)
        return NULL;
    if (!(*out = scope = ms_arena_alloc(dwarf->arena, sizeof *scope)))
        return &ms_no_memory;
    scope->pc = pc;
    HASH_ADD(hh, dwarf->scopes, pc, sizeof pc, scope);
    MS_TRY(ms_hash_check(&scope->hh));

    Dwarf_Die function;
    MS_TRY(ms_dwarf_function_at(dwarf, pc, &function));
    if (!function.addr)
        return NULL;
    scope->file = ms_die_file(&function);
    scope->is_complete = describes_locals(&function);
    MS_TRY(ms_dwarf_describe_frame(dwarf, &function, scope));
    if ((scope->is_fortran = ms_die_is_fortran(dwarf, &function)))
        MS_TRY(ms_fortran_describe_scope(dwarf, &function, scope));
    return add_block(&(collector){.dwarf = dwarf, .scope = scope}, &function, 0);
}
