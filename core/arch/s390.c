/* IBM Z. Only its C types are known. */
#include "core/arch/internal.h"

const ms_arch ms_arch_s390 = {
    .machine = EM_S390,
    .debugger_names = {"s390"},
    .char_is_unsigned = true,
    .long_double = MS_FLOAT_QUAD,
    .stack_pointer = -1,
};
