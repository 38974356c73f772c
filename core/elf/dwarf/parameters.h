/* The parameters of a function that is known only by its name, and may have no code of its own. */
#pragma once

#include "core/elf/dwarf/locals.h"

/*
 * Looks among the top-level functions of the compilation unit that holds `pc`, which is the file's
 * own address. Appends the names and types to `out->variables`, in order; a name may be "".
 */
ms_error *ms_module_parameters(ms_module *module, uint64_t pc, const char *function,
                               ms_locals *out);
