/*
 * The data stream of a snapshot file: the bytes of all its snapshots, cut into chunks.
 * Zero pages are not in it, and a page that equals the previous snapshot's is in it once. In a
 * recording, so is a page that equals any earlier one.
 */
#pragma once

#include "core/file/chunks.h"
#include "core/file/input.h"
#include "core/file/page_index.h"

typedef struct ms_stream_piece {
    ms_range range; /* in the stream */
    const ms_memory *memory;
    uint64_t address;
} ms_stream_piece;

typedef struct ms_planned_memory {
    const ms_memory *memory;
    ms_file_extents extents;
} ms_planned_memory;

/* What a stream will hold. It borrows the memories. Start from `{0}`. */
typedef struct ms_stream_plan {
    MS_ARRAY(ms_stream_piece) pieces;
    MS_ARRAY(ms_planned_memory) memories;
    uint64_t size, written;
    ms_page_index *index; /* borrowed; null unless it is a recording's */
} ms_stream_plan;

/* `out` says where the memory's bytes will be, and holds until the plan next changes. */
ms_error *ms_stream_plan_add(ms_stream_plan *plan, const ms_memory *memory, ms_work *work,
                             const ms_file_extents **out);
/* Writes what has been added since the last time, and lets go of those memories. */
ms_error *ms_stream_write(ms_stream_plan *plan, ms_chunk_writer *container, ms_work *work);
void ms_stream_plan_free(ms_stream_plan *plan);

/*
 * A concurrent space over the data chunks in `directory`, which decompresses them when they are
 * read, in bounded memory. It retains `input`. Reading a damaged chunk is an error. With `is_even`,
 * all but the last must be of one size.
 */
ms_error *ms_stream_open(ms_input *input, const ms_chunks *directory, bool is_even, ms_space **out,
                         uint64_t *size);
