/*
 * The zip container, as much of it as NumPy's .npz needs. Members are written uncompressed, in one
 * pass and always as ZIP64, so the file may be a pipe and of any size.
 */
#pragma once

#include "core/base/arena.h"
#include "core/base/sink.h"
#include "core/file/input.h"

typedef struct ms_zip_member {
    const char *name;
    uint64_t offset; /* of its own header */
    uint64_t size, packed_size;
    uint32_t crc;
    uint16_t method;
} ms_zip_member;

/* Start from `{0}`. */
typedef struct ms_zip_directory {
    MS_ARRAY(ms_zip_member) members;
    ms_arena names;
} ms_zip_directory;

void ms_zip_directory_free(ms_zip_directory *directory);

/* Start from `{out}`, with nothing pending in it, and free the directory in the end. */
typedef struct ms_zip_writer {
    ms_sink *out;
    uint64_t size; /* written so far */
    ms_zip_directory directory;
} ms_zip_writer;

/* Starts a member, to which exactly `size` bytes are then added. `name` is in ASCII. */
ms_error *ms_zip_begin_member(ms_zip_writer *zip, const char *name, uint64_t size);
/* Fits ms_sink's `write`. */
ms_error *ms_zip_add(void *zip, const char *bytes, size_t size);
ms_error *ms_zip_end_member(ms_zip_writer *zip);
ms_error *ms_zip_finish(ms_zip_writer *zip);

/* Whether the input begins with a member whose name ends so. */
bool ms_zip_starts_with(ms_input *input, const char *suffix);
ms_error *ms_zip_read_directory(ms_input *input, ms_zip_directory *out);
/*
 * Checks the member's CRC, and gives where its bytes are in `input`. If it is compressed, `input`
 * is first switched to an unlinked temporary file with its contents.
 */
ms_error *ms_zip_open_member(ms_input *input, const ms_zip_member *member, ms_work *work,
                             ms_range *out);
