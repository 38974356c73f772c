/* Asking the live process for what a snapshot of another run was asked for. */
#pragma once

#include "core/session/take.h"

/* As ms_selection_carry_over, with the device buffers too. */
ms_error *ms_take_carry_over(ms_operation *op, ms_capture *capture, const ms_snapshot *old,
                             ms_selection *out);
