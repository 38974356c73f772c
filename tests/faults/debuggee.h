/* A core that poses as a live remote process: it can be written, and any call to it can fail. */
#pragma once

#include "core/file/core.h"

typedef struct debuggee {
    ms_target target;
    ms_space memory;
    ms_core *core;
    MS_ARRAY(struct written_byte {
        uint64_t address;
        uint8_t value;
    }) written;
} debuggee;

/* `library` is the debugger's own, not the session's. */
ms_error *debuggee_open(const char *core, uint64_t process_id, ms_module_set *module_set,
                        debuggee *out);
void debuggee_close(debuggee *self);
