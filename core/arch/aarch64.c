/* 64-bit Arm. */
#include "core/arch/internal.h"

static const char *const special[] = {"sp"};

static const ms_abi abi = {
    .link = "lr", .result = "x0", .arguments = {"x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7"}};

const ms_arch ms_arch_aarch64 = {
    .machine = EM_AARCH64,
    .debugger_names = {"aarch64", "arm64"},
    .char_is_unsigned = true,
    .long_double = MS_FLOAT_QUAD,
    .banks = {{{0, 31}, 8, "x"},
              {{31, MS_COUNT(special)}, 8, .names = special},
              {{64, 32}, 8, "d"}},
    .preserved = {{19, 11}, {31, 1}, {72, 8}}, /* x19 to x29, sp, d8 to d15 */
    .stack_pointer = 31,
    .frame_record_floats = true,
    .abi = &abi,
    .absolute_relocations = {R_AARCH64_ABS32, R_AARCH64_ABS64},
    .system_calls = {.pointer_size = 8, .userfaultfd = 282, .close = 57},
};
