/* What the agent says of OpenCL alone, beyond protocol.h. */
#pragma once

#include "core/device/protocol.h"

/*
 * The type of a scalar that holds the size of a `local` argument, as a uint64_t. A scalar of size 0
 * is one that was not seen being set.
 */
#define MS_OPENCL_LOCAL "local"

enum {
    /* Of a buffer, beside the flags in protocol.h. */
    MS_BUFFER_UNASKED = 1 << 16, /* only the agent asked for the argument info that gave its type */
    MS_BUFFER_MARGIN = 1 << 17,  /* it lies beside a sub-buffer, in the same parent */
};

/*
 * A buffer's `base` is 0, or the address of this. It never changes or moves. It is followed by
 * `size` bytes of terminated strings, each of which starts with one of the letters below.
 */
typedef struct ms_wire_program {
    uint64_t size;
} ms_wire_program;

enum {
    MS_PROGRAM_SIZE_LIMIT = 16 << 20,

    MS_PROGRAM_FOLDER = 'F',
    MS_PROGRAM_EXTENSIONS = 'E',
    MS_PROGRAM_OPTIONS = 'O',
    MS_PROGRAM_HEADER_NAME = 'N',
    MS_PROGRAM_HEADER = 'H', /* follows its name */
    MS_PROGRAM_SOURCE = 'S', /* ends a compilation unit; a linked program has several */
};
