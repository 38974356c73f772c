/* 32-bit x86. */
#include "core/arch/internal.h"

static const char *const general[] = {"eax", "ecx", "edx", "ebx", "esp",
                                      "ebp", "esi", "edi", "eip"};

static const ms_abi abi = {.result = "eax"};

const ms_arch ms_arch_i386 = {
    .machine = EM_386,
    .debugger_names = {"i386", "i686"},
    .has_sse2 = true,
    .long_double = MS_FLOAT_X87,
    .aligns_int64_to_4 = true,
    .banks = {{{0, MS_COUNT(general)}, 4, .names = general}, {{21, 8}, 8, "xmm"}},
    .preserved = {{3, 6}}, /* ebx to eip */
    .stack_pointer = 4,
    .abi = &abi,
    .absolute_relocations = {.four = R_386_32},
    .tls_is_below_pointer = true,
    .glibc = {.malloc_alignment = 16,
              .canary_word = 5,
              .pointer_guard_word = 6,
              .pointer_rotation = 9},
    .system_calls = {.pointer_size = 4, .userfaultfd = 374, .close = 6},
    .watchpoint_count = 4,
    .traps_after_store = true,
};
