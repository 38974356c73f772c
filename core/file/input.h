/*
 * A file that we read, as a space whose addresses are offsets. It stays open while anything holds
 * the space, so a snapshot outlives the removal or replacement of its file.
 */
#pragma once

#include "core/base/work.h"
#include "core/file/extents.h"

typedef struct ms_input {
    ms_space space;
    int fd;
    uint64_t size;
    int64_t time; /* of its last change */
    char *path;
} ms_input;

/* A pipe, and "-" for standard input, is first copied to an unlinked temporary file. */
ms_error *ms_input_open(const char *path, ms_work *work, ms_input **out);

static inline void ms_input_release(ms_input *input)
{
    ms_space_release(&input->space);
}
MS_DEFINE_DROP(ms_input, ms_input_release)

/*
 * Adds extents for `range`, which lies in the file from `offset` on. Its holes become zero extents.
 */
ms_error *ms_input_add_extents(const ms_input *input, ms_range range, uint64_t offset,
                               ms_file_extents *out);
/* Gives an empty memory that one range, without reading it. */
ms_error *ms_input_defer(ms_input *input, ms_range range, uint64_t offset, ms_memory *memory);
/* Makes it read from another file, such as an unpacked copy. Takes `*fd`, and leaves -1 there. */
void ms_input_switch(ms_input *input, int *fd, uint64_t size);
