/* The processors, each defined in its own file. */
#pragma once

#include <elf.h>

#include "core/arch/arch.h"

extern const ms_arch ms_arch_x86_64, ms_arch_i386, ms_arch_aarch64, ms_arch_arm, ms_arch_riscv,
    ms_arch_powerpc, ms_arch_powerpc64, ms_arch_s390, ms_arch_mips;
