#include "core/target/abi.h"

ms_error *ms_abi_of(const ms_target *target, const ms_abi **out)
{
    if ((*out = ms_arch_of(target->memory->platform)->abi))
        return NULL;
    return ms_fail("calls can be followed on x86, Arm and RISC-V, but not on this processor");
}

ms_error *ms_register_read(ms_target *target, const char *name, uint64_t *out)
{
    if (!target->inspector->read_register(target, target->thread, 0, name, out))
        return ms_fail("the debugger cannot read register %s", name);
    return NULL;
}

static ms_error *read_stack(ms_target *target, uint64_t address, uint64_t *out)
{
    if (!ms_space_read_pointer(target->memory, address, out))
        return ms_fail("the thread's stack cannot be read");
    return NULL;
}

ms_error *ms_entry_read(ms_target *target, ms_entry *out)
{
    const ms_abi *abi;
    MS_TRY(ms_abi_of(target, &abi));
    MS_TRY(ms_register_read(target, "sp", &out->sp));
    if (!abi->link) {
        out->return_sp = out->sp + target->memory->platform.pointer_size;
        return read_stack(target, out->sp, &out->return_address);
    }
    out->return_sp = out->sp;
    MS_TRY(ms_register_read(target, abi->link, &out->return_address));
    out->return_address = ms_arch_code_address(target->memory->platform, out->return_address);
    return NULL;
}

ms_error *ms_first_argument(ms_target *target, uint64_t *out)
{
    const ms_abi *abi;
    MS_TRY(ms_abi_of(target, &abi));
    if (abi->arguments[0])
        return ms_register_read(target, abi->arguments[0], out);
    ms_entry entry;
    MS_TRY(ms_entry_read(target, &entry));
    return read_stack(target, entry.return_sp, out);
}

ms_error *ms_enter_function(ms_target *target, uint64_t function, const uint64_t *arguments,
                            size_t count, uint64_t top, uint64_t return_address)
{
    const ms_abi *abi;
    MS_TRY(ms_abi_of(target, &abi));
    uint64_t sp = ms_align_down(top, 16);
    if (abi->link) {
        MS_TRY(target->control->write_register(target, abi->link, return_address));
    } else {
        uint8_t bytes[8];
        ms_platform platform = target->memory->platform;
        sp -= platform.pointer_size;
        ms_encode_unsigned(platform, return_address, bytes, platform.pointer_size);
        MS_TRY(target->memory->ops->write(target->memory, sp, bytes, platform.pointer_size));
    }
    for (size_t i = 0; i < count; i++) {
        if (!abi->arguments[i])
            return ms_fail("this processor passes arguments on the stack");
        MS_TRY(target->control->write_register(target, abi->arguments[i], arguments[i]));
    }
    MS_TRY(target->control->write_register(target, "sp", sp));
    return target->control->write_register(target, "pc", function);
}
