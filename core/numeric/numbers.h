/*
 * A changed array of numbers in a few figures: how many elements, where, and by how much. The cost
 * follows the changed pages, and the memory used does not grow with the number of changes.
 */
#pragma once

#include "core/delta/delta.h"
#include "core/types/axes.h"
#include "core/types/scalar.h"

/* A float's change is tolerated if it is within either bound. All zero means exact. */
typedef struct ms_tolerance {
    double absolute, relative; /* |new - old| <= absolute + relative * |old| */
    uint64_t ulps;
} ms_tolerance;

bool ms_tolerance_is_exact(const ms_tolerance *tolerance);
/* For two values of one type. False for anything but floats, and for a new or lost NaN or Inf. */
bool ms_is_tolerated(const ms_tolerance *tolerance, const ms_scalar *old, const ms_scalar *new);

enum {
    MS_RANK_LIMIT = 8,
    MS_SAMPLE_LIMIT = 8,
};

typedef struct ms_shape {
    unsigned rank;
    uint64_t lengths[MS_RANK_LIMIT]; /* outermost first */
} ms_shape;

static inline ms_shape ms_shape_of(const ms_type *array)
{
    ms_shape shape = {0};
    for (; array->kind == MS_TYPE_ARRAY; array = array->element) {
        if (shape.rank < MS_RANK_LIMIT)
            shape.lengths[shape.rank++] = array->count;
        else
            shape.lengths[MS_RANK_LIMIT - 1] *= array->count;
    }
    return shape;
}

static inline uint64_t ms_shape_count(const ms_shape *shape)
{
    uint64_t count = 1;
    for (unsigned i = 0; i < shape->rank; i++)
        count *= shape->lengths[i];
    return count;
}

typedef struct ms_numbers {
    ms_delta *delta;
    uint64_t address; /* of element 0 */
    const ms_type *element;
    ms_shape shape;
    uint64_t first_index; /* added to the outermost index in text */
    ms_range within;      /* the bytes to look at; both memories hold them, in whole elements */
    const ms_type *array; /* may be null; it gives the subscripts, and any gaps */
} ms_numbers;

static inline bool ms_numbers_have_gaps(const ms_numbers *numbers)
{
    return numbers->array && numbers->array->has_gaps;
}

/* Where an element is, by its flat index; and how many end at or before an address. */
uint64_t ms_numbers_address(const ms_numbers *numbers, uint64_t index);
uint64_t ms_numbers_count_before(const ms_numbers *numbers, uint64_t address);
/* Copies those elements side by side. Any thread may, if the memory is concurrent. */
ms_error *ms_numbers_copy(const ms_numbers *numbers, const ms_memory *memory, ms_range indexes,
                          uint8_t *out);

/* Indexes are flat and count from 0. An element counts as changed if any of its bytes differs. */
typedef struct ms_summary {
    uint64_t elements;        /* looked at */
    uint64_t changed;         /* tolerated ones too */
    uint64_t tolerated;       /* elements */
    uint64_t tolerated_bytes; /* the differing bytes in those */
    uint64_t one_ulp;         /* floats that moved to the next representable value */
    uint64_t new_nan, new_inf;
    uint64_t first_nan, first_inf;
    bool has_max;        /* some changed element is finite on both sides */
    long double max_abs; /* the largest |new - old| among those, compared as floats or doubles */
    uint64_t max_index;
    uint64_t samples[MS_SAMPLE_LIMIT]; /* the first that changed and are not tolerated */
    unsigned sample_count;
    /*
     * Where those elements are, exactly: "all", "[256..319][512..575]", "[*][7]", "[0..98 step 2]",
     * "[8..71, 4 of every 20]", "all except [*][1023] and [1023][*]", "[i][j] where j <= i". If
     * nothing that short is exact, a bound: "scattered within [3..900]", or just "scattered".
     * Empty if there are none.
     */
    char where[160];
} ms_summary;

ms_error *ms_numbers_summarize(const ms_numbers *numbers, const ms_tolerance *tolerance,
                               ms_work *work, ms_summary *out);

/*
 * Moves the start of `rest`, whole elements of a flat array, to the first whose change is not
 * tolerated, or to its end. Much quicker than asking about each. Makes small reads.
 */
ms_error *ms_skip_tolerated(ms_delta *delta, const ms_type *element, const ms_tolerance *tolerance,
                            ms_work *work, ms_range *rest);

/* "[3][17]" for a flat index. */
void ms_numbers_format_index(ms_text *out, const ms_numbers *numbers, uint64_t index);
/* How many representable values apart two finite floats are; UINT64_MAX if that is unknown. */
uint64_t ms_ulp_distance(const ms_scalar *old, const ms_scalar *new);
/* |new - old|; not finite if either is not. */
long double ms_abs_distance(const ms_scalar *old, const ms_scalar *new);
