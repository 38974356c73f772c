/* Names as Fortran finds them: in any letter case, and through `use`. */
#pragma once

#include "core/snapshot/names.h"

/* What the name means in the selected frame, if that is Fortran's. */
ms_error *ms_fortran_find_here(const ms_snapshot *snapshot, const char *name, ms_variable *out,
                               bool *is_found);
/* What it means in the innermost caller that knows it, or else in the one module that has it. */
ms_error *ms_fortran_find_anywhere(const ms_snapshot *snapshot, const char *name, ms_variable *out,
                                   bool *is_found);

/* Whether it is an argument or an automatic array, whose memory is not its frame's. */
bool ms_local_lies_elsewhere(const ms_frame *frame, const ms_local *local);
/* Its bare name if that finds it, or else in Fortran `function::name` if that does. Otherwise null.
 */
ms_error *ms_local_exact_name(const ms_snapshot *snapshot, const ms_frame *frame,
                              const ms_local *local, ms_arena *arena, const char **out);
