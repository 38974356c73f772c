/* A WHAT as the user gave it, before it is resolved. */
#pragma once

#include "core/base/text.h"
#include "core/select/selection.h"

/* The words of --region, ending with null, and the MS_PART_* that each stands for. */
extern const char *const ms_region_names[];
extern const unsigned ms_region_parts[];

bool ms_what_has_devices(const ms_what *what);
/* Appends it as it would be typed. */
void ms_what_format(const ms_what *what, ms_text *out);
/* Replaces its borrowed strings by copies in `arena`. */
ms_error *ms_what_copy_strings(ms_what *what, ms_arena *arena);
