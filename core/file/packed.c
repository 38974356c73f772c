#include "core/file/packed.h"

#include <string.h>
#include <zstd.h>

#include "core/base/file.h"
#include "core/elf/core_file.h"
#include "core/file/chunks.h"
#include "core/store/spill.h"

enum {
    BLOCK_SIZE = 128 << 10,
    LARGEST_WINDOW_LOG = 31, /* what `zstd --long=31` makes */
};

#define MAGIC(bytes) bytes, sizeof(bytes) - 1
#define ZSTD_FRAME "\x28\xb5\x2f\xfd"
#define ZSTD_SKIPPED_FRAME "\x50\x2a\x4d\x18" /* pzstd begins with one */

typedef struct {
    const char *magic;
    size_t size;
    const char *program; /* that unpacks it */
} wrapping;

static bool begins_with(const uint8_t *bytes, size_t size, const char *magic, size_t magic_size)
{
    return size >= magic_size && memcmp(bytes, magic, magic_size) == 0;
}

static ms_error *ask_to_unpack(const ms_input *input, const char *program)
{
    return ms_fail("'%s' is compressed; unpack it first, as in '%s -dc FILE > NEW_FILE', or give "
                   "--dump to compare it as it is",
                   input->path, program);
}

typedef struct {
    ZSTD_DCtx *zstd;
    ms_spill copy;
    uint64_t size, room;
    uint8_t packed[BLOCK_SIZE], plain[BLOCK_SIZE];
} unpacker;

static void drop_unpacker(unpacker **pointer)
{
    if (!*pointer)
        return;
    ZSTD_freeDCtx((*pointer)->zstd);
    ms_close_fd(&(*pointer)->copy.fd);
    free(*pointer);
}

static ms_error *no_room(const ms_input *input)
{
    return ms_fail("'%s' is compressed, and %s (TMPDIR) cannot take its contents", input->path,
                   ms_spill_folder());
}

/* Zeros, which are most of a core, stay holes in the copy. */
static ms_error *write_block(unpacker *u, const ms_input *input, size_t size)
{
    if (!u->size && !ms_is_core_file(u->plain, size) &&
        !begins_with(u->plain, size, MS_FILE_MAGIC, MS_FILE_MAGIC_SIZE))
        return ask_to_unpack(input, "zstd");
    bool is_zero = !size || (!u->plain[0] && memcmp(u->plain, u->plain + 1, size - 1) == 0);
    if (u->size + size > ms_file_size_limit() ||
        (!is_zero && (size > u->room || !ms_pwrite_all(u->copy.fd, u->plain, size, u->size))))
        return no_room(input);
    u->room -= is_zero ? 0 : size;
    u->size += size;
    return NULL;
}

/* A file that was cut short gives a core that is, and its reader says so. */
static ms_error *copy_contents(unpacker *u, ms_input *input, ms_work *work)
{
    ZSTD_inBuffer in = {u->packed};
    ZSTD_outBuffer out = {u->plain, sizeof u->plain};
    for (uint64_t at = 0;;) {
        MS_TRY(ms_work_report(work, "unpacking", at, input->size));
        if (in.pos == in.size) {
            MS_TRY(input->space.ops->read(&input->space, at, u->packed, BLOCK_SIZE, &in.size));
            in.pos = 0;
            at += in.size;
        }
        size_t before = out.pos, status = ZSTD_decompressStream(u->zstd, &out, &in);
        if (ZSTD_isError(status))
            return ms_fail("cannot unpack '%s': %s", input->path, ZSTD_getErrorName(status));
        bool has_ended = !in.size && out.pos == before;
        if (has_ended || out.pos == out.size) {
            MS_TRY(write_block(u, input, out.pos));
            out.pos = 0;
        }
        if (has_ended)
            return NULL;
    }
}

static ms_error *unpack_zstd(ms_input *input, ms_work *work)
{
    MS_AUTO(drop_unpacker) unpacker *u = calloc(1, sizeof *u);
    if (!u)
        return &ms_no_memory;
    u->copy.fd = -1;
    u->room = ms_spill_room(0);
    if (!(u->zstd = ZSTD_createDCtx()))
        return &ms_no_memory;
    ZSTD_DCtx_setParameter(u->zstd, ZSTD_d_windowLogMax, LARGEST_WINDOW_LOG);
    uint64_t start;
    ms_error_free(ms_spill_extend(&u->copy, u->room, &start));
    MS_TRY(copy_contents(u, input, work));
    if (ftruncate(u->copy.fd, (off_t)u->size) != 0)
        return no_room(input);
    ms_input_switch(input, &u->copy.fd, u->size);
    return NULL;
}

ms_error *ms_input_unpack(ms_input *input, ms_work *work)
{
    static const wrapping others[] = {{MAGIC("\x1f\x8b\x08"), "gzip"},
                                      {MAGIC("\xfd\x37\x7a\x58\x5a\x00"), "xz"},
                                      {MAGIC("\x04\x22\x4d\x18"), "lz4"},
                                      {MAGIC("\x02\x21\x4c\x18"), "lz4"},
                                      {MAGIC("\x89LZO\x00\r\n"), "lzop"}};
    uint8_t head[16];
    size_t size;
    MS_TRY(input->space.ops->read(&input->space, 0, head, sizeof head, &size));
    if (begins_with(head, size, MAGIC(ZSTD_FRAME)) ||
        begins_with(head, size, MAGIC(ZSTD_SKIPPED_FRAME)))
        return unpack_zstd(input, work);
    for (size_t i = 0; i < MS_COUNT(others); i++)
        if (begins_with(head, size, others[i].magic, others[i].size))
            return ask_to_unpack(input, others[i].program);
    /* Between its two marks, bzip2 has the level. */
    if (size == sizeof head && begins_with(head, size, MAGIC("BZh")) &&
        begins_with(head + 4, size - 4, MAGIC("1AY&SY")))
        return ask_to_unpack(input, "bzip2");
    if (begins_with(head, size, MAGIC("MDMP\x93\xa7")))
        return ms_fail("'%s' is a minidump, which memsnap reads only through LLDB: open it with "
                       "'memsnap lldb PROGRAM --core FILE', then use 'memsnap save' and 'memsnap "
                       "export'; or give --dump to compare it as plain bytes",
                       input->path);
    return NULL;
}
