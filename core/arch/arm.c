/* 32-bit Arm, with Thumb and Cortex-M. */
#include "core/arch/internal.h"

static const char *const special[] = {"sp", "lr", "pc"};

static const ms_abi abi = {.link = "lr", .result = "r0", .arguments = {"r0", "r1", "r2", "r3"}};

const ms_arch ms_arch_arm = {
    .machine = EM_ARM,
    .debugger_names = {"arm", "thumb"},
    .char_is_unsigned = true,
    .long_double = MS_FLOAT_QUAD,
    .banks = {{{0, 13}, 4, "r"},
              {{13, MS_COUNT(special)}, 4, .names = special},
              {{64, 32}, 4, "s"},
              {{256, 32}, 8, "d"}},
    .preserved = {{4, 8}, {13, 1}, {80, 16}, {264, 8}}, /* r4 to r11, sp, s16 to s31, d8 to d15 */
    .stack_pointer = 13,
    .abi = &abi,
    .has_thumb_bit = true,
    .has_odd_function_symbols = true,
    .absolute_relocations = {.four = R_ARM_ABS32},
    /* Only Cortex-M has xpsr. */
    .devices = {"xpsr", {{0x40000000, 0x60000000}, {0xa0000000, UINT64_C(1) << 32}}},
};
