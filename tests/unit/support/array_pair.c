#include "tests/unit/support/array_pair.h"

#include "tests/unit/support/check.h"

void array_pair_init(array_pair *pair, const ms_type *element, ms_shape shape, uint64_t address)
{
    size_t count = ms_shape_count(&shape), size = count * element->size;
    *pair = (array_pair){
        .numbers = {&pair->delta, address, element, shape, .within = {address, address + size}},
        .platform = {.pointer_size = 8},
        .count = count,
        .size = size,
        .old = calloc(size, 1),
        .new = calloc(size, 1),
    };
    assert_true(pair->old && pair->new);
    assert_ok(ms_store_create(&pair->store));
}

void array_pair_scan(array_pair *pair)
{
    for (int side = 0; side < 2; side++) {
        fake_space *space = &pair->spaces[side];
        fake_space_init(space, pair->numbers.address, side ? pair->new : pair->old, pair->size);
        space->space.platform = pair->platform;
        pair->memories[side] = fake_memory(pair->store, space);
        fake_memory_add(&pair->memories[side], space, space->range,
                        side ? MS_EXTENT_DEFERRED : MS_EXTENT_STORED);
    }
    assert_ok(ms_delta_scan(&pair->delta, &pair->memories[0], &pair->memories[1],
                            &(ms_ranges){&pair->spaces[0].range, 1, 1}, &(ms_work){0}));
}

ms_summary array_pair_summarize(array_pair *pair, ms_tolerance tolerance)
{
    if (!pair->delta.old)
        array_pair_scan(pair);
    ms_summary summary;
    assert_ok(ms_numbers_summarize(&pair->numbers, &tolerance, &(ms_work){.threads = 3}, &summary));
    return summary;
}

void array_pair_free(array_pair *pair)
{
    ms_delta_free(&pair->delta);
    ms_memory_free(&pair->memories[0]);
    ms_memory_free(&pair->memories[1]);
    ms_store_free(pair->store);
    free(pair->old);
    free(pair->new);
}
