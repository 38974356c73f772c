/* Call frame information: where a frame's CFA is, and whether its frame base is set up yet. */
#include "core/elf/dwarf/scope.h"

enum {
    ROW_LIMIT = 256,
};

/* One row of the table: the CFA is `base` plus `offset`, or a longer expression if `base` is -1. */
typedef struct {
    ms_range range;
    int64_t base;
    uint64_t offset;
} cfa_rule;

static void load_frames(ms_dwarf *dwarf)
{
    const ms_module_contents *contents = dwarf->module->contents;
    if (!dwarf->tried.frames && contents->file_type != ET_REL &&
        ms_elf_reader_open(&contents->source, &dwarf->frames_reader)) {
        dwarf->frames = dwarf_getcfi_elf(dwarf->frames_reader.elf);
        if (!ms_elf_reader_finish(&dwarf->frames_reader))
            dwarf_cfi_end(MS_TAKE(dwarf->frames));
    }
    dwarf->tried.frames = true;
}

/* The caller frees the row, and with it `cfa`'s operations. Null if there is none. */
static Dwarf_Frame *find_row(ms_dwarf *dwarf, uint64_t pc, cfa_rule *rule, ms_expression *cfa)
{
    Dwarf_Frame *row = NULL;
    if (dwarf_cfi_addrframe(dwarf->frames, pc, &row) != 0 &&
        dwarf_cfi_addrframe(dwarf_getcfi(dwarf->main), pc, &row) != 0)
        return NULL;
    if (dwarf_frame_info(row, &rule->range.start, &rule->range.end, NULL) < 0 ||
        dwarf_frame_cfa(row, &cfa->ops, &cfa->count) != 0 || !cfa->count) {
        free(row);
        return NULL;
    }
    bool is_simple = cfa->count == 1 && cfa->ops->atom == DW_OP_bregx;
    rule->base = is_simple ? (int64_t)cfa->ops->number : -1;
    rule->offset = cfa->ops->number2;
    return row;
}

/* The rule that covers the most code, which is that of the function's body. */
static cfa_rule find_body_rule(ms_dwarf *dwarf, Dwarf_Die *function, cfa_rule best)
{
    Dwarf_Addr pc, end;
    if (dwarf_lowpc(function, &pc) != 0 || dwarf_highpc(function, &end) != 0)
        return best;
    for (int rows = 0; pc < end && rows < ROW_LIMIT; rows++) {
        cfa_rule rule;
        ms_expression unused;
        MS_AUTO_FREE Dwarf_Frame *row = find_row(dwarf, pc, &rule, &unused);
        if (!row || rule.range.end <= pc)
            break;
        rule.range.start = pc; /* libdw gives a wrong start after DW_CFA_restore_state */
        if (ms_range_size(rule.range) > ms_range_size(best.range))
            best = rule;
        pc = rule.range.end;
    }
    return best;
}

/*
 * Clang names a register as the frame base for the whole function, but in the prologue and the
 * epilogue that register belongs to the caller, and so would every variable's address.
 */
static bool is_set_up(ms_dwarf *dwarf, Dwarf_Die *function, const Dwarf_Op *base, cfa_rule now)
{
    int stack_pointer = ms_arch_of(dwarf->module->platform)->stack_pointer;
    if (base->atom < DW_OP_reg0 || base->atom > DW_OP_reg31 || now.base != stack_pointer)
        return true;
    now.range = (ms_range){0};
    cfa_rule body = find_body_rule(dwarf, function, now);
    return body.base == stack_pointer && now.offset >= body.offset;
}

ms_error *ms_dwarf_describe_frame(ms_dwarf *dwarf, Dwarf_Die *function, ms_dwarf_scope *scope)
{
    Dwarf_Attribute attribute;
    scope->frame_base =
        ms_expression_at(dwarf_attr(function, DW_AT_frame_base, &attribute), scope->pc);
    load_frames(dwarf);
    cfa_rule rule;
    ms_expression cfa = {0};
    MS_AUTO_FREE Dwarf_Frame *row = find_row(dwarf, scope->pc, &rule, &cfa);
    if (!row)
        return NULL;
    if (!(cfa.ops = ms_arena_copy(dwarf->arena, cfa.ops, cfa.count * sizeof *cfa.ops)))
        return &ms_no_memory;
    scope->cfa = cfa;
    if (scope->frame_base.count == 1 && !is_set_up(dwarf, function, scope->frame_base.ops, rule))
        scope->frame_base.count = 0;
    return NULL;
}
