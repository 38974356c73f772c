/* `memsnap export --npz`. */
#pragma once

#include "core/base/sink.h"
#include "core/select/arrays.h"

/*
 * Writes the arrays that `what` names, or all that were saved by name. `size` gets the size of the
 * file, and `report` a line for each key.
 */
ms_error *ms_export_npz(const ms_what *what, ms_named_snapshot saved, ms_sink *out, ms_work *work,
                        uint64_t *size, ms_text *report);
