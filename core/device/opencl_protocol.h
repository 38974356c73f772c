/* What the agent says of OpenCL alone, beyond protocol.h. */
#pragma once

#include "core/device/protocol.h"

/*
 * The type of a scalar that holds the size of a `local` argument, as a uint64_t. A scalar of size 0
 * is one that was not seen being set.
 */
#define MS_OPENCL_LOCAL "local"
