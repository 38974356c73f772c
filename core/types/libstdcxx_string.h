/*
 * Clang leaves std::string, or a part of it, undefined, since libstdc++ is meant to describe it.
 * Few machines have that debug info, but the library's ABI fixes the layout.
 */
#pragma once

#include "core/types/types.h"

/* The definition of the class with this name. Null if it is no part of std::string. */
ms_error *ms_types_libstdcxx_string(ms_types *types, const char *name, ms_platform platform,
                                    const ms_type **out);
