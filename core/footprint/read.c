/* Opens an input and hands it to the reader for its kind. */
#include <elf.h>
#include <iconv.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "core/base/inputs.h"
#include "core/base/scope.h"
#include "core/footprint/map.h"
#include "core/footprint/record.h"

typedef struct contents {
    ms_string_view bytes;
    void *mapping;
    size_t mapping_size;
    ms_text copy; /* of a pipe, or of what had to be converted */
} contents;

static void contents_free(contents *file)
{
    if (file->mapping)
        munmap(file->mapping, file->mapping_size);
    ms_text_free(&file->copy);
}

static ms_error *load(const char *path, ms_work *work, contents *out)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size) {
        MS_AUTO(ms_close_fd) int fd = -1;
        MS_TRY(ms_inputs_open(path, &fd, &status));
        size_t size = (size_t)status.st_size;
        void *mapping = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
        if (mapping != MAP_FAILED) {
            *out = (contents){{mapping, size}, mapping, size};
            return NULL;
        }
    }
    MS_TRY(ms_inputs_read_text(path, work, &out->copy));
    out->bytes = (ms_string_view){ms_text_string(&out->copy), out->copy.length};
    return NULL;
}

/* Converts to UTF-8. PowerShell writes UTF-16 for `ld -M > firmware.map`. */
static ms_error *convert_utf16(contents *file)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return ms_fail("it is in UTF-16; save it as UTF-8");
    ms_text converted = {0};
    char *from = (char *)file->bytes.start;
    for (size_t left = file->bytes.length, before = 0; left && left != before;) {
        char chunk[16 * 1024], *to = chunk;
        size_t room = sizeof chunk;
        before = left;
        iconv(converter, &from, &left, &to, &room);
        ms_text_add_bytes(&converted, chunk, sizeof chunk - room);
    }
    iconv_close(converter);
    ms_text_free(&file->copy);
    file->copy = converted;
    file->bytes = (ms_string_view){ms_text_string(&converted), converted.length};
    return ms_text_check(&converted);
}

static ms_error *read_contents(const char *path, contents *file, ms_work *work, ms_footprint *out)
{
    if (ms_string_starts(file->bytes, ELFMAG))
        return ms_footprint_from_elf(path, work, out);
    if (ms_string_starts(file->bytes, "!<arch>\n"))
        return ms_fail("it is an archive, which has no footprint until it is linked; pass the "
                       "linked ELF file or its map");
    if (ms_string_starts(file->bytes, "\xff\xfe") || ms_string_starts(file->bytes, "\xfe\xff"))
        MS_TRY(convert_utf16(file));
    ms_string_view text = file->bytes;
    if (ms_string_starts(text, "\xef\xbb\xbf"))
        text = ms_string_from(text, 3);
    if (!text.length)
        return ms_fail("it is empty");
    if (ms_string_starts(text, MS_RECORD_MAGIC))
        return ms_record_parse(text, out);
    return ms_footprint_from_map(text, work, out);
}

static ms_error *check_not_empty(const ms_footprint *footprint)
{
    for (const ms_size_unit *unit = footprint->units; unit; unit = unit->hh.next)
        if (unit->bytes[MS_TEXT] || unit->bytes[MS_DATA] || unit->bytes[MS_BSS])
            return NULL;
    return ms_fail("it has no section that takes memory; did the link discard everything?");
}

ms_error *ms_footprint_read(const char *path, ms_work *work, ms_footprint *out)
{
    MS_AUTO(contents_free) contents file = {0};
    MS_TRY(load(path, work, &file));
    ms_error *error = read_contents(path, &file, work, out);
    return ms_error_wrap(error ? error : check_not_empty(out), "cannot measure '%s'", path);
}
