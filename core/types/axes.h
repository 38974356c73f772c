/*
 * Arrays whose subscripts are not C's: with declared bounds, in any order, and with any strides.
 *
 * Such a type is still arrays within arrays, one "level" for each axis, with the largest stride
 * outermost and addresses that rise with the position in a level. So a walk over memory needs to
 * know nothing of it but that elements may have gaps between them. Each level points at the same
 * ms_axes, which turns positions into the subscripts that the source would write.
 *
 * A type with gaps is only ever that of a whole object, and never a member's or an element's.
 */
#pragma once

#include "core/base/ranges.h"
#include "core/types/types.h"

enum {
    MS_AXIS_LIMIT = 15,
};

/* The numbers of these two are in files. */
typedef enum {
    MS_SUBSCRIPTS_PARENTHESES, /* (3,2) and (1:4,:), with both ends included */
    MS_SUBSCRIPTS_NUMPY,       /* [3, 2] and [0:4, :] */
    MS_SUBSCRIPTS_SUBSTRING,   /* (3:3) */
    MS_SUBSCRIPTS_COMPLEX,     /* the two parts, as members */
    MS_SUBSCRIPTS_COUNT,
} ms_subscripts;

typedef enum {
    MS_AXIS_WHOLE,
    MS_AXIS_OPEN,  /* its length is not known, and `count` is 0 */
    MS_AXIS_RANGE, /* a section has every `step`th subscript from `first` */
    MS_AXIS_FIXED, /* a section has only `first`, and no level for it */
} ms_axis_cut;

typedef struct ms_axis {
    int64_t first; /* subscript */
    uint64_t count;
    int64_t stride; /* in bytes, from one element to the next; it may be negative or 0 */
    int32_t step;
    ms_axis_cut cut;
} ms_axis;

typedef struct ms_axes {
    ms_subscripts style;
    ms_language language;
    unsigned rank;
    bool is_section;       /* of a larger array, whose name and subscripts it goes by */
    const char *component; /* for a section of one part of each element: "%id"; otherwise null */
    /* Set by ms_types_shaped: how many levels there are, and the axis of each. */
    uint8_t levels, order[MS_AXIS_LIMIT];
    ms_axis items[MS_AXIS_LIMIT]; /* as the source writes them */
} ms_axes;

static inline int64_t ms_axis_step(const ms_axis *axis)
{
    return axis->cut == MS_AXIS_RANGE ? axis->step : 1;
}

/* Gives the axes the strides of adjacent elements. Strides that overflow are left for
 * ms_types_shaped to refuse. */
void ms_axes_pack(ms_axes *axes, uint64_t element_size, bool is_column_major);
/* From the element with the first subscripts to the one at the lowest address: 0 or negative. */
int64_t ms_axes_lowest_offset(const ms_axes *axes);

/*
 * The same record when asked again; with no axis that is not fixed, `element` itself. Null if the
 * elements overlap, interleave or do not fit in memory. An axis of stride 0 has one position.
 */
ms_error *ms_types_shaped(ms_types *types, const ms_type *element, const ms_axes *axes,
                          const ms_type **out);
/* Two of `part`, which a path names as the members of a complex number in `language`. */
ms_error *ms_types_complex(ms_types *types, const ms_type *part, const char *name,
                           ms_language language, const ms_type **out);

/* Its axes, if it is the whole of such an array; null for an inner level and for any other type. */
static inline const ms_axes *ms_type_axes(const ms_type *type)
{
    return type && !type->level ? type->axes : NULL;
}

/* What all the subscripts of a type that has axes lead to. */
const ms_type *ms_type_shaped_element(const ms_type *array);
/* For how many bytes from their starts two such arrays have the same subscripts in the same place.
 */
uint64_t ms_types_common_size(const ms_type *a, const ms_type *b);
/* Whether a position in each level has the same subscript in both, whatever their lengths. */
bool ms_types_share_subscripts(const ms_type *a, const ms_type *b);

/*
 * The first stretch without gaps that ends after `offset`; empty, at the type's size, if there is
 * none. A type without gaps is one run.
 */
ms_range ms_type_run_from(const ms_type *type, uint64_t offset);
/* The last one that ends at or before `offset`, which is the start of a run; empty if none does. */
ms_range ms_type_run_before(const ms_type *type, uint64_t offset);
/* Narrows `holds` to the run or the gap that `address` is in. False for a gap. */
bool ms_type_narrow_to_run(const ms_type *type, uint64_t start, uint64_t address, ms_range *holds);
/* Appends the runs of a value at `address`, in order. Fails if there are millions. */
ms_error *ms_type_add_runs(const ms_type *type, uint64_t address, ms_ranges *out);

/* Of an array's elements of type `unit`, at any depth and by address: where number `index` is. */
uint64_t ms_type_offset_of(const ms_type *array, const ms_type *unit, uint64_t index);
/* How many of them end at or before `offset`. */
uint64_t ms_type_count_before(const ms_type *array, const ms_type *unit, uint64_t offset);
