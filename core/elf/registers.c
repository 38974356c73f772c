/* DWARF register numbers, as each processor's ABI assigns them, under the debuggers' names. */
#include <stdio.h>

#include "core/elf/dwarf/expression.h"

/* Consecutive registers: either a list of names, or a prefix for their index in the bank. */
typedef struct {
    uint16_t machine, first, count;
    uint8_t size; /* 0 for the size of a pointer */
    const char *prefix;
    const char *const *names;
} bank;

static const char *const x86_64[] = {"rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8",
                                     "r9",  "r10", "r11", "r12", "r13", "r14", "r15", "rip"};
static const char *const x86_32[] = {"eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi", "eip"};
static const char *const arm[] = {"sp", "lr", "pc"};
static const char *const riscv[] = {"zero", "ra", "sp",  "gp",  "tp", "t0", "t1", "t2",
                                    "fp",   "s1", "a0",  "a1",  "a2", "a3", "a4", "a5",
                                    "a6",   "a7", "s2",  "s3",  "s4", "s5", "s6", "s7",
                                    "s8",   "s9", "s10", "s11", "t3", "t4", "t5", "t6"};

/* Registers that hold a float in another format than memory does (x87, PowerPC) are left out. */
static const bank banks[] = {
    {EM_X86_64, 0, MS_COUNT(x86_64), 8, .names = x86_64},
    {EM_X86_64, 17, 16, 8, "xmm"},
    {EM_386, 0, MS_COUNT(x86_32), 4, .names = x86_32},
    {EM_386, 21, 8, 8, "xmm"},
    {EM_ARM, 0, 13, 4, "r"},
    {EM_ARM, 13, MS_COUNT(arm), 4, .names = arm},
    {EM_ARM, 64, 32, 4, "s"},
    {EM_ARM, 256, 32, 8, "d"},
    {EM_AARCH64, 0, 31, 8, "x"},
    {EM_AARCH64, 31, 1, 8, .names = arm},
    {EM_AARCH64, 64, 32, 8, "d"},
    {EM_PPC, 0, 32, 0, "r"},
    {EM_PPC64, 0, 32, 0, "r"},
    {EM_RISCV, 0, MS_COUNT(riscv), 0, .names = riscv},
};

static const struct {
    uint16_t machine, first, last;
} preserved[] = {{EM_X86_64, 3, 3},    {EM_X86_64, 6, 7},    {EM_X86_64, 12, 16},
                 {EM_386, 3, 8},       {EM_ARM, 4, 11},      {EM_ARM, 13, 13},
                 {EM_ARM, 80, 95},     {EM_ARM, 264, 271},   {EM_AARCH64, 19, 29},
                 {EM_AARCH64, 31, 31}, {EM_AARCH64, 72, 79}, {EM_PPC, 1, 2},
                 {EM_PPC, 13, 31},     {EM_PPC64, 1, 2},     {EM_PPC64, 13, 31},
                 {EM_RISCV, 2, 4},     {EM_RISCV, 8, 9},     {EM_RISCV, 18, 27}};

/* GDB gives a caller the other registers too, with whatever its callees have left in them. */
static bool is_preserved(uint16_t machine, uint64_t number)
{
    for (size_t i = 0; i < MS_COUNT(preserved); i++)
        if (preserved[i].machine == machine && number >= preserved[i].first &&
            number <= preserved[i].last)
            return true;
    return false;
}

bool ms_dwarf_read_register(const ms_dwarf_machine *machine, uint64_t number, uint64_t *out,
                            uint8_t *size)
{
    const ms_frame_state *frame = machine->frame;
    if (frame && frame->is_calling && !is_preserved(machine->platform.machine, number))
        return false;
    for (size_t i = 0; frame && frame->read_register && i < MS_COUNT(banks); i++) {
        const bank *b = &banks[i];
        uint64_t index = number - b->first;
        if (b->machine != machine->platform.machine || index >= b->count)
            continue;
        char numbered[16];
        if (b->prefix)
            snprintf(numbered, sizeof numbered, "%s%u", b->prefix, (unsigned)index);
        if (!frame->read_register(frame->context, b->prefix ? numbered : b->names[index], out))
            return false;
        *size = b->size ? b->size : machine->platform.pointer_size;
        *out &= UINT64_MAX >> (64 - 8 * *size);
        return true;
    }
    return false;
}

bool ms_read_preserved_registers(ms_platform platform,
                                 bool (*read)(void *context, const char *name, uint64_t *out),
                                 void *context)
{
    const ms_frame_state frame = {.read_register = read, .context = context};
    const ms_dwarf_machine machine = {.platform = platform, .frame = &frame};
    uint64_t value;
    uint8_t size;
    for (size_t i = 0; i < MS_COUNT(preserved); i++)
        for (uint64_t number = preserved[i].first;
             preserved[i].machine == platform.machine && number <= preserved[i].last; number++)
            ms_dwarf_read_register(&machine, number, &value, &size);
    return ms_stack_pointer(platform) >= 0;
}

int ms_stack_pointer(ms_platform platform)
{
    switch (platform.machine) {
    case EM_X86_64:
        return 7;
    case EM_386:
        return 4;
    case EM_ARM:
        return 13;
    case EM_AARCH64:
        return 31;
    case EM_PPC:
    case EM_PPC64:
        return 1;
    case EM_RISCV:
        return 2;
    default:
        return -1;
    }
}
