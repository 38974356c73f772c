#include "core/file/npy.h"

#include "core/elf/module.h"
#include "core/file/npy_reorder.h"

#define FORTRAN_ORDER "array in Fortran order"

enum {
    HEADER_LIMIT = 1 << 20,
};

/* Takes the header off the front of `rest`. */
static ms_error *read_header(ms_input *input, ms_range *rest, ms_types *types, ms_npy_header *out)
{
    uint8_t start[MS_NPY_MAGIC_SIZE + 6];
    if (ms_range_size(*rest) < sizeof start ||
        !ms_space_read(&input->space, rest->start, start, sizeof start))
        return ms_fail("it is too short for a .npy file");
    if (memcmp(start, MS_NPY_MAGIC, MS_NPY_MAGIC_SIZE) != 0)
        return ms_fail("it does not begin as a .npy file does; --dump compares it as plain bytes");
    const uint8_t *version = start + MS_NPY_MAGIC_SIZE;
    if (version[0] < 1 || version[0] > 3 || version[1])
        return ms_fail("it is a .npy file of version %u.%u, and memsnap reads 1.0 to 3.0",
                       version[0], version[1]);
    size_t width = version[0] == 1 ? 2 : 4;
    rest->start += MS_NPY_MAGIC_SIZE + 2 + width;
    uint64_t size = ms_decode_unsigned((ms_platform){0}, version + 2, width);
    if (size > HEADER_LIMIT)
        return ms_fail("the .npy header claims %s, and the limit is 1 MiB", ms_size(size).text);
    MS_AUTO_FREE char *text = malloc(size + 1);
    if (!text)
        return &ms_no_memory;
    if (size > ms_range_size(*rest) || !ms_space_read(&input->space, rest->start, text, size))
        return ms_fail("it is truncated within its .npy header");
    rest->start += size;
    return ms_npy_header_parse(text, size, version[0] == 3, types, out);
}

static ms_error *check_size(uint64_t needed, uint64_t present)
{
    if (present < needed)
        return ms_fail("it is truncated: its shape and dtype need %s bytes, and it has %s",
                       ms_count(needed).text, ms_count(present).text);
    if (present > needed)
        return ms_fail("%s bytes follow its array, and may be further arrays; save each to a file "
                       "of its own, or give --dump to compare plain bytes",
                       ms_count(present - needed).text);
    return NULL;
}

ms_error *ms_npy_read(ms_input *input, ms_range within, ms_work *work, ms_snapshot *snapshot)
{
    MS_AUTO(ms_npy_header_free) ms_npy_header header = {0};
    ms_types *types = ms_module_set_types(snapshot->module_set);
    ms_object array = {.name = "array"};
    MS_TRY(read_header(input, &within, types, &header));
    MS_TRY(ms_dimensions_type(types, &header.dimensions, &array.type));
    MS_TRY(check_size(array.type->size, ms_range_size(within)));
    bool is_transposed = ms_npy_needs_transposing(&header);
    if (array.type->size && (is_transposed || header.swaps.count)) {
        MS_TRY(ms_npy_reorder(input, within, &header, work));
        within.start = 0;
    }

    array.range.end = array.type->size;
    snapshot->process_id = MS_PROCESS_OF_EVERY_NPY;
    snapshot->what = is_transposed ? FORTRAN_ORDER : "array";
    snapshot->time = input->time;
    MS_TRY(ms_ranges_add(&snapshot->asked, array.range));
    MS_TRY(MS_APPEND(&snapshot->objects, array));
    return ms_input_defer(input, array.range, within.start, &snapshot->host);
}

bool ms_npy_was_in_fortran_order(const ms_snapshot *snapshot)
{
    return strcmp(snapshot->what, FORTRAN_ORDER) == 0;
}
