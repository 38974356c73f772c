#include "core/file/npz.h"

#include <inttypes.h>

#include "core/file/dump.h"
#include "core/file/npy.h"
#include "core/file/npy_dtype.h"
#include "core/file/row_order.h"

#define SUFFIX ".npy"

enum {
    KEYS_LISTED = 20,
    ALIGNMENT = 64, /* of the data within a .npy file */
};

static size_t key_length(const ms_zip_member *member)
{
    size_t length = strlen(member->name), suffix = strlen(SUFFIX);
    return length >= suffix && strcmp(member->name + length - suffix, SUFFIX) == 0 ? length - suffix
                                                                                   : length;
}

static ms_error *ask_for_key(const ms_zip_directory *directory, const char *key)
{
    MS_AUTO(ms_text_free) ms_text keys = {0};
    size_t count = directory->members.count;
    if (!count)
        return ms_fail("it holds no array");
    for (size_t i = 0; i < ms_min(count, KEYS_LISTED); i++) {
        const ms_zip_member *member = &directory->members.items[i];
        ms_text_add(&keys, i ? ", " : "");
        ms_text_add_escaped(&keys, member->name, key_length(member), false);
    }
    ms_text_add(&keys, count > KEYS_LISTED ? ", ..." : "");
    if (key)
        return ms_fail("no array is named '%s'; it has %s", key, ms_text_string(&keys));
    return ms_fail("it holds %zu arrays (%s); choose one as in FILE.npz:KEY", count,
                   ms_text_string(&keys));
}

ms_error *ms_npz_find(ms_input *input, const char *key, ms_work *work, ms_range *out)
{
    MS_AUTO(ms_zip_directory_free) ms_zip_directory directory = {0};
    MS_TRY(ms_zip_read_directory(input, &directory));
    /* Of several with one name, NumPy takes the last. */
    const ms_zip_member *found = NULL;
    MS_EACH (member, &directory.members)
        if (key ? key_length(member) == strlen(key) && ms_starts_with(member->name, key)
                : directory.members.count == 1)
            found = member;
    return found ? ms_zip_open_member(input, found, work, out) : ask_for_key(&directory, key);
}

/* The file has one order for all dimensions, those of an element too. */
static bool is_in_fortran_order(const ms_type *type)
{
    return ms_array_axes(type) && !ms_array_is_packed(type, false) &&
           ms_array_is_packed(type, true) && ms_npy_dimensions_of(type).rank == type->axes->levels;
}

static void format_dictionary(ms_text *out, const ms_object *array, ms_platform platform,
                              unsigned *losses)
{
    ms_dimensions dimensions = {1, {ms_range_size(array->range)}};
    ms_text_add(out, "{'descr': ");
    if (array->type) {
        dimensions = ms_npy_dimensions_of(array->type);
        ms_npy_format_dtype(out, dimensions.element, platform, losses);
    } else {
        ms_text_add(out, "'|u1'");
    }
    const ms_axes *axes = ms_array_axes(array->type);
    for (unsigned i = 0, kept = 0; axes && i < axes->rank; i++)
        if (axes->items[i].cut != MS_AXIS_FIXED)
            dimensions.lengths[kept++] = axes->items[i].count;
    ms_text_format(out, ", 'fortran_order': %s, 'shape': ",
                   is_in_fortran_order(array->type) ? "True" : "False");
    ms_dimensions_format(out, &dimensions);
    ms_text_add(out, ", }");
}

/* All that comes before the data. Version 2 differs from 1 only in allowing a longer dictionary. */
static void format_header(ms_text *out, const ms_text *dictionary)
{
    uint8_t version = dictionary->length + ALIGNMENT > UINT16_MAX ? 2 : 1, length[4];
    size_t width = version == 1 ? 2 : 4, start = MS_NPY_MAGIC_SIZE + 2 + width;
    size_t size = ms_align_down(start + dictionary->length + ALIGNMENT, ALIGNMENT) - start;
    ms_encode_unsigned((ms_platform){0}, size, length, width);
    ms_text_add(out, MS_NPY_MAGIC);
    ms_text_add_bytes(out, (uint8_t[]){version, 0}, 2);
    ms_text_add_bytes(out, length, width);
    ms_text_format(out, "%-*s\n", (int)size - 1, ms_text_string(dictionary));
}

static ms_error *add_row_by_row(ms_zip_writer *zip, const ms_memory *memory, const ms_object *array,
                                uint64_t size, ms_work *work)
{
    MS_AUTO_FREE uint8_t *window = malloc(MS_WINDOW_SIZE);
    for (uint64_t at = 0, end; window && at < size; at = end) {
        end = ms_next_boundary(at, MS_WINDOW_SIZE, size);
        MS_TRY(ms_work_report(work, "exporting", at, size));
        MS_TRY(ms_row_order_copy(memory, array, (ms_range){at, end}, window));
        MS_TRY(ms_zip_add(zip, (char *)window, end - at));
    }
    return window ? NULL : &ms_no_memory;
}

ms_error *ms_npz_add(ms_zip_writer *zip, const char *key, const ms_snapshot *snapshot,
                     const ms_object *array, ms_work *work, unsigned *losses)
{
    MS_AUTO(ms_text_free) ms_text name = {0}, dictionary = {0}, header = {0};
    const ms_memory *memory = ms_snapshot_memory(snapshot, array->space);
    ms_range range = array->range;
    ms_text_format(&name, "%s" SUFFIX, key);
    format_dictionary(&dictionary, array, memory->platform, losses);
    format_header(&header, &dictionary);
    MS_TRY(ms_text_check(&name));
    MS_TRY(ms_text_check(&dictionary));
    MS_TRY(ms_text_check(&header));
    const ms_type *packed = NULL;
    if (ms_array_axes(array->type) && !ms_array_is_packed(array->type, false) &&
        !is_in_fortran_order(array->type))
        MS_TRY(ms_row_order_type(array->type, &packed));
    uint64_t size = packed ? packed->size : ms_range_size(range);
    MS_TRY(ms_zip_begin_member(zip, name.data, header.length + size));
    MS_TRY(ms_zip_add(zip, header.data, header.length));
    MS_TRY(packed ? add_row_by_row(zip, memory, array, size, work)
                  : ms_dump_write(memory, &(ms_ranges){&range, 1, 1},
                                  &(ms_sink){.write = ms_zip_add, .context = zip}, work));
    return ms_zip_end_member(zip);
}
