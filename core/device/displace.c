#include "core/device/displace.h"

#include <elf.h>

/* The handful of x86-64 instructions with which compilers begin nearly every function. */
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

/* A load or comparison relative to the instruction pointer goes through r11, which is free here. */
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

ms_displaced ms_displace(ms_platform platform, uint64_t address,
                         const uint8_t code[MS_INSTRUCTION_LIMIT])
{
    static const uint8_t jump_through_next_word[] = {0xff, 0x25, 0, 0, 0, 0};
    ms_displaced out = {0};
    if (platform.machine != EM_X86_64)
        return out;
    size_t used = out.length = measure(code, &out.is_undoable);
    memcpy(out.stub, code, used);
    if (!used)
        used = rebase(platform, address, code, &out);
    memcpy(out.stub + used, jump_through_next_word, sizeof jump_through_next_word);
    ms_encode_unsigned(platform, address + out.length,
                       out.stub + used + sizeof jump_through_next_word, 8);
    return out;
}
