/*
 * The array is copied a tile at a time. A tile is long in the first dimensions, which are
 * contiguous in Fortran order, and in the last ones, so that both reads and writes are large.
 */
#include "core/file/npy_reorder.h"

#include <math.h>

#include "core/base/file.h"
#include "core/store/spill.h"

enum {
    TILE_SIZE = 4 << 20,
    LARGEST_ELEMENT = 64 << 20,
};

typedef uint64_t per_dimension[MS_TYPE_DEPTH_LIMIT];

typedef struct {
    const ms_npy_header *header;
    ms_dimensions array;
    uint64_t element_size;
    per_dimension tile;           /* the lengths of a whole tile */
    per_dimension corner, extent; /* of the present one, which may be cut short */
    uint8_t *read, *reordered;    /* that tile in Fortran order, and in C order */
    int copy;
} reorderer;

static void free_reorderer(reorderer *r)
{
    free(r->read);
    free(r->reordered);
    ms_close_fd(&r->copy);
}

bool ms_npy_needs_transposing(const ms_npy_header *header)
{
    unsigned long_dimensions = 0;
    for (unsigned i = 0; i < header->dimensions.rank; i++)
        long_dimensions += header->dimensions.lengths[i] > 1;
    return header->is_fortran_order && long_dimensions > 1;
}

/* The dimension whose index changes `n`th fastest. */
static unsigned nth_fastest(const reorderer *r, bool is_fortran, unsigned n)
{
    return is_fortran ? n : r->array.rank - 1 - n;
}

/* Lengthens the tile until it has about `wanted` neighbouring elements in that order. */
static void stretch_tile(reorderer *r, bool is_fortran, uint64_t wanted)
{
    for (unsigned n = 0; n < r->array.rank; n++) {
        unsigned i = nth_fastest(r, is_fortran, n);
        r->tile[i] = ms_max(ms_max(r->tile[i], 1), ms_min(r->array.lengths[i], wanted));
        wanted /= r->array.lengths[i];
    }
}

static uint64_t count_elements(const reorderer *r, const uint64_t *lengths)
{
    uint64_t count = 1;
    for (unsigned i = 0; i < r->array.rank; i++)
        count *= lengths[i];
    return count;
}

/* Where in a file of that order the tile's element number `number` is, counted in that order. */
static uint64_t offset_in_file(const reorderer *r, bool is_fortran, uint64_t number)
{
    uint64_t offset = 0, stride = r->element_size;
    for (unsigned n = 0; n < r->array.rank; n++) {
        unsigned i = nth_fastest(r, is_fortran, n);
        offset += (r->corner[i] + number % r->extent[i]) * stride;
        number /= r->extent[i];
        stride *= r->array.lengths[i];
    }
    return offset;
}

/* How many of the tile's elements follow one another in a file of that order. */
static uint64_t run_length(const reorderer *r, bool is_fortran)
{
    uint64_t length = 1;
    for (unsigned n = 0; n < r->array.rank; n++) {
        unsigned i = nth_fastest(r, is_fortran, n);
        length *= r->extent[i];
        if (r->extent[i] < r->array.lengths[i])
            break;
    }
    return length;
}

static void swap_bytes(const ms_npy_header *header, uint8_t *element)
{
    MS_EACH (swap, &header->swaps) {
        uint8_t *number = element + swap->offset;
        for (uint64_t n = 0; n < swap->count; n++, number += swap->size) {
            for (unsigned low = 0, high = swap->size - 1U; low < high; low++, high--) {
                uint8_t byte = number[low];
                number[low] = number[high];
                number[high] = byte;
            }
        }
    }
}

static void reorder_tile(const reorderer *r, uint64_t count)
{
    per_dimension index = {0}, strides;
    for (uint64_t i = 0, stride = r->element_size; i < r->array.rank; stride *= r->extent[i++])
        strides[i] = stride;
    uint8_t *to = r->reordered;
    for (uint64_t from = 0; count--; to += r->element_size) {
        memcpy(to, r->read + from, r->element_size);
        swap_bytes(r->header, to);
        for (unsigned i = r->array.rank; i-- > 0;) {
            from += strides[i];
            if (++index[i] < r->extent[i])
                break;
            from -= strides[i] * index[i];
            index[i] = 0;
        }
    }
}

static ms_error *no_room(void)
{
    return ms_fail("it is big-endian or in Fortran order, and %s (TMPDIR) cannot take a reordered "
                   "copy of it",
                   ms_spill_folder());
}

static ms_error *copy_tile(reorderer *r, ms_input *input, uint64_t offset)
{
    for (unsigned i = 0; i < r->array.rank; i++)
        r->extent[i] = ms_min(r->tile[i], r->array.lengths[i] - r->corner[i]);
    uint64_t count = count_elements(r, r->extent), size = r->element_size;
    for (uint64_t n = 0, run = run_length(r, true); n < count; n += run)
        MS_TRY(input->space.ops->read(&input->space, offset + offset_in_file(r, true, n),
                                      r->read + n * size, run * size, &(size_t){0}));
    reorder_tile(r, count);
    for (uint64_t n = 0, run = run_length(r, false); n < count; n += run)
        if (!ms_pwrite_all(r->copy, r->reordered + n * size, run * size,
                           offset_in_file(r, false, n)))
            return no_room();
    return NULL;
}

static bool next_tile(reorderer *r)
{
    for (unsigned i = r->array.rank; i-- > 0;) {
        if ((r->corner[i] += r->tile[i]) < r->array.lengths[i])
            return true;
        r->corner[i] = 0;
    }
    return false;
}

ms_error *ms_npy_reorder(ms_input *input, ms_range data, const ms_npy_header *header, ms_work *work)
{
    uint64_t size = ms_range_size(data), element_size = header->dimensions.element->size;
    MS_AUTO(free_reorderer) reorderer r = {header, header->dimensions, element_size, .copy = -1};
    if (element_size > LARGEST_ELEMENT)
        return ms_fail("its elements are too large to reorder; save it little-endian, in C order");
    uint64_t run = TILE_SIZE / element_size;
    if (ms_npy_needs_transposing(header))
        run = (uint64_t)sqrt((double)run);
    else
        r.array = (ms_dimensions){1, {size / element_size}};
    stretch_tile(&r, true, run);
    stretch_tile(&r, false, run);
    size_t tile_size = count_elements(&r, r.tile) * element_size;
    if (!(r.read = malloc(tile_size)) || !(r.reordered = malloc(tile_size)))
        return &ms_no_memory;

    ms_spill copy = {.fd = -1};
    ms_error_free(ms_spill_extend(&copy, size, &(uint64_t){0}));
    if ((r.copy = copy.fd) < 0 || size > ms_spill_room(0))
        return no_room();
    uint64_t done = 0;
    do {
        MS_TRY(ms_work_report(work, "reordering", done, size));
        MS_TRY(copy_tile(&r, input, data.start));
        done += count_elements(&r, r.extent) * element_size;
    } while (next_tile(&r));
    ms_input_switch(input, &r.copy, size);
    return NULL;
}
