#include "core/types/language.h"

static const ms_notation notations[MS_LANGUAGE_COUNT] = {
    [MS_LANGUAGE_C] = {.member_sign = ".", .calls_get = true},
    [MS_LANGUAGE_RUST] = {.member_sign = ".",
                          .sees_through_pointers = true,
                          .has_raw_pointers = true},
    [MS_LANGUAGE_FORTRAN] = {.member_sign = "%",
                             .sees_through_pointers = true,
                             .ignores_case = true,
                             .first_subscript = 1,
                             .complex_parts = {"re", "im"}},
    [MS_LANGUAGE_PYTHON] = {.member_sign = ".", .sees_through_pointers = true},
};

const ms_notation *ms_notation_of(ms_language language)
{
    return &notations[language];
}

const ms_conventions *ms_conventions_of(ms_language language)
{
    static const ms_conventions conventions[MS_LANGUAGE_COUNT] = {
        [MS_LANGUAGE_RUST] = {.has_exact_arrays = true,
                              .copies_padding = true,
                              .has_moves = true,
                              .has_checked_bounds = true,
                              .has_rows_across_runs = true},
    };
    return &conventions[language];
}
