/* The answers of `memsnap where`, as text. Values are read from `memory`. */
#pragma once

#include "core/base/sink.h"
#include "core/snapshot/named.h"
#include "core/where/where.h"

ms_error *ms_write_address(ms_sink *out, ms_address_info *info, ms_space *memory);
ms_error *ms_write_device_address(ms_sink *out, ms_named_snapshot holder, const ms_object *buffer,
                                  uint64_t address);
/* `memory` may be null. */
void ms_write_name_sites(ms_sink *out, const ms_name_sites *sites, const ms_snapshot *layout,
                         ms_space *memory);
