#include "core/elf/dwarf/unit_ranges.h"

#include "core/base/scope.h"

enum {
    NESTING_LIMIT = 64,
};

typedef struct unit {
    Dwarf_Die die;
    uint32_t source;
} unit;

typedef struct reader {
    ms_ownership *ownership;
    ms_unit_ranges *unit_ranges;
    MS_ARRAY(unit) units; /* by where their entries are in memory */
} reader;

void ms_unit_ranges_free(ms_unit_ranges *unit_ranges)
{
    ms_array_free(&unit_ranges->starts);
    ms_array_free(&unit_ranges->code);
}

static const char *string_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static int compare_units(const void *left, const void *right)
{
    return MS_ORDER((uintptr_t)((const unit *)left)->die.addr,
                    (uintptr_t)((const unit *)right)->die.addr);
}

/* What link-time optimisation emits points back at the unit that it was written in. */
static uint32_t origin_of(const reader *state, Dwarf_Die *die, uint32_t fallback)
{
    Dwarf_Die origin = *die;
    Dwarf_Attribute attribute;
    for (int step = 0; step < NESTING_LIMIT; step++) {
        unit key;
        if (!dwarf_formref_die(dwarf_attr(&origin, DW_AT_abstract_origin, &attribute), &origin) ||
            !dwarf_diecu(&origin, &key.die, NULL, NULL))
            break;
        const unit *found =
            bsearch(&key, state->units.items, state->units.count, sizeof key, compare_units);
        if (found && !state->ownership->sources.items[found->source].is_lto)
            return found->source;
    }
    return fallback;
}

static ms_error *add_start(reader *state, Dwarf_Die *die, uint32_t source, uint64_t address,
                           bool is_tls)
{
    if (state->ownership->sources.items[source].is_lto)
        source = origin_of(state, die, source);
    return MS_APPEND(&state->unit_ranges->starts, (ms_unit_start){address, is_tls, source, *die});
}

static ms_error *add_function(reader *state, Dwarf_Die *die, uint32_t source)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        MS_TRY(add_start(state, die, source, start, false));
    return NULL;
}

static bool read_operand(Dwarf_Attribute *location, const Dwarf_Op *operation, uint64_t *out)
{
    Dwarf_Attribute indexed;
    switch (operation->atom) {
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
        return !dwarf_getlocation_attr(location, operation, &indexed) &&
               !dwarf_formaddr(&indexed, out);
    case DW_OP_constx:
    case DW_OP_GNU_const_index:
        return !dwarf_getlocation_attr(location, operation, &indexed) &&
               !dwarf_formudata(&indexed, out);
    default:
        *out = operation->number;
        return true;
    }
}

static bool is_address(uint8_t atom)
{
    return atom == DW_OP_addr || atom == DW_OP_addrx || atom == DW_OP_GNU_addr_index;
}

static bool is_constant(uint8_t atom)
{
    return atom == DW_OP_const4u || atom == DW_OP_const8u || atom == DW_OP_constx ||
           atom == DW_OP_GNU_const_index;
}

static ms_error *add_variable(reader *state, Dwarf_Die *die, uint32_t source)
{
    Dwarf_Attribute location;
    Dwarf_Block block;
    /* Most are locals, and a look at the first byte is far cheaper than decoding. */
    if (!dwarf_attr(die, DW_AT_location, &location) || location.form == DW_FORM_sec_offset ||
        dwarf_formblock(&location, &block) || !block.length ||
        !(is_address(block.data[0]) || is_constant(block.data[0])))
        return NULL;
    Dwarf_Op *steps;
    size_t count;
    uint64_t address;
    if (dwarf_getlocation(&location, &steps, &count) || count < 1 || count > 2 ||
        !read_operand(&location, steps, &address))
        return NULL;
    uint8_t last = steps[count - 1].atom;
    if (last == DW_OP_form_tls_address || last == DW_OP_GNU_push_tls_address)
        return add_start(state, die, source, address, true);
    /* Clang merges globals, and places each at an offset from the first. */
    if (is_address(steps[0].atom) && (count == 1 || last == DW_OP_plus_uconst))
        return add_start(state, die, source, address + (count == 2 ? steps[1].number : 0), false);
    return NULL;
}

static ms_error *walk(reader *state, Dwarf_Die *parent, uint32_t source, int depth)
{
    Dwarf_Die die;
    for (int end = depth < NESTING_LIMIT ? dwarf_child(parent, &die) : 1; !end;
         end = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_variable)
            MS_TRY(add_variable(state, &die, source));
        if (tag == DW_TAG_subprogram && dwarf_hasattr(&die, DW_AT_declaration))
            continue;
        if (tag == DW_TAG_subprogram)
            MS_TRY(add_function(state, &die, source));
        if (tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block || tag == DW_TAG_namespace ||
            tag == DW_TAG_module)
            MS_TRY(walk(state, &die, source, depth + 1));
    }
    return NULL;
}

static ms_error *add_code(reader *state, Dwarf_Die *die, uint32_t source)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start > 1 && end > start)
            MS_TRY(MS_APPEND(&state->unit_ranges->code, (ms_unit_code){{start, end}, source}));
    return NULL;
}

static ms_error *list_units(reader *state, ms_dwarf *dwarf)
{
    Dwarf_Die die;
    uint8_t type;
    for (Dwarf_CU *at = NULL; !dwarf_get_units(dwarf->main, at, &at, NULL, &type, &die, NULL);) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        ms_unit *opened;
        MS_TRY(ms_dwarf_open_unit(dwarf, &die, &opened));
        Dwarf_Die *full = &opened->die;
        const char *name = string_of(full, DW_AT_name),
                   *directory = string_of(&die, DW_AT_comp_dir);
        if (!name || !*name)
            continue;
        ms_source source = {name, directory ? directory : "", strstr(name, "<artificial>") != NULL};
        uint32_t index = (uint32_t)state->ownership->sources.count;
        MS_TRY(MS_APPEND(&state->ownership->sources, source));
        MS_TRY(MS_APPEND(&state->units, (unit){*full, index}));
        MS_TRY(add_code(state, &die, index));
    }
    MS_SORT(&state->units, compare_units);
    return NULL;
}

/* Where several units define an inline function, the first is the one that the linker kept. */
static int compare_starts(const void *left, const void *right)
{
    const ms_unit_start *a = left, *b = right;
    return a->address != b->address ? MS_ORDER(a->address, b->address)
                                    : MS_ORDER(a->source, b->source);
}

static int compare_code(const void *left, const void *right)
{
    const ms_unit_code *a = left, *b = right;
    int order = ms_range_compare(a, b);
    return order ? order : MS_ORDER(a->source, b->source);
}

static void make_disjoint(ms_unit_ranges *unit_ranges)
{
    MS_SORT(&unit_ranges->code, compare_code);
    size_t kept = 0;
    uint64_t end = 0;
    MS_EACH (code, &unit_ranges->code) {
        if (code->range.end <= end)
            continue;
        code->range.start = ms_max(code->range.start, end);
        end = code->range.end;
        unit_ranges->code.items[kept++] = *code;
    }
    unit_ranges->code.count = kept;
}

ms_error *ms_unit_ranges_read(ms_dwarf *dwarf, ms_work *work, ms_ownership *ownership,
                              ms_unit_ranges *out)
{
    reader state = {ownership, out};
    ms_error *error = list_units(&state, dwarf);
    for (size_t i = 0; !error && i < state.units.count; i++) {
        error = ms_work_poll(work);
        if (!error)
            error = walk(&state, &state.units.items[i].die, state.units.items[i].source, 0);
    }
    ms_array_free(&state.units);
    MS_SORT(&out->starts, compare_starts);
    make_disjoint(out);
    return error;
}

uint32_t ms_unit_ranges_find(const ms_unit_ranges *unit_ranges, uint64_t address, bool is_tls,
                             const char *symbol)
{
    const ms_unit_start *starts = unit_ranges->starts.items;
    size_t low = 0;
    for (size_t high = unit_ranges->starts.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (starts[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < unit_ranges->starts.count && starts[low].address == address; low++) {
        Dwarf_Die die = starts[low].die;
        if (starts[low].is_tls == is_tls && (!symbol || ms_die_has_symbol(&die, symbol)))
            return starts[low].source;
    }
    return MS_UNKNOWN_SOURCE;
}
