/* MIPS. Only its ELF files are known. */
#include "core/arch/internal.h"

const ms_arch ms_arch_mips = {
    .machine = EM_MIPS,
    .long_double = MS_FLOAT_QUAD,
    .stack_pointer = -1,
    .has_odd_function_symbols = true, /* MIPS16 and microMIPS */
};
