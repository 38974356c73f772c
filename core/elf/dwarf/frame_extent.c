#include "core/elf/dwarf/frame_extent.h"

#include "core/elf/dwarf/scope.h"

static uint64_t evaluate(const ms_dwarf_machine *machine, const ms_expression *expression)
{
    ms_dwarf_location place = ms_dwarf_evaluate(machine, expression);
    return place.kind == MS_LOCAL_UNAVAILABLE ? 0 : place.where;
}

static uint64_t find_lowest_local(ms_dwarf_machine *machine, const ms_dwarf_scope *scope)
{
    uint64_t lowest = 0;
    MS_EACH (slot, &scope->slots) {
        if (slot->location.count != 1 || slot->location.ops->atom != DW_OP_fbreg)
            continue;
        if (!machine->frame_base)
            machine->frame_base = evaluate(machine, &scope->frame_base);
        uint64_t address = evaluate(machine, &slot->location);
        lowest = lowest && lowest < address ? lowest : address;
    }
    return lowest;
}

ms_error *ms_module_frame_extent(ms_module *module, const ms_frame_state *frame,
                                 ms_frame_extent *out)
{
    *out = (ms_frame_extent){0};
    ms_dwarf *dwarf;
    const ms_dwarf_scope *scope;
    MS_TRY(ms_dwarf_of(module, &dwarf));
    if (!dwarf)
        return NULL;
    MS_TRY(ms_dwarf_scope_at(dwarf, frame->pc - frame->bias, &scope));
    ms_dwarf_machine machine = {.platform = module->platform, .frame = frame};
    out->cfa = evaluate(&machine, &scope->cfa);
    out->follows_sp =
        out->cfa && scope->cfa.count == 1 && scope->cfa.ops->atom == DW_OP_bregx &&
        (int64_t)scope->cfa.ops->number == ms_arch_of(module->platform)->stack_pointer;
    machine.cfa = out->cfa ? out->cfa : frame->cfa;
    out->lowest_local = find_lowest_local(&machine, scope);
    return NULL;
}
