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

ms_displaced ms_displace(ms_platform platform, uint64_t address,
                         const uint8_t code[MS_INSTRUCTION_LIMIT])
{
    static const uint8_t jump_through_next_word[] = {0xff, 0x25, 0, 0, 0, 0};
    ms_displaced out = {0};
    if (platform.machine == EM_X86_64)
        out.length = measure(code, &out.is_undoable);
    memcpy(out.stub, code, out.length);
    memcpy(out.stub + out.length, jump_through_next_word, sizeof jump_through_next_word);
    ms_encode_unsigned(platform, address + out.length,
                       out.stub + out.length + sizeof jump_through_next_word, 8);
    return out;
}
