#include "core/file/chunks.h"

#include <inttypes.h>
#include <xxhash.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "core/base/file.h"
#include "core/base/number.h"
#include "core/base/platform.h"

enum {
    HEADER_SIZE = MS_FILE_MAGIC_SIZE + 4,
    ENTRY_SIZE = 40,
    FOOTER_SIZE = ENTRY_SIZE + MS_FILE_MAGIC_SIZE,
    CHUNK_LIMIT = 1 << 30,
    /* zstd needs four bytes for a block of 128 KiB. */
    BEST_RATIO = 1 << 15,
    DATA_LEVEL = 1,
    TABLE_LEVEL = 3,
};

static const ms_platform little_endian = {0};

typedef struct ms_compressor {
    ZSTD_CCtx *context;
    MS_ARRAY(char) output;
} ms_compressor;

static void free_compressor(ms_compressor *compressor)
{
    ZSTD_freeCCtx(compressor->context);
    ms_array_free(&compressor->output);
    free(compressor);
}
MS_DEFINE_DROP(ms_compressor, free_compressor)

static void encode_entry(const ms_chunk *chunk, uint8_t *bytes)
{
    const uint64_t words[] = {chunk->kind | (uint64_t)chunk->flags << 32, chunk->offset,
                              chunk->stored_size, chunk->size, chunk->checksum};
    for (size_t i = 0; i < MS_COUNT(words); i++)
        ms_encode_unsigned(little_endian, words[i], bytes + 8 * i, 8);
}

static ms_chunk decode_entry(const uint8_t *bytes)
{
    uint64_t words[ENTRY_SIZE / 8];
    for (size_t i = 0; i < MS_COUNT(words); i++)
        words[i] = ms_decode_unsigned(little_endian, bytes + 8 * i, 8);
    return (ms_chunk){(uint32_t)words[0], words[0] >> 32, words[1], words[2], words[3], words[4]};
}

/* Straight to the sink's writer: chunks are too large to be worth a copy into its buffer. */
static ms_error *emit(ms_chunk_writer *writer, const void *bytes, size_t size)
{
    writer->size += size;
    return writer->out->write(writer->out->context, bytes, size);
}

static ms_error *begin(ms_chunk_writer *writer, ms_sink *out, bool is_recording)
{
    *writer = (ms_chunk_writer){
        .out = out, .is_recording = is_recording, .lock = PTHREAD_MUTEX_INITIALIZER};
    uint8_t header[HEADER_SIZE];
    memcpy(header, is_recording ? MS_RECORDING_MAGIC : MS_FILE_MAGIC, MS_FILE_MAGIC_SIZE);
    ms_encode_unsigned(little_endian, MS_FILE_VERSION, header + MS_FILE_MAGIC_SIZE, 4);
    return emit(writer, header, sizeof header);
}

ms_error *ms_chunk_writer_begin(ms_chunk_writer *writer, ms_sink *out)
{
    return begin(writer, out, false);
}

ms_error *ms_chunk_writer_begin_recording(ms_chunk_writer *writer, ms_sink *out)
{
    return begin(writer, out, true);
}

ms_error *ms_chunk_writer_reserve(ms_chunk_writer *writer, size_t count, size_t *first)
{
    *first = writer->directory.count;
    if (!writer->is_recording)
        MS_TRY(MS_RESERVE(&writer->directory, *first + count));
    writer->directory.count += count;
    return NULL;
}

static ms_compressor *take_compressor(ms_chunk_writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    ms_compressor *idle = writer->idle.count ? writer->idle.items[--writer->idle.count] : NULL;
    pthread_mutex_unlock(&writer->lock);
    return idle ? idle : calloc(1, sizeof *idle);
}

ms_error *ms_chunk_writer_write(ms_chunk_writer *writer, size_t place, ms_chunk_kind kind,
                                const void *bytes, size_t size)
{
    if (size > CHUNK_LIMIT)
        return ms_fail("%s of symbols or types is too much for one file", ms_size(size).text);
    MS_AUTO(ms_compressor_drop) ms_compressor *compressor = take_compressor(writer);
    if (!compressor || (!compressor->context && !(compressor->context = ZSTD_createCCtx())))
        return &ms_no_memory;
    MS_TRY(MS_RESERVE(&compressor->output, ENTRY_SIZE + ZSTD_compressBound(size)));
    char *entry = compressor->output.items, *stored = entry + ENTRY_SIZE;
    size_t stored_size = ZSTD_compressCCtx(
        compressor->context, stored, ZSTD_compressBound(size), bytes, size,
        kind == MS_CHUNK_DATA || kind == MS_CHUNK_CALL ? DATA_LEVEL : TABLE_LEVEL);
    if (ZSTD_isError(stored_size))
        return ms_fail("cannot compress: %s", ZSTD_getErrorName(stored_size));
    ms_chunk chunk = {
        kind, MS_CHUNK_REQUIRED, place, stored_size, size, XXH3_64bits(stored, stored_size)};
    encode_entry(&chunk, (uint8_t *)entry);

    pthread_mutex_lock(&writer->lock);
    chunk.offset = writer->size;
    if (!writer->is_recording)
        writer->directory.items[place] = chunk;
    ms_error *error = writer->is_recording ? emit(writer, entry, ENTRY_SIZE + stored_size)
                                           : emit(writer, stored, stored_size);
    if (!error)
        error = MS_APPEND(&writer->idle, MS_TAKE(compressor));
    pthread_mutex_unlock(&writer->lock);
    return error;
}

ms_error *ms_chunk_writer_add(ms_chunk_writer *writer, ms_chunk_kind kind, const ms_text *contents)
{
    size_t place;
    MS_TRY(ms_text_check(contents));
    MS_TRY(ms_chunk_writer_reserve(writer, 1, &place));
    return ms_chunk_writer_write(writer, place, kind, contents->data, contents->length);
}

ms_error *ms_chunk_writer_end(ms_chunk_writer *writer)
{
    MS_AUTO(ms_text_free) ms_text entries = {0};
    uint8_t entry[ENTRY_SIZE];
    MS_EACH (chunk, &writer->directory) {
        encode_entry(chunk, entry);
        ms_text_add_bytes(&entries, entry, sizeof entry);
    }
    MS_TRY(ms_chunk_writer_add(writer, MS_CHUNK_DIRECTORY, &entries));
    encode_entry(&writer->directory.items[writer->directory.count - 1], entry);
    MS_TRY(emit(writer, entry, sizeof entry));
    return emit(writer, MS_FILE_MAGIC, MS_FILE_MAGIC_SIZE);
}

void ms_chunk_writer_free(ms_chunk_writer *writer)
{
    MS_EACH (compressor, &writer->idle)
        free_compressor(*compressor);
    ms_array_free(&writer->idle);
    ms_array_free(&writer->directory);
}

static ms_error *damaged(const ms_chunk *chunk, const char *how)
{
    return ms_fail("the file is damaged: the chunk at byte %" PRIu64 " %s; export or copy it again",
                   chunk->offset, how);
}

ms_error *ms_chunk_read(int fd, const ms_chunk *chunk, void *bytes)
{
    MS_AUTO_FREE void *stored = malloc(chunk->stored_size);
    if (!stored)
        return &ms_no_memory;
    if (!ms_pread_all(fd, stored, chunk->stored_size, chunk->offset))
        return ms_fail_errno("cannot read the chunk at byte %" PRIu64, chunk->offset);
    if (XXH3_64bits(stored, chunk->stored_size) != chunk->checksum)
        return damaged(chunk, "fails its checksum");
    size_t size = ZSTD_decompress(bytes, chunk->size, stored, chunk->stored_size);
    if (ZSTD_getErrorCode(size) == ZSTD_error_memory_allocation)
        return &ms_no_memory;
    return size == chunk->size ? NULL : damaged(chunk, "does not decompress");
}

ms_error *ms_chunk_load(int fd, const ms_chunk *chunk, uint8_t **out)
{
    *out = malloc(chunk->size + 1);
    return *out ? ms_chunk_read(fd, chunk, *out) : &ms_no_memory;
}

static bool is_plausible(const ms_chunk *chunk, uint64_t end)
{
    return chunk->offset >= HEADER_SIZE && chunk->offset < end && chunk->stored_size &&
           chunk->stored_size <= end - chunk->offset && chunk->size <= CHUNK_LIMIT &&
           chunk->stored_size <= ZSTD_compressBound(chunk->size) &&
           chunk->size / BEST_RATIO <= chunk->stored_size;
}

static ms_error *truncated(uint64_t file_size)
{
    return ms_fail("the file is truncated: its %s bytes do not end with a footer; export or copy "
                   "it again",
                   ms_count(file_size).text);
}

static ms_error *check_header(int fd, uint64_t file_size, const char *magic)
{
    uint8_t header[HEADER_SIZE];
    size_t size = ms_min(file_size, sizeof header);
    if (!ms_pread_all(fd, header, size, 0))
        return ms_fail_errno("cannot read the header");
    if (memcmp(header, magic, ms_min(size, MS_FILE_MAGIC_SIZE)) != 0)
        return ms_fail("not a snapshot file, or one whose header is damaged");
    if (size < sizeof header)
        return truncated(file_size);
    uint64_t version = ms_decode_unsigned(little_endian, header + MS_FILE_MAGIC_SIZE, 4);
    if (version > MS_FILE_VERSION)
        return ms_fail("the file has format version %" PRIu64 ", and this memsnap reads up to "
                       "version %d; use a newer memsnap",
                       version, MS_FILE_VERSION);
    return version ? NULL : ms_fail("the file is damaged: there is no format version 0");
}

static ms_error *find_directory(int fd, uint64_t file_size, ms_chunk *out)
{
    uint8_t footer[FOOTER_SIZE];
    if (file_size < HEADER_SIZE + FOOTER_SIZE)
        return truncated(file_size);
    uint64_t end = file_size - FOOTER_SIZE;
    if (!ms_pread_all(fd, footer, sizeof footer, end))
        return ms_fail_errno("cannot read the footer");
    if (memcmp(footer + ENTRY_SIZE, MS_FILE_MAGIC, MS_FILE_MAGIC_SIZE) != 0)
        return truncated(file_size);
    *out = decode_entry(footer);
    if (out->kind != MS_CHUNK_DIRECTORY || out->flags != MS_CHUNK_REQUIRED ||
        !is_plausible(out, end) || out->offset + out->stored_size != end || out->size % ENTRY_SIZE)
        return ms_fail("the file is damaged: its footer does not lead to a directory");
    return NULL;
}

ms_error *ms_chunks_list(int fd, uint64_t file_size, ms_chunks *out)
{
    ms_chunk directory = {0};
    MS_AUTO_FREE uint8_t *entries = NULL;
    MS_TRY(check_header(fd, file_size, MS_FILE_MAGIC));
    MS_TRY(find_directory(fd, file_size, &directory));
    MS_TRY(ms_chunk_load(fd, &directory, &entries));
    for (uint64_t at = 0; at < directory.size; at += ENTRY_SIZE) {
        ms_chunk chunk = decode_entry(entries + at);
        if (!is_plausible(&chunk, directory.offset))
            return damaged(&chunk, "has an impossible size or place");
        MS_TRY(MS_APPEND(out, chunk));
    }
    return NULL;
}

/* Threads write the chunks of one launch in any order, so a place may come before its turn. */
static ms_error *put_in_place(ms_chunks *chunks, uint64_t place, ms_chunk chunk)
{
    while (chunks->count <= place)
        MS_TRY(MS_APPEND(chunks, (ms_chunk){0}));
    chunks->items[place] = chunk;
    return NULL;
}

ms_error *ms_chunks_list_recorded(int fd, uint64_t file_size, ms_work *work, ms_chunks *out,
                                  bool *is_whole)
{
    if (file_size < HEADER_SIZE)
        return ms_fail("the recording is truncated: it ends within its header");
    MS_TRY(check_header(fd, file_size, MS_RECORDING_MAGIC));
    uint64_t at = HEADER_SIZE;
    for (uint8_t entry[ENTRY_SIZE]; file_size - at >= ENTRY_SIZE;) {
        MS_TRY(ms_work_poll(work));
        if (!ms_pread_all(fd, entry, sizeof entry, at))
            return ms_fail_errno("cannot read the chunk at byte %" PRIu64, at);
        ms_chunk chunk = decode_entry(entry);
        uint64_t place = chunk.offset;
        chunk.offset = at + ENTRY_SIZE;
        if (!is_plausible(&chunk, file_size) || place > file_size / ENTRY_SIZE ||
            (place < out->count && out->items[place].offset))
            break;
        MS_TRY(put_in_place(out, place, chunk));
        at = chunk.offset + chunk.stored_size;
    }
    size_t present = 0;
    while (present < out->count && out->items[present].offset)
        present++;
    *is_whole = at == file_size && present == out->count;
    out->count = present;
    return NULL;
}

ms_error *ms_chunk_skip(const ms_chunk *chunk)
{
    if (!(chunk->flags & MS_CHUNK_REQUIRED))
        return NULL;
    return ms_fail("the file needs a newer memsnap: this one does not know its '%.4s' chunk",
                   (char[]){chunk->kind, chunk->kind >> 8, chunk->kind >> 16, chunk->kind >> 24});
}
