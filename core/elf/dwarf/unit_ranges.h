/*
 * Private to core/elf: the addresses that DWARF gives to each compilation unit. An entry can be
 * stale, since a linker leaves the debug info of what it discarded behind, at address 0.
 */
#pragma once

#include "core/elf/dwarf/dwarf.h"
#include "core/elf/ownership.h"

/* A function or variable that starts here. */
typedef struct ms_unit_start {
    uint64_t address; /* or an offset into the thread-local block */
    bool is_tls;
    uint32_t source;
    Dwarf_Die die;
} ms_unit_start;

typedef struct ms_unit_code {
    ms_range range;
    uint32_t source;
} ms_unit_code;

typedef struct ms_unit_ranges {
    MS_ARRAY(ms_unit_start) starts;
    MS_ARRAY(ms_unit_code) code; /* sorted and disjoint */
} ms_unit_ranges;

/* Appends the compilation units to `ownership`. Damaged DWARF means fewer entries. */
ms_error *ms_unit_ranges_read(ms_dwarf *dwarf, ms_work *work, ms_ownership *ownership,
                              ms_unit_ranges *out);
void ms_unit_ranges_free(ms_unit_ranges *unit_ranges);

/* The source of what starts at `address`. With a `symbol`, only an entry of that name counts. */
uint32_t ms_unit_ranges_find(const ms_unit_ranges *unit_ranges, uint64_t address, bool is_tls,
                             const char *symbol);
