/* LLDB's breakpoints and inferior calls, as an ms_control. */
#pragma once

#include "plugin/lldb/c_api.h"

extern "C" {
#include "core/target/control.h"
}

namespace memsnap
{

extern ms_control control_table;

ms_error *write_register(ms_target *target, const char *name, uint64_t value);
uint64_t find_function(ms_target *target, const char *name);
ms_error *call_function(ms_target *target, ms_other_threads others, uint64_t function,
                        const uint64_t *arguments, size_t count, uint64_t *result);

} // namespace memsnap
