/* Whether a local that is in scope has come into being. */
#pragma once

#include "core/elf/module.h"

/*
 * Sets `out` if the code at `pc`, which is the file's own address, comes before the declaration of
 * the local `name`, so that its slot still holds what was there before. It is false when in doubt:
 * within the line of the declaration, and in optimised code.
 */
ms_error *ms_module_is_before_declaration(ms_module *module, uint64_t pc, const char *name,
                                          bool *out);
