/* `memsnap diff GOOD BAD` for two recordings. */
#pragma once

#include "commands/options.h"
#include "core/session/open.h"
#include "core/session/view.h"

/* Prints the first call that differs. The error is MS_ERROR_DIFFERENT if there is one. */
ms_error *ms_diff_recordings(ms_operation *op, const ms_args *args, ms_view *view,
                             const ms_opened files[2]);
