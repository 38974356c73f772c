/*
 * Getting past a breakpoint without stopping at it: a stub runs a copy of the function's first
 * instruction, and jumps to its second. Only a few common instructions are understood.
 */
#pragma once

#include "core/base/platform.h"
#include "core/device/protocol.h"

enum {
    MS_INSTRUCTION_LIMIT = 11, /* the longest that is recognised */
};

typedef struct ms_displaced {
    uint8_t stub[MS_AGENT_STUB_SIZE];
    size_t length;    /* of the instruction; 0 if it cannot be moved */
    bool is_undoable; /* it changes only the stack pointer, and what no callee relies on */
} ms_displaced;

ms_displaced ms_displace(ms_platform platform, uint64_t address,
                         const uint8_t code[MS_INSTRUCTION_LIMIT]);
