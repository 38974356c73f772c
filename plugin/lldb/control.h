/* LLDB's breakpoints and inferior calls, as an ms_control. */
#pragma once

#include "plugin/lldb/c_api.h"

extern "C" {
#include "core/target/control.h"
}

namespace memsnap
{

extern ms_control control_table;

} // namespace memsnap
