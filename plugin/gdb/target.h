/* GDB's selected inferior as an ms_target. */
#pragma once

#include "core/target/control.h"
#include "plugin/gdb/bridge.h"

typedef struct ms_gdb_target {
    ms_target target;
    ms_space memory;
    ms_arena strings;
} ms_gdb_target;

/* Start from `{0}`. Its id is 0 if it has no program. Call it again after the program has moved. */
ms_error *ms_gdb_target_fill(ms_gdb_target *self, bool in_callback);
void ms_gdb_target_free(ms_gdb_target *self);

extern const ms_inspector ms_gdb_inspector;
extern ms_control ms_gdb_control;
