/* Says why debug info is missing, but only for modules whose changes are the worse for it. */
#pragma once

#include "core/diff/diff.h"

ms_error *ms_diff_note_debug_problems(ms_diff *diff);
