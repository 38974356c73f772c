#include <zlib.h>

#include "core/base/file.h"
#include "core/file/zip.h"
#include "core/file/zip_records.h"
#include "core/store/spill.h"

enum {
    DIRECTORY_LIMIT = 64 << 20,
    BLOCK_SIZE = 128 << 10,
};

void ms_zip_directory_free(ms_zip_directory *directory)
{
    ms_array_free(&directory->members);
    ms_arena_free(&directory->names);
}

static uint64_t number(const uint8_t *bytes, size_t size)
{
    return ms_decode_unsigned((ms_platform){0}, bytes, size);
}

static bool read_record(ms_input *input, uint64_t offset, uint32_t mark, uint8_t *out, size_t size)
{
    return ms_space_read(&input->space, offset, out, size) && number(out, 4) == mark;
}

static ms_error *damaged(const char *part)
{
    return ms_fail("it is truncated or damaged: %s is not as a zip file has it", part);
}

bool ms_zip_starts_with(ms_input *input, const char *suffix)
{
    uint8_t header[MS_ZIP_MEMBER_SIZE], ending[8];
    size_t length = ms_min(strlen(suffix), sizeof ending);
    return read_record(input, 0, MS_ZIP_MEMBER, header, sizeof header) &&
           ms_space_read(&input->space, sizeof header + number(header + 26, 2) - length, ending,
                         length) &&
           memcmp(ending, suffix, length) == 0;
}

/* The last record may be followed by a comment. */
static ms_error *find_directory(ms_input *input, uint64_t *start, uint64_t *size)
{
    uint8_t end[MS_ZIP_END64_SIZE], locator[MS_ZIP_LOCATOR_SIZE];
    uint64_t at = input->size - MS_ZIP_END_SIZE;
    for (unsigned comment = 0; !read_record(input, at, MS_ZIP_END, end, MS_ZIP_END_SIZE); at--)
        if (!at || at > input->size || comment++ == UINT16_MAX)
            return damaged("its end");
    *size = number(end + 12, 4);
    *start = number(end + 16, 4);
    if (!read_record(input, at - sizeof locator, MS_ZIP_LOCATOR, locator, sizeof locator))
        return NULL;
    if (!read_record(input, number(locator + 8, 8), MS_ZIP_END64, end, sizeof end))
        return damaged("its end");
    *size = number(end + 40, 8);
    *start = number(end + 48, 8);
    return NULL;
}

static void read_wide_numbers(const uint8_t *extra, size_t left, ms_zip_member *member)
{
    uint64_t *fields[] = {&member->size, &member->packed_size, &member->offset};
    for (size_t size; left >= 4 && (size = 4 + number(extra + 2, 2)) <= left;
         extra += size, left -= size) {
        for (size_t i = 0, at = 4; number(extra, 2) == MS_ZIP_EXTRA64 && i < MS_COUNT(fields);
             i++) {
            if (*fields[i] == UINT32_MAX && at + 8 <= size) {
                *fields[i] = number(extra + at, 8);
                at += 8;
            }
        }
    }
}

/* `used` gets the entry's size. */
static ms_error *add_member(const uint8_t *entry, size_t left, ms_zip_directory *out, size_t *used)
{
    if (left < MS_ZIP_ENTRY_SIZE || number(entry, 4) != MS_ZIP_ENTRY)
        return damaged("its directory");
    size_t name_size = number(entry + 28, 2), extra_size = number(entry + 30, 2);
    if ((*used = MS_ZIP_ENTRY_SIZE + name_size + extra_size + number(entry + 32, 2)) > left)
        return damaged("its directory");
    const uint8_t *name = entry + MS_ZIP_ENTRY_SIZE;
    char *copy = ms_arena_alloc(&out->names, name_size + 1);
    if (!copy)
        return &ms_no_memory;
    ms_zip_member member = {.name = memcpy(copy, name, name_size),
                            .offset = number(entry + 42, 4),
                            .size = number(entry + 24, 4),
                            .packed_size = number(entry + 20, 4),
                            .crc = (uint32_t)number(entry + 16, 4),
                            .method = (uint16_t)number(entry + 10, 2)};
    read_wide_numbers(name + name_size, extra_size, &member);
    return MS_APPEND(&out->members, member);
}

ms_error *ms_zip_read_directory(ms_input *input, ms_zip_directory *out)
{
    uint64_t start = 0, size = 0;
    MS_TRY(find_directory(input, &start, &size));
    if (size > ms_min(DIRECTORY_LIMIT, input->size))
        return damaged("its directory");
    MS_AUTO_FREE uint8_t *entries = malloc(size + 1);
    if (!entries)
        return &ms_no_memory;
    if (!ms_space_read(&input->space, start, entries, size))
        return damaged("its directory");
    for (size_t at = 0, used = 0; at < size; at += used)
        MS_TRY(add_member(entries + at, size - at, out, &used));
    return NULL;
}

typedef struct {
    z_stream stream;
    ms_spill copy;
    uint64_t size; /* of the contents so far */
    uLong crc;
    uint8_t packed[BLOCK_SIZE], plain[BLOCK_SIZE];
} unpacker;

static void drop_unpacker(unpacker **pointer)
{
    if (!*pointer)
        return;
    inflateEnd(&(*pointer)->stream);
    ms_close_fd(&(*pointer)->copy.fd);
    free(*pointer);
}

static ms_error *no_room(void)
{
    return ms_fail("it is compressed, and %s (TMPDIR) cannot take its contents", ms_spill_folder());
}

static ms_error *inflate_block(unpacker *u, size_t size, uint64_t limit)
{
    u->stream.next_in = u->packed;
    u->stream.avail_in = (uInt)size;
    do {
        u->stream.next_out = u->plain;
        u->stream.avail_out = BLOCK_SIZE;
        int status = inflate(&u->stream, Z_NO_FLUSH);
        size_t made = BLOCK_SIZE - u->stream.avail_out;
        if (status == Z_MEM_ERROR)
            return &ms_no_memory;
        if ((status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) ||
            made > limit - u->size)
            return damaged("the compressed array");
        if (!ms_pwrite_all(u->copy.fd, u->plain, made, u->size))
            return no_room();
        u->crc = crc32_z(u->crc, u->plain, made);
        u->size += made;
    } while (!u->stream.avail_out);
    return NULL;
}

static ms_error *start_inflating(unpacker *u, uint64_t size)
{
    if (inflateInit2(&u->stream, -MAX_WBITS) != Z_OK)
        return &ms_no_memory;
    ms_error_free(ms_spill_extend(&u->copy, size, &(uint64_t){0}));
    return u->copy.fd < 0 || size > ms_spill_room(0) ? no_room() : NULL;
}

static ms_error *read_contents(unpacker *u, ms_input *input, const ms_zip_member *member,
                               uint64_t start, ms_work *work)
{
    for (uint64_t done = 0, size; done < member->packed_size; done += size) {
        MS_TRY(ms_work_report(work, "unpacking", done, member->packed_size));
        size = ms_min(member->packed_size - done, BLOCK_SIZE);
        if (!ms_space_read(&input->space, start + done, u->packed, size))
            return damaged("the array's size");
        if (member->method == MS_ZIP_DEFLATED) {
            MS_TRY(inflate_block(u, size, member->size));
        } else {
            u->crc = crc32_z(u->crc, u->packed, size);
            u->size += size;
        }
    }
    return u->size == member->size && u->crc == member->crc ? NULL
                                                            : damaged("the array's checksum");
}

ms_error *ms_zip_open_member(ms_input *input, const ms_zip_member *member, ms_work *work,
                             ms_range *out)
{
    uint8_t header[MS_ZIP_MEMBER_SIZE];
    bool is_deflated = member->method == MS_ZIP_DEFLATED;
    if (!is_deflated && member->method != MS_ZIP_STORED)
        return ms_fail("it is compressed in a way that NumPy does not use; unzip it first");
    if (!read_record(input, member->offset, MS_ZIP_MEMBER, header, sizeof header))
        return damaged("the array's header");
    uint64_t start =
        member->offset + sizeof header + number(header + 26, 2) + number(header + 28, 2);
    MS_AUTO(drop_unpacker) unpacker *u = calloc(1, sizeof *u);
    if (!u)
        return &ms_no_memory;
    u->copy.fd = -1;
    if (is_deflated)
        MS_TRY(start_inflating(u, member->size));
    MS_TRY(read_contents(u, input, member, start, work));
    if (is_deflated) {
        ms_input_switch(input, &u->copy.fd, u->size);
        start = 0;
    }
    *out = (ms_range){start, start + member->size};
    return NULL;
}
