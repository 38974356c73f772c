/*
 * Grades many numbers at once, with vector instructions where it can. A grade says whether an
 * element changed, whether the tolerance allows it, and whether it became NaN or Inf.
 */
#pragma once

#include "core/delta/mask.h"
#include "core/numeric/numbers.h"

/* One byte for each element; 0 if it is unchanged. */
enum {
    MS_GRADE_LISTED = 1, /* changed, and not tolerated */
    MS_GRADE_TOLERATED = 2,
    MS_GRADE_NEW_NAN = 4,
    MS_GRADE_NEW_INF = 8,
};

enum {
    MS_GRADE_LIMIT = 4096, /* bytes of each side in one call */
};

typedef struct ms_grader {
    const ms_type *element;
    ms_platform platform;
    ms_tolerance tolerance;
    ms_vector_level level;
} ms_grader;

typedef struct ms_graded {
    unsigned grades; /* the union of the elements' grades */
    uint32_t tolerated_bytes;
    uint32_t one_ulp;
    /* Of the changed elements that are finite on both sides; negative if there is none. It may be
     * rounded, to a double for doubles and to a float for shorter floats. */
    long double max_abs;
} ms_graded;

ms_graded ms_grade(const ms_grader *grader, const uint8_t *old, const uint8_t *new, size_t count,
                   uint8_t *grades);
/* Makes a mask of the elements that have `grade`, and returns how many they are. */
uint32_t ms_grade_mask(const ms_grader *grader, const ms_graded *graded, const uint8_t *grades,
                       size_t count, unsigned grade, uint64_t *mask);
