/* Growable arrays: `MS_ARRAY(int) list = {0}`. The items move when the array grows. */
#pragma once

#include <stdlib.h>

#include "core/base/error.h"

#define MS_ARRAY(type)                                                                             \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

#define MS_COUNT(fixed_array) (sizeof(fixed_array) / sizeof((fixed_array)[0]))

/* Both evaluate to an error pointer. */
#define MS_RESERVE(array, wanted)                                                                  \
    ms_array_reserve(&(array)->items, &(array)->capacity, (wanted),                                \
                     sizeof(__typeof__(*(array)->items)))
#define MS_APPEND(array, ...)                                                                      \
    ({                                                                                             \
        ms_error *ms_append_error = MS_RESERVE(array, (array)->count + 1);                         \
        if (!ms_append_error) {                                                                    \
            (array)->items[(array)->count] = (__VA_ARGS__);                                        \
            (array)->count++;                                                                      \
        }                                                                                          \
        ms_append_error;                                                                           \
    })

/* `item` points at each item in turn. */
#define MS_EACH(item, array)                                                                       \
    for (__typeof__(*(array)->items) *item = (array)->items;                                       \
         (item) && (item) < (array)->items + (array)->count; (item)++)

#define MS_SORT(array, compare)                                                                    \
    do {                                                                                           \
        if ((array)->count > 1)                                                                    \
            qsort((array)->items, (array)->count, sizeof(__typeof__(*(array)->items)), compare);   \
    } while (0)

/* -1, 0 or 1, for comparison functions. */
#define MS_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

ms_error *ms_array_grow(void *address_of_items, size_t *capacity, size_t wanted, size_t item_size);

static inline ms_error *ms_array_reserve(void *address_of_items, size_t *capacity, size_t wanted,
                                         size_t item_size)
{
    return wanted <= *capacity ? NULL
                               : ms_array_grow(address_of_items, capacity, wanted, item_size);
}

/* Frees any MS_ARRAY, given its address, and leaves it empty. Fits MS_AUTO. */
void ms_array_free(void *array);
