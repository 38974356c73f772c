/* PowerPC, of 32 and 64 bits. Its long double is a pair of doubles, which is not decoded. */
#include "core/arch/internal.h"

const ms_arch ms_arch_powerpc = {
    .machine = EM_PPC,
    .debugger_names = {"powerpc", "rs6000"},
    .char_is_unsigned = true,
    .banks = {{{0, 32}, .prefix = "r"}},
    .preserved = {{1, 2}, {13, 19}},
    .stack_pointer = 1,
    .glibc = {.malloc_alignment = 16},
};

const ms_arch ms_arch_powerpc64 = {
    .machine = EM_PPC64,
    .debugger_names = {"powerpc64", "ppc64", "powerpc:common64"},
    .char_is_unsigned = true,
    .banks = {{{0, 32}, .prefix = "r"}},
    .preserved = {{1, 2}, {13, 19}},
    .stack_pointer = 1,
    .red_zone = 288,
    .absolute_relocations = {R_PPC64_ADDR32, R_PPC64_ADDR64},
};
