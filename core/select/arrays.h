/* The arrays that a snapshot holds, each on its own: to export them, or to pair them one by one. */
#pragma once

#include "core/select/saved.h"

/*
 * Fills `out->objects` with what the expressions and device buffers of `what` name in the snapshot,
 * in that order, or with all of its objects if there are none. A vector stands for its elements,
 * and a std::array for its contents. An untyped object has what->type, if that is given.
 */
ms_error *ms_select_arrays(const ms_what *what, ms_named_snapshot saved, ms_selection *out);

/* Appends "v@64", or for an object with no name its addresses. */
void ms_array_format_name(ms_text *out, const ms_object *array);
