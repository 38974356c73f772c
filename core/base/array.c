#include "core/base/array.h"

#include <string.h>

ms_error *ms_array_grow(void *address_of_items, size_t *capacity, size_t wanted, size_t item_size)
{
    size_t grown = *capacity + *capacity / 2 + 8;
    if (grown < wanted)
        grown = wanted;
    void *items;
    memcpy(&items, address_of_items, sizeof items);
    items = reallocarray(items, grown, item_size);
    if (!items)
        return &ms_no_memory;
    memcpy(address_of_items, &items, sizeof items);
    *capacity = grown;
    return NULL;
}

void ms_array_free(void *array)
{
    MS_ARRAY(void) any;
    memcpy(&any, array, sizeof any);
    free(any.items);
    memset(array, 0, sizeof any);
}
