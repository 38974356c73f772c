/*
 * The outside of a snapshot file: a header, chunks that are compressed and checksummed one by one,
 * a directory and a footer. A recording has no directory, but each chunk's entry before the chunk.
 * This knows nothing of what the chunks mean. See docs/format.md.
 */
#pragma once

#include <pthread.h>

#include "core/base/array.h"
#include "core/base/sink.h"
#include "core/base/work.h"

#define MS_FILE_MAGIC "\x89MSNAP\r\n"
#define MS_RECORDING_MAGIC "\x89MSNAPR\n"
#define MS_CHUNK_KIND(a, b, c, d) ((a) | (b) << 8 | (c) << 16 | (d) << 24)

enum {
    MS_FILE_MAGIC_SIZE = 8,
    MS_FILE_VERSION = 1,
    MS_CHUNK_REQUIRED = 1, /* a reader that does not know its kind must refuse the file */
};

typedef enum {
    MS_CHUNK_DATA = MS_CHUNK_KIND('D', 'A', 'T', 'A'),
    MS_CHUNK_TYPES = MS_CHUNK_KIND('T', 'Y', 'P', 'E'),
    MS_CHUNK_MODULE = MS_CHUNK_KIND('M', 'O', 'D', 'L'),
    MS_CHUNK_DESCRIPTION = MS_CHUNK_KIND('D', 'E', 'S', 'C'),
    MS_CHUNK_SNAPSHOT = MS_CHUNK_KIND('S', 'N', 'A', 'P'),
    MS_CHUNK_TRACE = MS_CHUNK_KIND('T', 'R', 'A', 'C'),
    MS_CHUNK_CALL = MS_CHUNK_KIND('C', 'A', 'L', 'L'),
    MS_CHUNK_END = MS_CHUNK_KIND('D', 'O', 'N', 'E'),
    MS_CHUNK_DIRECTORY = MS_CHUNK_KIND('L', 'I', 'S', 'T'),
} ms_chunk_kind;

typedef struct ms_chunk {
    uint32_t kind, flags;
    uint64_t offset, stored_size; /* in the file */
    uint64_t size;                /* once decompressed */
    uint64_t checksum;            /* of the stored bytes */
} ms_chunk;
typedef MS_ARRAY(ms_chunk) ms_chunks;

/* Writing never seeks, so `out` can be a pipe. */
typedef struct ms_chunk_writer {
    ms_sink *out;
    uint64_t size; /* written so far */
    ms_chunks directory;
    bool is_recording; /* so `directory` has only a count */
    pthread_mutex_t lock;
    MS_ARRAY(struct ms_compressor *) idle;
} ms_chunk_writer;

/* Call ms_chunk_writer_free whatever happens. */
ms_error *ms_chunk_writer_begin(ms_chunk_writer *writer, ms_sink *out);
/* A recording needs no ms_chunk_writer_end. */
ms_error *ms_chunk_writer_begin_recording(ms_chunk_writer *writer, ms_sink *out);
/* Makes `count` places at the end of the directory. `first` gets the first one. */
ms_error *ms_chunk_writer_reserve(ms_chunk_writer *writer, size_t count, size_t *first);
/* Writes the chunk for a reserved place. Safe from several threads at once. */
ms_error *ms_chunk_writer_write(ms_chunk_writer *writer, size_t place, ms_chunk_kind kind,
                                const void *bytes, size_t size);
/* Both steps. */
ms_error *ms_chunk_writer_add(ms_chunk_writer *writer, ms_chunk_kind kind, const ms_text *contents);
ms_error *ms_chunk_writer_end(ms_chunk_writer *writer);
void ms_chunk_writer_free(ms_chunk_writer *writer);

/* Checks the header and the footer, and that every chunk lies within the file. */
ms_error *ms_chunks_list(int fd, uint64_t file_size, ms_chunks *out);
/*
 * Those of a recording, by their places, as far as they are all there. `is_whole` is whether the
 * file ends with the last of them.
 */
ms_error *ms_chunks_list_recorded(int fd, uint64_t file_size, ms_work *work, ms_chunks *out,
                                  bool *is_whole);
/* Fails if it is marked required. For a chunk of a kind that the caller does not know. */
ms_error *ms_chunk_skip(const ms_chunk *chunk);
/* `bytes` has room for chunk->size. Safe from several threads at once. */
ms_error *ms_chunk_read(int fd, const ms_chunk *chunk, void *bytes);
/* The same into new memory, which the caller frees even after an error. */
ms_error *ms_chunk_load(int fd, const ms_chunk *chunk, uint8_t **out);
