/* The element type that a C++ kernel's template arguments suggest, where no pointer declares it. */
#pragma once

#include "core/types/types.h"

/* For the pointer at `offset` in parameter `index`. Null if the signature suggests nothing. */
ms_error *ms_kernel_guess_type(ms_types *types, ms_platform platform, const char *signature,
                               unsigned index, uint64_t offset, const ms_type **out);
