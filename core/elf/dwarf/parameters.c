#include "core/elf/dwarf/parameters.h"

#include "core/elf/dwarf/die_types.h"
#include "core/elf/dwarf/scope.h"

static ms_error *add_parameters(ms_dwarf *dwarf, Dwarf_Die *function, ms_locals *out)
{
    Dwarf_Die child;
    MS_EACH_CHILD(&child, function)
    {
        if (dwarf_tag(&child) != DW_TAG_formal_parameter)
            continue;
        const char *name = dwarf_diename(&child);
        ms_local parameter = {
            .name = name ? name : "", .place = MS_LOCAL_UNAVAILABLE, .is_parameter = true};
        MS_TRY(ms_dwarf_type_of(dwarf, &child, &parameter.type));
        MS_TRY(MS_APPEND(&out->variables, parameter));
    }
    return NULL;
}

ms_error *ms_module_parameters(ms_module *module, uint64_t pc, const char *function, ms_locals *out)
{
    ms_dwarf *dwarf;
    Dwarf_Die around = {0}, unit, child;
    MS_TRY(ms_dwarf_of(module, &dwarf));
    if (dwarf)
        MS_TRY(ms_dwarf_function_at(dwarf, pc, &around));
    if (!around.addr || !dwarf_diecu(&around, &unit, NULL, NULL))
        return NULL;
    MS_EACH_CHILD(&child, &unit)
    {
        /* An instance of an inlined function may have lost parameters that its origin has. */
        if (dwarf_tag(&child) != DW_TAG_subprogram || !dwarf_hasattr(&child, DW_AT_name))
            continue;
        const char *name = dwarf_diename(&child);
        if (name && strcmp(name, function) == 0)
            return add_parameters(dwarf, &child, out);
    }
    return NULL;
}
