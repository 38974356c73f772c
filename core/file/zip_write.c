#include <zlib.h>

#include "core/file/zip.h"
#include "core/file/zip_records.h"

enum {
    VERSION = 45,            /* the first with ZIP64 */
    MADE_ON_UNIX = 3 << 8,   /* beside the version */
    HAS_DESCRIPTOR = 1 << 3, /* the CRC comes after the bytes */
    FIRST_DATE = 1 << 5 | 1, /* 1 January 1980, so that equal arrays give equal files */
    PRIVATE_FILE = 0100600,  /* the mode that unzip gives it */
};

typedef struct {
    uint8_t size;
    uint64_t value;
} field;

static ms_error *put_bytes(ms_zip_writer *zip, const void *bytes, size_t size)
{
    zip->size += size;
    return zip->out->write(zip->out->context, bytes, size);
}

static ms_error *put_fields(ms_zip_writer *zip, const field *fields, size_t count)
{
    uint8_t bytes[64];
    size_t size = 0;
    for (size_t i = 0; i < count; size += fields[i++].size)
        ms_encode_unsigned((ms_platform){0}, fields[i].value, bytes + size, fields[i].size);
    return put_bytes(zip, bytes, size);
}

#define PUT(zip, ...) put_fields(zip, (field[]){__VA_ARGS__}, MS_COUNT(((field[]){__VA_ARGS__})))

static ms_zip_member *present_member(const ms_zip_writer *zip)
{
    return &zip->directory.members.items[zip->directory.members.count - 1];
}

/* What a member's header and its entry in the directory have in common. */
static ms_error *put_details(ms_zip_writer *zip, const ms_zip_member *member, size_t extra_size)
{
    return PUT(zip, {2, VERSION}, {2, HAS_DESCRIPTOR}, {2, MS_ZIP_STORED}, {2, 0}, {2, FIRST_DATE},
               {4, member->crc}, {4, UINT32_MAX}, {4, UINT32_MAX}, {2, strlen(member->name)},
               {2, extra_size});
}

ms_error *ms_zip_begin_member(ms_zip_writer *zip, const char *name, uint64_t size)
{
    ms_zip_member member = {ms_arena_string(&zip->directory.names, name), zip->size, size, size};
    MS_TRY(member.name ? MS_APPEND(&zip->directory.members, member) : &ms_no_memory);
    MS_TRY(PUT(zip, {4, MS_ZIP_MEMBER}));
    MS_TRY(put_details(zip, &member, 20));
    MS_TRY(put_bytes(zip, name, strlen(name)));
    return PUT(zip, {2, MS_ZIP_EXTRA64}, {2, 16}, {8, size}, {8, size});
}

ms_error *ms_zip_add(void *zip, const char *bytes, size_t size)
{
    ms_zip_member *member = present_member(zip);
    member->crc = (uint32_t)crc32_z(member->crc, (const uint8_t *)bytes, size);
    return put_bytes(zip, bytes, size);
}

ms_error *ms_zip_end_member(ms_zip_writer *zip)
{
    const ms_zip_member *member = present_member(zip);
    return PUT(zip, {4, MS_ZIP_DESCRIPTOR}, {4, member->crc}, {8, member->size}, {8, member->size});
}

static ms_error *put_entry(ms_zip_writer *zip, const ms_zip_member *member)
{
    MS_TRY(PUT(zip, {4, MS_ZIP_ENTRY}, {2, MADE_ON_UNIX | VERSION}));
    MS_TRY(put_details(zip, member, 28));
    /* No comment, disk 0, no internal attributes, the mode, and the offset. */
    MS_TRY(PUT(zip, {2, 0}, {2, 0}, {2, 0}, {4, (uint64_t)PRIVATE_FILE << 16}, {4, UINT32_MAX}));
    MS_TRY(put_bytes(zip, member->name, strlen(member->name)));
    return PUT(zip, {2, MS_ZIP_EXTRA64}, {2, 24}, {8, member->size}, {8, member->size},
               {8, member->offset});
}

ms_error *ms_zip_finish(ms_zip_writer *zip)
{
    uint64_t start = zip->size, count = zip->directory.members.count;
    MS_EACH (member, &zip->directory.members)
        MS_TRY(put_entry(zip, member));
    uint64_t end = zip->size, few = ms_min(count, UINT16_MAX);
    MS_TRY(PUT(zip, {4, MS_ZIP_END64}, {8, MS_ZIP_END64_SIZE - 12}, {2, VERSION}, {2, VERSION},
               {4, 0}, {4, 0}, {8, count}, {8, count}, {8, end - start}, {8, start}));
    MS_TRY(PUT(zip, {4, MS_ZIP_LOCATOR}, {4, 0}, {8, end}, {4, 1}));
    return PUT(zip, {4, MS_ZIP_END}, {2, 0}, {2, 0}, {2, few}, {2, few},
               {4, ms_min(end - start, UINT32_MAX)}, {4, ms_min(start, UINT32_MAX)}, {2, 0});
}
