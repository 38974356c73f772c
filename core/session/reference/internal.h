/* What the files that compare two runs share. */
#pragma once

#include "core/session/reference/reference.h"

/* One call of the bad run beside its counterpart, which is finding->good. */
typedef struct ms_call_pair {
    ms_reference *reference;
    ms_operation *op;
    const ms_call_record *good, *bad;
    const ms_selection *ignored;
    ms_call_finding *finding;
} ms_call_pair;

/* pair.c */
void ms_reference_doubt(ms_reference *reference, const char *format, ...) MS_PRINTF(2, 3);
/* A diff from the good side to the bad one, by the view. */
ms_error *ms_pair_diff(const ms_call_pair *pair, const ms_snapshot *good, const ms_snapshot *bad,
                       ms_comparison *out);
/* Adds to the finding's inputs. The strings are copied, and `input.text` is `text`. */
ms_error *ms_pair_add_input(const ms_call_pair *pair, ms_input_difference input,
                            const ms_text *text);
/* Appends the first listed change of a group. */
ms_error *ms_format_first_change(ms_text *out, ms_diff *diff, const ms_group *group);

/*
 * Each compares the results, and sets the finding's kind and diff. If they differ, it adds the
 * inputs that did. The first is for launches that were compared over device buffers alone.
 */
ms_error *ms_pair_compare_buffers(const ms_call_pair *pair);
ms_error *ms_pair_compare_host(const ms_call_pair *pair);
/* arguments.c: adds the arguments and the grid to the inputs, where they differ. */
ms_error *ms_pair_compare_arguments(const ms_call_pair *pair);

/* One buffer in both runs. */
typedef struct ms_buffer_pair {
    const ms_object *good, *bad; /* one is null if the other run's launch lacks it */
    ms_buffer_digests good_digests, bad_digests;
    bool is_other; /* they are different allocations, and share only their parameter */
    bool is_new;   /* no earlier launch has paired the bad one */
} ms_buffer_pair;
typedef MS_ARRAY(ms_buffer_pair) ms_buffer_pairs;

/* partners.c */
ms_error *ms_pair_buffers(const ms_call_pair *pair, ms_buffer_pairs *out);

static inline bool ms_buffer_pair_is_uninitialised(const ms_buffer_pair *buffer)
{
    return buffer->good->is_uninitialised && buffer->bad->is_uninitialised;
}

/*
 * views.c: both runs' inputs or results, at the bad run's addresses and under its names. In the
 * good results, what neither launch wrote of an uninitialised buffer reads as the bad run's.
 */
ms_error *ms_pair_diff_buffers(const ms_call_pair *pair, const ms_buffer_pairs *buffers,
                               bool of_results, ms_comparison *out);
