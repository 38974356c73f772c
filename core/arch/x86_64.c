/* x86-64. */
#include "core/arch/internal.h"

/* DWARF numbers. */
enum {
    RAX = 0,
    RBX = 3,
    RSP = 7,
    R12 = 12,
};

static const char *const general[] = {"rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8",
                                      "r9",  "r10", "r11", "r12", "r13", "r14", "r15", "rip"};

static const ms_abi abi = {.result = "rax", .arguments = {"rdi", "rsi", "rdx", "rcx", "r8", "r9"}};

/* Some versions of libdw take rax for the register that calls preserve, where rbx is meant. */
static void mend_unwound(ms_register_set *caller, const ms_register_set *callee,
                         bool is_interrupted)
{
    if (!is_interrupted)
        caller->known &= ~(1U << RAX);
    if (!(caller->known & 1U << RBX) && caller->known & 1U << R12) {
        caller->known |= callee->known & 1U << RBX;
        caller->values[RBX] = callee->values[RBX];
    }
}

/* The length of one of the few instructions that begin nearly every function; 0 for any other. */
static size_t measure(const uint8_t *code, bool *is_undoable)
{
    *is_undoable = true;
    if (memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0) /* endbr64 */
        return 4;
    size_t prefix = (code[0] & 0xf0) == 0x40;
    uint8_t opcode = code[prefix], operands = code[prefix + 1];
    if ((opcode & 0xf8) == 0x50) /* push */
        return prefix + 1;
    if (code[0] == 0x48 && operands == 0xec && (opcode == 0x83 || opcode == 0x81)) /* sub rsp */
        return opcode == 0x83 ? 4 : 7;
    bool between_registers = operands >= 0xc0;
    if (between_registers && (opcode == 0x85 || opcode == 0x39)) /* test, cmp */
        return prefix + 2;
    *is_undoable = false;
    if (between_registers && (opcode == 0x89 || opcode == 0x8b || opcode == 0x31)) /* mov, xor */
        return prefix + 2;
    return 0;
}

/*
 * Rewrites a load or comparison relative to rip to go through r11, which is free at a function's
 * entry. Returns how much of the stub that fills; 0 for any other instruction.
 */
static size_t rebase(ms_platform platform, uint64_t address, const uint8_t *code, ms_displaced *out)
{
    size_t prefix = (code[0] & 0xf0) == 0x40;
    uint8_t rex = prefix ? code[0] : 0x40, opcode = code[prefix], operands = code[prefix + 1];
    bool is_load = opcode == 0x8b && (operands & 0xc7) == 0x05;
    bool is_comparison = (opcode == 0x80 || opcode == 0x81 || opcode == 0x83) && operands == 0x3d;
    if (!is_load && !is_comparison)
        return 0;
    size_t constant = is_load ? 0 : opcode == 0x81 ? 4 : 1;
    out->length = prefix + 6 + constant;
    out->is_undoable = is_comparison || (operands == 0x05 && !(rex & 4)); /* into rax */
    int64_t distance = ms_sign_extend(ms_decode_unsigned(platform, code + prefix + 2, 4), 32);

    const uint8_t rebased[] = {0x49, 0xbb, [10] = rex | 1, opcode, (operands & 0x38) | 3};
    memcpy(out->stub, rebased, sizeof rebased);
    ms_encode_unsigned(platform, address + out->length + (uint64_t)distance, out->stub + 2, 8);
    memcpy(out->stub + sizeof rebased, code + prefix + 6, constant);
    return sizeof rebased + constant;
}

static ms_displaced displace(ms_platform platform, uint64_t address, const uint8_t *code)
{
    static const uint8_t jump_through_next_word[] = {0xff, 0x25, 0, 0, 0, 0};
    ms_displaced out = {0};
    size_t used = out.length = measure(code, &out.is_undoable);
    memcpy(out.stub, code, used);
    if (!used)
        used = rebase(platform, address, code, &out);
    memcpy(out.stub + used, jump_through_next_word, sizeof jump_through_next_word);
    ms_encode_unsigned(platform, address + out.length,
                       out.stub + used + sizeof jump_through_next_word, 8);
    return out;
}

/* A 64-bit mov of a register or a constant, through rbp. */
static size_t find_frame_store(const uint8_t *code, size_t size, int64_t offset)
{
    uint64_t distance = (uint64_t)offset + 16; /* the return address, and the caller's rbp */
    bool is_short = distance + 128 < 256;
    const uint8_t wanted[] = {(uint8_t)distance, (uint8_t)(distance >> 8),
                              (uint8_t)(distance >> 16), (uint8_t)(distance >> 24)};
    uint8_t through_rbp = is_short ? 0x45 : 0x85;
    size_t width = is_short ? 1 : sizeof wanted;
    for (size_t at = 0; at + 3 + width <= size; at++) {
        const uint8_t *mov = code + at;
        bool of_register = mov[1] == 0x89 && (mov[2] & 0xc7) == through_rbp;
        bool of_constant = mov[1] == 0xc7 && mov[2] == through_rbp;
        if ((mov[0] & 0xfb) == 0x48 && (of_register || of_constant) &&
            memcmp(mov + 3, wanted, width) == 0)
            return at + 3 + width + (of_constant ? 4 : 0);
    }
    return 0;
}

const ms_arch ms_arch_x86_64 = {
    .machine = EM_X86_64,
    .debugger_names = {"x86_64", "i386:x86-64", "i386:x64-32"},
    .has_sse2 = true,
    .long_double = MS_FLOAT_X87,
    .banks = {{{0, MS_COUNT(general)}, 8, .names = general}, {{17, 16}, 8, "xmm"}},
    .preserved = {{RBX, 1}, {6, 2}, {R12, 5}}, /* rbx, rbp and rsp, r12 to rip */
    .stack_pointer = RSP,
    .mend_unwound = mend_unwound,
    .abi = &abi,
    .red_zone = 128,
    .displace = displace,
    .find_frame_store = find_frame_store,
    .absolute_relocations = {R_X86_64_32, R_X86_64_64},
    .tls_is_below_pointer = true,
    .thread_pointer_register = "fs_base",
    .glibc = {.malloc_alignment = 16,
              .canary_word = 5,
              .pointer_guard_word = 6,
              .pointer_rotation = 17,
              .jmp_buf_sp_word = 6},
    .system_calls = {.pointer_size = 8, .userfaultfd = 323, .close = 3},
    .watchpoint_count = 4,
    .traps_after_store = true,
};
