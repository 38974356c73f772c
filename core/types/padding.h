/* Which bytes of a value mean nothing: those between fields, and the tail of an x87 float. */
#pragma once

#include "core/types/types.h"

/*
 * `out` gets a byte for each of the type's, which is 0 for padding and otherwise 0xff; the caller
 * frees it. It gets null if the type has no padding, or is too large or intricate to tell.
 */
ms_error *ms_type_padding_mask(const ms_type *type, uint8_t **out);
