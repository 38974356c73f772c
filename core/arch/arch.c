#include <stdio.h>

#include "core/arch/internal.h"
#include "core/base/text.h"

static const ms_arch *const processors[] = {
    &ms_arch_x86_64,  &ms_arch_i386,      &ms_arch_aarch64, &ms_arch_arm,  &ms_arch_riscv,
    &ms_arch_powerpc, &ms_arch_powerpc64, &ms_arch_s390,    &ms_arch_mips,
};

static const ms_arch unknown = {.long_double = MS_FLOAT_QUAD, .stack_pointer = -1};

const ms_arch *ms_arch_of(ms_platform platform)
{
    for (size_t i = 0; i < MS_COUNT(processors); i++)
        if (processors[i]->machine == platform.machine)
            return processors[i];
    return &unknown;
}

/* The longest prefix wins: "arm64" is not "arm", nor "i386:x86-64" "i386". */
const ms_arch *ms_arch_named(const char *name)
{
    const ms_arch *best = &unknown;
    size_t best_length = 0;
    for (size_t i = 0; name && i < MS_COUNT(processors); i++) {
        for (size_t n = 0; n < MS_COUNT(best->debugger_names); n++) {
            const char *prefix = processors[i]->debugger_names[n];
            if (prefix && strlen(prefix) > best_length && ms_starts_with(name, prefix)) {
                best = processors[i];
                best_length = strlen(prefix);
            }
        }
    }
    return best;
}

static bool has_number(ms_register_numbers numbers, uint64_t number)
{
    return number - numbers.first < numbers.count;
}

bool ms_arch_register(ms_platform platform, uint64_t number, ms_register *out)
{
    const ms_arch *arch = ms_arch_of(platform);
    for (size_t i = 0; i < MS_COUNT(arch->banks); i++) {
        const ms_register_bank *bank = &arch->banks[i];
        if (!has_number(bank->numbers, number))
            continue;
        uint8_t index = (uint8_t)(number - bank->numbers.first);
        *out = (ms_register){.size = bank->size ? bank->size : platform.pointer_size};
        if (bank->prefix)
            snprintf(out->name, sizeof out->name, "%s%u", bank->prefix, index);
        else
            strncpy(out->name, bank->names[index], sizeof out->name - 1);
        return true;
    }
    return false;
}

bool ms_arch_preserves(ms_platform platform, uint64_t number)
{
    const ms_arch *arch = ms_arch_of(platform);
    for (size_t i = 0; i < MS_COUNT(arch->preserved); i++)
        if (has_number(arch->preserved[i], number))
            return true;
    return false;
}

uint64_t ms_arch_code_address(ms_platform platform, uint64_t address)
{
    return ms_arch_of(platform)->has_thumb_bit ? address & ~UINT64_C(1) : address;
}

static uint64_t descriptor_word(ms_platform platform, uint64_t descriptor, uint64_t index)
{
    return descriptor && index ? descriptor + index * platform.pointer_size : 0;
}

uint64_t ms_arch_canary_address(ms_platform platform, uint64_t descriptor)
{
    return descriptor_word(platform, descriptor, ms_arch_of(platform)->glibc.canary_word);
}

uint64_t ms_arch_pointer_guard_address(ms_platform platform, uint64_t descriptor)
{
    return descriptor_word(platform, descriptor, ms_arch_of(platform)->glibc.pointer_guard_word);
}

uint64_t ms_arch_demangle_pointer(ms_platform platform, uint64_t mangled, uint64_t guard)
{
    unsigned bits = platform.pointer_size * 8U, by = ms_arch_of(platform)->glibc.pointer_rotation;
    uint64_t rotated = by ? mangled >> by | mangled << (bits - by) : mangled;
    return (rotated ^ guard) & (UINT64_MAX >> (64 - bits));
}
