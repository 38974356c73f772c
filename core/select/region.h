/*
 * What --region selects. The parts of a snapshot divide its addresses by mapping, but a region is a
 * set of objects, and some of those lie in another part's memory. So regions may overlap.
 */
#pragma once

#include "core/snapshot/snapshot.h"

/* Adds the host ranges of the regions in `parts`. Locals are those of the frames that it has. */
ms_error *ms_region_ranges(const ms_snapshot *snapshot, unsigned parts, ms_ranges *out);
