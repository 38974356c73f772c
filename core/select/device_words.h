/* What a snapshot was asked for on devices, read back from its words. */
#pragma once

#include "core/select/selection.h"

/* Fills in `devices`, `parts` and a plain `type`. The strings go into `arena`. */
ms_error *ms_device_words_of(const ms_snapshot *snapshot, ms_arena *arena, ms_what *out);
