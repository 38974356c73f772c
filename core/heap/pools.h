/* All the blocks of a snapshot, with those of the pools that descriptions declare. */
#pragma once

#include "core/alloc/blocks.h"

/* As ms_blocks_read. Where pools are declared, it costs a walk of the graph. */
ms_error *ms_heap_read_blocks(ms_blocks *blocks, const ms_snapshot *snapshot, ms_address_map *map,
                              const ms_blocks *earlier, ms_work *work);

/* Whether the user has declared any, which may then lie in a global. */
ms_error *ms_heap_may_have_static_pools(const ms_snapshot *snapshot, bool *out);
