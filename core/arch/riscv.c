/* RISC-V, of 32 and 64 bits. */
#include "core/arch/internal.h"

static const char *const general[] = {"zero", "ra", "sp",  "gp",  "tp", "t0", "t1", "t2",
                                      "fp",   "s1", "a0",  "a1",  "a2", "a3", "a4", "a5",
                                      "a6",   "a7", "s2",  "s3",  "s4", "s5", "s6", "s7",
                                      "s8",   "s9", "s10", "s11", "t3", "t4", "t5", "t6"};

static const ms_abi abi = {
    .link = "ra", .result = "a0", .arguments = {"a0", "a1", "a2", "a3", "a4", "a5", "a6", "a7"}};

const ms_arch ms_arch_riscv = {
    .machine = EM_RISCV,
    .debugger_names = {"riscv"},
    .char_is_unsigned = true,
    .long_double = MS_FLOAT_QUAD,
    .banks = {{{0, MS_COUNT(general)}, .names = general}},
    .preserved = {{2, 3}, {8, 2}, {18, 10}}, /* sp to tp, fp and s1, s2 to s11 */
    .stack_pointer = 2,
    .abi = &abi,
    .glibc = {.malloc_alignment = 16},
    .system_calls = {.pointer_size = 8, .userfaultfd = 282, .close = 57},
};
