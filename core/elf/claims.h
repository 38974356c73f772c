/*
 * Private to core/elf: the addresses that each compilation unit claims in DWARF. A claim can be
 * stale, since a linker leaves the debug info of what it discarded behind, at address 0.
 */
#pragma once

#include "core/elf/dwarf.h"
#include "core/elf/ownership.h"

/* A function or variable that starts here. */
typedef struct ms_claim {
    uint64_t address; /* or an offset into the thread-local block */
    bool is_tls;
    uint32_t source;
    Dwarf_Die die;
} ms_claim;

typedef struct ms_code_claim {
    ms_range range;
    uint32_t source;
} ms_code_claim;

typedef struct ms_claims {
    MS_ARRAY(ms_claim) starts;
    MS_ARRAY(ms_code_claim) code; /* sorted and disjoint */
} ms_claims;

/* Appends the compilation units to `ownership`. Damaged DWARF means fewer claims. */
ms_error *ms_claims_read(ms_dwarf *dwarf, ms_work *work, ms_ownership *ownership, ms_claims *out);
void ms_claims_free(ms_claims *claims);

/* The source of what starts at `address`. With a `symbol`, only a claim of that name counts. */
uint32_t ms_claims_find(const ms_claims *claims, uint64_t address, bool is_tls, const char *symbol);
