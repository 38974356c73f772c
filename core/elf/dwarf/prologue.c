/* Where a function's prologue ends. */
#include "core/elf/dwarf/fortran.h"

static uint64_t row_address(Dwarf_Lines *lines, size_t index)
{
    Dwarf_Addr address = UINT64_MAX;
    dwarf_lineaddr(dwarf_onesrcline(lines, index), &address);
    return address;
}

size_t ms_line_rows_seek(Dwarf_Lines *rows, size_t count, uint64_t address)
{
    size_t first = 0;
    for (size_t high = count; first < high;) {
        size_t middle = first + (high - first) / 2;
        if (row_address(rows, middle) < address)
            first = middle + 1;
        else
            high = middle;
    }
    return first;
}

/* Clang marks the place. GCC does not, but starts the function's second row there. */
static uint64_t find_body(Dwarf_Die *function, Dwarf_Lines *lines, size_t count, uint64_t entry)
{
    uint64_t second = entry;
    for (size_t i = ms_line_rows_seek(lines, count, entry), seen = 0; i < count; i++) {
        uint64_t address = row_address(lines, i);
        bool ends_sequence = false, ends_prologue = false;
        if (dwarf_haspc(function, address) <= 0 || (!seen && address != entry))
            break;
        dwarf_lineendsequence(dwarf_onesrcline(lines, i), &ends_sequence);
        dwarf_lineprologueend(dwarf_onesrcline(lines, i), &ends_prologue);
        if (ends_prologue)
            return address;
        if (!ends_sequence && ++seen == 2)
            second = address;
    }
    return second;
}

uint64_t ms_module_body_start(ms_module *module, uint64_t entry)
{
    ms_dwarf *dwarf;
    Dwarf_Die function = {0}, root;
    ms_error_free(ms_dwarf_of(module, &dwarf));
    if (dwarf)
        ms_error_free(ms_dwarf_function_at(dwarf, entry, &function));
    Dwarf_Lines *lines;
    size_t count;
    if (!function.addr || !dwarf_diecu(&function, &root, NULL, NULL) ||
        dwarf_getsrclines(&root, &lines, &count) != 0)
        return entry;
    uint64_t ready =
        ms_die_is_fortran(dwarf, &function) ? ms_fortran_bounds_ready(dwarf, &function) : 0;
    return ready ? ready : find_body(&function, lines, count, entry);
}
